import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { GitError, type GitResult } from "../../git/errors.js";
import type { Git } from "../../git/git.js";
import { gitFilesAt, setsAttribute } from "./git-files.js";

const MERGE = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"];
const MERGE_ATTRIBUTE = /\s[-!]?(merge|binary)(=|\s|$)/;
/** Drover finds a conflict that is left by the length of its markers. */
const USUAL_MARKERS = "\n* conflict-marker-size=7\n";

/**
 * Merges two commits by the attributes of `ours`, as `git merge` would. No merge driver is defined in the clone, so only
 * git's own run, such as `union`. Conflicts are in the tree with their markers.
 */
export async function mergeTree(
  git: Git,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const args = [...MERGE, ours, theirs];
  const files = await gitFilesAt(git, ours);
  const result = await (setsAttribute(files, MERGE_ATTRIBUTE)
    ? withAttributes(git, files.attributes, args)
    : git.attempt(args));
  const [tree, ...conflicts] = result.stdout.toString().split("\0").filter(Boolean);
  if (!tree || result.exitCode > 1) throw new GitError(args, result);
  // A conflict between folders can name no file.
  return { tree, conflicts: result.exitCode === 1 && conflicts.length === 0 ? ["."] : conflicts };
}

/** Git 2.38 reads attributes only from a working tree, so it is given one that holds nothing else. */
async function withAttributes(git: Git, attributes: Map<string, Buffer>, args: string[]): Promise<GitResult> {
  const tree = mkdtempSync(join(git.directory, "attributes-"));
  const onDisk = (path: string): Buffer => Buffer.concat([Buffer.from(`${tree}/`), Buffer.from(path, "latin1")]);
  try {
    for (const [path, text] of attributes) {
      mkdirSync(onDisk(dirname(path)), { recursive: true });
      writeFileSync(onDisk(path), Buffer.concat([text, Buffer.from(USUAL_MARKERS)]));
    }
    return await git.attempt(["-C", tree, "--work-tree=.", ...args]);
  } finally {
    rmSync(tree, { recursive: true, force: true });
  }
}
