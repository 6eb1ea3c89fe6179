import { createHash } from "node:crypto";
import { GitError } from "../../git/errors.js";
import type { Git } from "../../git/git.js";
import { LFS_ATTRIBUTE } from "../../git/lfs.js";

/** The files of a commit that tell git how to treat the others. */
interface GitFiles {
  /** The bytes of each .gitattributes, by its path as `latin1`. */
  attributes: Map<string, Buffer>;
  lfsconfig: Buffer | undefined;
  hasSubmodules: boolean;
}

const PATHS = [":(glob)**/.gitattributes", ".gitmodules", ".lfsconfig"];
const REMEMBERED = 256;
const byCommit = new Map<string, GitFiles>();
const byBlob = new Map<string, Buffer>();

/** One git process for a commit that it has not seen, and one for each version of a file. */
export async function gitFilesAt(git: Git, sha: string): Promise<GitFiles> {
  const known = byCommit.get(sha);
  if (known) return known;
  const emptyTree = createHash(/^[\da-f]{64}/.test(sha) ? "sha256" : "sha1")
    .update("tree 0\0")
    .digest("hex");
  const listing = await bytesFrom(git, ["diff-tree", "-r", "-z", "--no-abbrev", emptyTree, sha, "--", ...PATHS]);
  const files: GitFiles = { attributes: new Map(), lfsconfig: undefined, hasSubmodules: false };
  for (const [, id = "", path = ""] of listing.toString("latin1").matchAll(/:0+ 100\d+ 0+ (\w+) A\0([^\0]+)\0/g)) {
    if (path === ".gitmodules") files.hasSubmodules = true;
    else if (path === ".lfsconfig") files.lfsconfig = await blob(git, id);
    else if (/(^|\/)\.gitattributes$/.test(path) && isSafePath(path)) files.attributes.set(path, await blob(git, id));
  }
  for (const old of [...byCommit.keys()].slice(0, -REMEMBERED)) byCommit.delete(old);
  if (/^[\da-f]{40,}$/.test(sha)) byCommit.set(sha, files);
  return files;
}

/** Says that a new commit has the same such files as another, which saves a process. */
export function hasSameGitFiles(sha: string, like: string): void {
  const known = byCommit.get(like);
  if (known) byCommit.set(sha, known);
}

export function isGitFile(path: string): boolean {
  return /(^|\/)\.(gitattributes|gitmodules|lfsconfig)(\/|$)/.test(path);
}

export function setsAttribute({ attributes }: GitFiles, pattern: RegExp): boolean {
  return [...attributes.values()].some((text) => pattern.test(text.toString("latin1")));
}

export function usesLfs(files: GitFiles): boolean {
  return setsAttribute(files, LFS_ATTRIBUTE);
}

/** Git can store names that it would never check out. */
export function isSafePath(path: string): boolean {
  return path.split(/[/\\]/).every((name) => !/^(|\.|\.\.|\.git)$/i.test(name));
}

async function blob(git: Git, id: string): Promise<Buffer> {
  const bytes = byBlob.get(id) ?? (await bytesFrom(git, ["cat-file", "blob", id]));
  byBlob.set(id, bytes);
  return bytes;
}

async function bytesFrom(git: Git, args: string[]): Promise<Buffer> {
  const result = await git.attempt(args);
  if (result.exitCode !== 0) throw new GitError(args, result);
  return result.stdout;
}
