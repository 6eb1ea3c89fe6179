import { rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Clone } from "./clone.js";

/** Git holds the lock on a ref for milliseconds. One that stands for this long has lost its process. */
const STALE_MS = 1500;

/**
 * Waits for each lock that git complained of, and removes it if it is stale: in Drover's clone, or on one of Drover's
 * own branches of a remote on this disk. False if there was none that Drover may touch.
 */
export async function clearLocks({ git, url }: Clone, stderr: string): Promise<boolean> {
  const remote = url.startsWith("file://") ? fileURLToPath(url) : url;
  const isOurs = (path: string): boolean =>
    path.startsWith(`${git.directory}/`) ||
    (path.startsWith(remote) && /\/refs\/heads\/(drover|epic|ticket)\//.test(path));
  const locks = [...stderr.matchAll(/Unable to create '(.+\.lock)': File exists/g)]
    .map(([, path = ""]) => resolve(path))
    .filter(isOurs);
  await Promise.all(
    locks.map(async (path) => {
      const before = statSync(path, { throwIfNoEntry: false });
      const stands = (): boolean =>
        before !== undefined && statSync(path, { throwIfNoEntry: false })?.ctimeMs === before.ctimeMs;
      const staleAt = Math.min(before?.mtimeMs ?? 0, Date.now()) + STALE_MS;
      while (stands() && Date.now() < staleAt) await setTimeout(25);
      if (stands()) rmSync(path, { force: true });
    }),
  );
  return locks.length > 0;
}
