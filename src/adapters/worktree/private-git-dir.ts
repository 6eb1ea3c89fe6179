import { copyFileSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Clone } from "../clone/clone.js";

const SHARED = ["objects", "personal", "shallow", "packed-refs", "refs/remotes", "refs/heads/saved"];

/**
 * What git takes for a worktree's repository: the clone's history, with settings, branches and a stash of its own. So a
 * worker's `git remote add` or `git config` cannot steer Drover's pushes, and its `git stash pop` gets no other lane's work.
 */
export function ensureCommonDirectory({ git }: Clone, directory: string): void {
  // An earlier Drover shared info/, so what one worktree ignored, all did.
  const info = join(directory, "info");
  if (lstatSync(info, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(info);
  if (existsSync(directory)) return;
  const draft = `${directory}-draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(join(draft, "refs", "heads"), { recursive: true });
  copyFileSync(join(git.directory, "config"), join(draft, "config"));
  copyFileSync(join(git.directory, "HEAD"), join(draft, "HEAD"));
  for (const name of SHARED) symlinkSync(join(git.directory, name), join(draft, name));
  renameSync(draft, directory);
}
