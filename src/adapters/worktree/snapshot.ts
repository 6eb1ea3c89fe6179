import { accessSync, constants } from "node:fs";
import type { Contents } from "../clone/contents.js";
import { mendLfsEntries, mentionsLfs } from "./lfs-entries.js";
import type { Spared } from "./spared.js";
import { isExtraWorktree, judgeGitlink } from "./submodules.js";
import { foldersOf, isAttributes, isBlob, onDisk, readable, statsOf } from "./tree-paths.js";
import { GITLINK, type IndexEntry, isOpener, type Listing, type WorktreeGit } from "./worktree-git.js";

/** Where a worker began. */
export interface Outset {
  start: string;
  sinceMs: number;
  spared: Spared;
  contents: Contents | undefined;
}

/** The files that a worker left, as a tree. */
export interface Snapshot {
  tree: string;
  /** The files are known to differ from the worker's index. */
  unstaged: boolean;
  unmerged: string[];
  usesLfs: boolean;
  /** Their files are in the tree in place of the link, so the tree is fit only to be kept aside. */
  editedSubmodules: string[];
  /** What the tree lacks, because git cannot read it or cannot store its name. */
  unstorable: string[];
  /** Files that the worker staged by force, and that stay out since they are as `setup` made them. */
  forced: string[];
  /** The commit of each submodule, by its raw path. */
  submodules: Map<string, string>;
}

/** `git` works on a copy of the worker's index. That decides only which ignored files count: the files decide the rest. */
export async function snapshot(git: WorktreeGit, outset: Outset): Promise<Snapshot> {
  const { spared, sinceMs } = outset;
  const list = (): Promise<Listing> => git.list((folder) => isExtraWorktree(git, folder));
  let listing = await list();
  const unmerged = [...new Set(listing.entries.filter(({ tag }) => /m/i.test(tag)).map(({ path }) => readable(path)))];
  if (await unhide(git, listing.entries)) listing = await list();

  const { dropped, submodules, editedSubmodules } = await review(git, listing, outset);
  const relinked = listing.entries.filter(({ path, id }) => submodules.has(path) && submodules.get(path) !== id);
  await git.updateIndex(
    ["--index-info"],
    relinked.map(({ path }) => `${GITLINK} ${submodules.get(path)}\t${path}`),
  );
  await git.updateIndex(["--force-remove"], dropped);
  if (dropped.length > 0) listing = await list();

  const changed = await trulyChanged(git.tree, listing, sinceMs);
  const paths = [
    ...new Set([...changed, ...listing.entries.filter(({ tag }) => /m/i.test(tag)).map(({ path }) => path)]),
  ].filter((path) => !submodules.has(path) || !statsOf(git.tree, path)?.isDirectory());
  const added = listing.untracked.filter((path) => !spared.covers(path, sinceMs));
  const unreadable = new Set([...paths, ...added].filter((path) => isUnreadable(git.tree, path)));
  const updates = [...paths, ...added].filter((path) => !unreadable.has(path));
  const warnings = await git.updateIndex(["--add", "--remove", "--replace"], updates);
  const refused = [...warnings.matchAll(/^Ignoring path (.*)$/gm)].map(([, path = ""]) => path);
  spared.release(added);
  const usesLfs = mentionsLfs(
    git,
    [...listing.entries.map(({ path }) => path), ...added].filter((path) => !unreadable.has(path)),
  );
  if (usesLfs) await mendLfsEntries(git, outset.start);
  return {
    tree: await git.run("write-tree"),
    unstaged: !usesLfs && dropped.length === 0 && updates.filter((path) => !isOpener(path)).length > refused.length,
    unmerged,
    usesLfs,
    editedSubmodules,
    unstorable: [...[...unreadable].map(readable), ...listing.unreadableFolders, ...refused],
    forced: dropped.filter((path) => spared.wasMade(path) && spared.covers(path, sinceMs)).map(readable),
    submodules,
  };
}

/**
 * A file that was committed before its attribute, such as one with CRLF under `text`, always looks changed to git. That is
 * no work of the worker's, unless it has edited the attributes.
 */
async function trulyChanged(
  tree: string,
  { entries, changed, untracked }: Listing,
  sinceMs: number,
): Promise<string[]> {
  if ([...changed, ...untracked].some(isAttributes)) return changed;
  const untouched = new Set(
    changed.filter((path) => {
      const stats = statsOf(tree, path);
      return stats?.isFile() && stats.ctimeMs < sinceMs && !isUnreadable(tree, path);
    }),
  );
  const same = new Set<string>();
  for (const { path, id } of entries) if (untouched.has(path) && (await isBlob(tree, path, id))) same.add(path);
  return changed.filter((path) => !same.has(path));
}

/** Clears the bits that make git overlook an edit. A file that a sparse checkout took away is not thereby deleted. */
async function unhide(git: WorktreeGit, entries: IndexEntry[]): Promise<boolean> {
  const assumed = entries.filter(({ tag }) => /[hs]/.test(tag)).map(({ path }) => path);
  const skipped = entries.filter(({ tag, path }) => /s/i.test(tag) && statsOf(git.tree, path)).map(({ path }) => path);
  await git.updateIndex(["--no-assume-unchanged"], assumed);
  await git.updateIndex(["--no-skip-worktree"], skipped);
  return assumed.length + skipped.length > 0;
}

/** Finds the entries that must leave the index. Their files are then judged as untracked ones. */
async function review(
  git: WorktreeGit,
  { entries, changed }: Listing,
  outset: Outset,
): Promise<Pick<Snapshot, "submodules" | "editedSubmodules"> & { dropped: string[] }> {
  const { start, sinceMs, spared } = outset;
  const isSpared = (path: string): boolean =>
    spared.names(path) || (spared.wasIgnored(path) && spared.covers(path, sinceMs));
  const doubtful = entries.filter(({ mode, path }) => mode === GITLINK || isSpared(path));
  const before = doubtful.length > 0 ? await entriesAt(git, start) : undefined;
  const links = new Set(doubtful.filter(({ mode }) => mode === GITLINK).map(({ path }) => path));
  const dropped = changed.filter((path) => !links.has(path) && isDisplaced(git.tree, path));
  const submodules = new Map<string, string>();
  const editedSubmodules: string[] = [];
  for (const entry of doubtful) {
    const old = before?.get(entry.path);
    if (entry.mode !== GITLINK) {
      if (!old) dropped.push(entry.path);
      continue;
    }
    const link = await judgeGitlink(git, entry, old?.mode === GITLINK ? old.id : undefined, outset);
    if (link.kind === "submodule") submodules.set(entry.path, link.id);
    else dropped.push(entry.path);
    if (link.kind === "edited") editedSubmodules.push(readable(entry.path));
  }
  return { dropped, submodules, editedSubmodules };
}

export async function entriesAt(git: WorktreeGit, sha: string): Promise<Map<string, { mode: string; id: string }>> {
  const records = await git.records("ls-tree", "-rz", sha);
  return new Map(
    records.map((record) => {
      const [, mode = "", id = "", path = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? [];
      return [path, { mode, id }];
    }),
  );
}

/** Something that is not a file has taken the file's place, or a link has taken that of its folder. */
function isDisplaced(tree: string, path: string): boolean {
  const stats = statsOf(tree, path);
  if (stats && !stats.isFile() && !stats.isSymbolicLink()) return true;
  return foldersOf(path).some((folder) => statsOf(tree, folder)?.isSymbolicLink());
}

function isUnreadable(tree: string, path: string): boolean {
  try {
    if (!statsOf(tree, path)?.isSymbolicLink()) accessSync(onDisk(tree, path), constants.R_OK);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EACCES";
  }
}
