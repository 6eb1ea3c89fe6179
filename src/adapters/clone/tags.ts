import { join } from "node:path";
import { namesIn } from "../../files.js";
import type { Git } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";

/** With `--prune`, the clone's tags are exactly the remote's. */
export const ALL_TAGS = "+refs/tags/*:refs/tags/*";

/** Worktrees share the clone's packed refs, and not its loose tags. So they see these, and one that a worker makes is its own. */
export async function shareTags({ git, url }: { git: Git; url: string }): Promise<void> {
  if (namesIn(join(git.directory, "refs", "tags")).length === 0) return;
  const { stderr } = await git.attempt(["pack-refs"]);
  if (await clearLocks(stderr, url, git.directory)) await git.attempt(["pack-refs"]);
}
