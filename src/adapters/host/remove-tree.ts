import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";

/** Removes a folder that workers have written in, even if they left parts of it read-only. */
export async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(async () => {
    await new Promise((resolve) => execFile("chmod", ["-R", "u+rwx", path], resolve));
    await remove();
  });
}
