import { join } from "node:path";
import { namesIn } from "../../files.js";
import type { Git } from "../../git/git.js";
import { clearLocks } from "../../git/locks.js";

/** With `--prune`, the clone's tags are exactly the remote's. */
export const ALL_TAGS = "+refs/tags/*:refs/tags/*";

/** Each reset of a worktree copies the clone's tags, and one file is quicker to read than thousands. */
export async function packTags({ git, url }: { git: Git; url: string }): Promise<void> {
  if (namesIn(join(git.directory, "refs", "tags")).length === 0) return;
  const { stderr } = await git.attempt(["pack-refs"]);
  if (await clearLocks(stderr, url, git.directory)) await git.attempt(["pack-refs"]);
}
