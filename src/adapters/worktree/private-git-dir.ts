import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { configText } from "../../git/settings.js";
import type { Clone } from "../clone/clone.js";

const SHARED = ["objects", "personal", "shallow"];
/**
 * A worker's `git gc` sees no other worktree's commits, so it would drop them. Its branches stay in files of their own, which
 * take no process to read. Git reads an extension from no included file.
 */
const NO_COLLECTING = configText([
  ["extensions.preciousObjects", "true"],
  ["gc.packRefs", "false"],
]);
/** Git counts the branch that this names as checked out, so it is one that nobody wants. */
const HEAD = "ref: refs/heads/drover-no-checkout\n";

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
  // Git ignores `core.bare` in a worktree. Cargo does not, and then cannot build a crate that has a build script.
  const config = readFileSync(join(git.directory, "config"), "utf8").replace("bare = true", "bare = false");
  writeFileSync(join(draft, "config"), config + NO_COLLECTING);
  writeFileSync(join(draft, "HEAD"), HEAD);
  for (const name of SHARED) symlinkSync(join(git.directory, name), join(draft, name));
  renameSync(draft, directory);
}
