import { statSync } from "node:fs";
import { join } from "node:path";
import type { Clone } from "../clone/clone.js";
import type { Contents } from "../clone/contents.js";
import type { Presence } from "../clone/submodule-mirrors.js";
import { gitDirectoryOf, SubmoduleGit } from "./submodule-git.js";
import { filesIn, raw, readable, statsOf } from "./tree-paths.js";
import type { IndexEntry, WorktreeGit } from "./worktree-git.js";

/**
 * What a link to a commit, in a worker's index, stands for: a `submodule` at a commit that others can fetch, one that was
 * `edited` in a way that no such commit holds, or a `nested` repository that is no submodule at all.
 */
type Gitlink = { kind: "submodule"; id: string } | { kind: "edited" | "nested" };

/** Where and when a worker began. */
interface Outset {
  start: string;
  sinceMs: number;
  contents: Contents | undefined;
}

/** `before` is the link's commit when the worker began. */
export async function judgeGitlink(
  git: WorktreeGit,
  { path, id }: IndexEntry,
  before: string | undefined,
  outset: Outset,
): Promise<Gitlink> {
  const name = before ? undefined : await nameOf(git, path);
  if (!before && name === undefined) return { kind: "nested" };
  const head = await commitLeftIn(git.clone, git.tree, { path, id }, outset.sinceMs);
  if (!head) return { kind: "edited" };
  if (head === before) return { kind: "submodule", id: head };
  const presence = await presenceOf(outset, readable(path), name, head);
  const isPublished = presence === "unknown" ? await cameFromRemote(git, path, head) : presence === "fetched";
  return isPublished ? { kind: "submodule", id: head } : { kind: "edited" };
}

/** Whether the folder is a further worktree of this repository, from `git worktree add`. */
export function isExtraWorktree(git: WorktreeGit, folder: string): boolean {
  return /\/git\/common\/worktrees\/[^/]+$/.test(gitDirectoryOf(git.tree, folder) ?? "");
}

/** The commit at which a worker left a submodule. Undefined if it also edited a file there, however deep. */
async function commitLeftIn(
  clone: Clone,
  tree: string,
  { path, id }: Pick<IndexEntry, "path" | "id">,
  sinceMs: number,
): Promise<string | undefined> {
  if (!statsOf(tree, path)?.isDirectory()) return id;
  const directory = gitDirectoryOf(tree, path);
  const touched = (file: string): boolean => (statsOf(tree, file)?.ctimeMs ?? 0) >= sinceMs;
  if (!directory) return filesIn(tree, path).some(touched) ? undefined : id;

  const inner = new SubmoduleGit(clone, join(tree, readable(path)), directory);
  const links = await inner.links();
  // Moving a submodule does not move those within it, so one that is merely behind is no edit.
  const edits = (await inner.edits(sinceMs)).filter((edit) => !links.some((link) => link.path === edit));
  if (edits.length > 0) return undefined;
  for (const link of links) if ((await commitLeftIn(clone, inner.tree, link, sinceMs)) !== link.id) return undefined;
  // A checkout that the worker did not move may be from before the link last changed.
  const movedMs = statSync(join(directory, "logs", "HEAD"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return movedMs >= sinceMs ? ((await inner.ask("rev-parse", "--verify", "HEAD")) ?? id) : id;
}

/** Asks the address that the base has for the submodule. One that has moved to another path is known by its `name`. */
async function presenceOf(
  { contents, start }: Outset,
  path: string,
  name: string | undefined,
  id: string,
): Promise<Presence> {
  const submodules = (await contents?.mirrors.submodulesAt(contents.project, start)) ?? [];
  const submodule = submodules.find((one) => one.path === path || one.name === name);
  if (id === submodule?.baseId) return "fetched";
  return contents && submodule?.source ? contents.mirrors.fetch(submodule.source, id) : "unknown";
}

/** For a submodule that Drover cannot fetch, as a new one: whether the worker's git has seen the commit on its remote. */
async function cameFromRemote({ clone, tree }: WorktreeGit, path: string, id: string): Promise<boolean> {
  const directory = gitDirectoryOf(tree, path);
  const inner = directory ? new SubmoduleGit(clone, join(tree, readable(path)), directory) : undefined;
  return (await inner?.ask("rev-list", "-1", id, "--not", "--remotes", "--")) === "";
}

/** By the worker's own .gitmodules. */
async function nameOf(git: WorktreeGit, path: string): Promise<string | undefined> {
  if (!statsOf(git.tree, ".gitmodules")?.isFile()) return undefined;
  const { stdout } = await git.attempt(["config", "-z", "--file=.gitmodules", "--list"]);
  const records = stdout.toString().matchAll(/(?<=^|\0)submodule\.([^\n]+)\.path\n([^\0]*)/g);
  return [...records].find(([, , value = ""]) => raw(value) === path)?.[1];
}
