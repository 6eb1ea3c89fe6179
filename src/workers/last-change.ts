import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";

/** When anything in a folder last changed, in wall time. Files come and go during the walk, and links are not followed. */
export async function lastChange(path: string, signal: AbortSignal): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  let latest = stats?.ctimeMs ?? 0;
  for (const name of stats?.isDirectory() ? await readdir(path).catch(() => []) : []) {
    if (signal.aborted) break;
    latest = Math.max(latest, await lastChange(join(path, name), signal));
  }
  return latest;
}
