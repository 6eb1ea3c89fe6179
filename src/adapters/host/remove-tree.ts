import { execFile } from "node:child_process";
import { lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";

const MOST_FOR_NODE = 300;

/** Removes a folder that workers have written in, even if they left parts of it read-only. */
export async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  // It is several times quicker than Node on a checkout. Node then finishes the job, or says why it cannot be done.
  if (isLarge(path)) await new Promise((resolve) => execFile("rm", ["-rf", "--", path], resolve));
  await remove().catch(async () => {
    await new Promise((resolve) => execFile("chmod", ["-R", "u+rwx", path], resolve));
    await remove();
  });
}

function isLarge(path: string): boolean {
  try {
    const folders = lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ? [path] : [];
    let entries = 0;
    for (const folder of folders) {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        if (++entries > MOST_FOR_NODE) return true;
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
      }
    }
    return false;
  } catch {
    return true;
  }
}
