import { join } from "node:path";
import type { LeftOut } from "../../driver/ports.js";
import type { Clone } from "../clone/clone.js";
import { commitTree } from "../clone/history.js";
import { gitDirectoryOf, SubmoduleGit } from "./submodule-git.js";
import { readTraces, type Tip } from "./traces.js";
import { readable, statsOf } from "./tree-paths.js";

/**
 * The stashes and unpushed commits that a worker left in the submodules at these raw `paths`, however deep. Their files
 * show no edit, and the next reset would drop them. Each is copied to the clone, as a commit of the submodule's files.
 */
export async function leftInSubmodules(
  clone: Clone,
  tree: string,
  paths: string[],
  sinceMs: number,
): Promise<LeftOut[]> {
  const leftOut: LeftOut[] = [];
  for (const path of paths) {
    const directory = statsOf(tree, path)?.isDirectory() && gitDirectoryOf(tree, path);
    if (!directory) continue;
    const git = new SubmoduleGit(clone, join(tree, readable(path)), directory);
    for (const tip of await tipsIn(git, sinceMs)) {
      const what = `The agent left ${tip.what} in the submodule ${readable(path)}. Drover pushes nothing to a submodule.`;
      leftOut.push({ what, sha: await copied(clone, git, tip), needsPerson: true });
    }
    const deeper = (await git.links()).map((link) => `${path}/${link.path}`);
    leftOut.push(...(await leftInSubmodules(clone, tree, deeper, sinceMs)));
  }
  return leftOut;
}

async function tipsIn(git: SubmoduleGit, sinceMs: number): Promise<Tip[]> {
  const { directory } = git;
  const hasMoved = (ref: string): boolean => (statsOf(directory, `logs/${ref}`)?.mtimeMs ?? 0) >= sinceMs;
  if (!["HEAD", "refs/stash"].some(hasMoved)) return [];
  const found: Tip[] = [];
  for (const tip of new Map(readTraces({ directory, common: directory }).tips.map((one) => [one.sha, one])).values()) {
    // What is older is `setup`'s, or the remote's.
    const since = `--max-age=${Math.floor(sinceMs / 1000)}`;
    if (await git.ask("rev-list", "-1", since, tip.sha, "--not", "HEAD", "--remotes", "--")) found.push(tip);
  }
  return found;
}

/** The commit's parent has a stash's untracked files. Undefined if the objects cannot be had. */
async function copied(clone: Clone, git: SubmoduleGit, { sha, isStash }: Tip): Promise<string | undefined> {
  let commit: string | undefined;
  for (const part of isStash ? [`${sha}^3`, sha] : [sha]) {
    const tree = await git.ask("rev-parse", "--quiet", "--verify", `${part}^{tree}`);
    const input = tree && (await git.pack(tree));
    if (!tree || !input || (await clone.git.attempt(["unpack-objects", "-q"], { input })).exitCode !== 0) continue;
    commit = await commitTree(clone, tree, commit ? [commit] : [], "Keep what was left in a submodule");
  }
  return commit;
}
