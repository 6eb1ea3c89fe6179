import { rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Git holds the lock on a ref for milliseconds. One that stands for this long has lost its process. */
const STALE_MS = 1500;
/** A lease store has many writers on a machine that may be busy, so there a lock is given longer. */
const ABANDONED_MS = 10_000;

/** The locks that git complained of and Drover may touch: in its clone, or on its own branches of a remote on this disk. */
function locksIn(stderr: string, url: string, clone?: string): string[] {
  const remote = url.startsWith("file://") ? fileURLToPath(url) : url;
  const isOurs = (path: string): boolean =>
    (clone !== undefined && path.startsWith(`${clone}/`)) ||
    (path.startsWith(remote) && /\/refs\/heads\/(drover|epic|ticket)\//.test(path));
  return [...stderr.matchAll(/Unable to create '(.+\.lock)': File exists/g)]
    .map(([, path = ""]) => resolve(path))
    .filter(isOurs);
}

/** For a caller that tries again by itself: it waits for nothing. */
export function removeAbandonedLocks(stderr: string, url: string): void {
  for (const path of locksIn(stderr, url)) {
    const lock = statSync(path, { throwIfNoEntry: false });
    if (lock && Date.now() - lock.mtimeMs > ABANDONED_MS) rmSync(path, { force: true });
  }
}

/** Waits for each lock, and removes it if it is stale. False if there was none that Drover may touch. */
export async function clearLocks(stderr: string, url: string, clone: string): Promise<boolean> {
  const locks = locksIn(stderr, url, clone);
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
