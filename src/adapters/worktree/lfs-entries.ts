import { readFileSync, rmSync } from "node:fs";
import { filtersOf } from "../../git/filters.js";
import {
  hasGitLfs,
  isStored,
  LFS,
  LFS_ATTRIBUTE,
  objectPath,
  pointersAmong,
  type Written,
  writtenIn,
} from "../../git/lfs.js";
import { isAttributes, isBlob, onDisk, statsOf } from "./tree-paths.js";
import type { WorktreeGit } from "./worktree-git.js";

/** Whether any of these files of the worktree puts something in LFS. It takes no process. */
export function mentionsLfs({ tree }: WorktreeGit, paths: string[]): boolean {
  const files = paths.filter((path) => isAttributes(path) && statsOf(tree, path)?.isFile());
  return files.some((path) => LFS_ATTRIBUTE.test(readFileSync(onDisk(tree, path), "latin1"))) && hasGitLfs();
}

/**
 * Makes each LFS file that the worker wrote a pointer to an object that the clone has. Its own git may have staged one
 * before the attribute was there, or with the filter off.
 */
export async function mendLfsEntries(git: WorktreeGit, start: string): Promise<void> {
  const changed = writtenIn(await git.records("diff-index", "--cached", "--raw", "-z", start, "--"));
  const written = (await underLfs(git, changed)).filter(({ path }) => statsOf(git.tree, path)?.isFile());
  const { directory } = git.clone.git;
  const pointers = await pointersAmong(
    git.clone.git,
    written.flatMap(({ id, before }) => [id, before]),
  );
  const isMovingToLfs = changed.some(({ path }) => isAttributes(path));
  const again: string[] = [];
  const untouched: string[] = [];
  for (const { path, mode, id, before } of written) {
    const pointer = pointers.get(id);
    // Git takes a file that was committed past LFS for a changed one, though nobody has touched it.
    const wasOutside = !/^0+$/.test(before) && !pointers.has(before);
    if (wasOutside && !isMovingToLfs && (await isBlob(git.tree, path, before))) {
      untouched.push(`${mode} ${before}\t${path}`);
    } else if (!pointer || !isStored(directory, pointer)) {
      // Git-lfs does not write over an object that is cut short.
      if (pointer) rmSync(objectPath(directory, pointer), { force: true });
      again.push(path);
    }
  }
  await git.updateIndex(["--index-info"], untouched);
  await git.updateIndex(["--force-remove"], again);
  await git.updateIndex(["--add"], again);
}

/** Whether some version of an LFS file is no pointer, or is one whose object the clone lacks. */
export async function bypassesLfs(git: WorktreeGit, versions: Written[]): Promise<boolean> {
  const ids = (await underLfs(git, versions)).map(({ id }) => id);
  const pointers = await pointersAmong(git.clone.git, ids);
  return ids.map((id) => pointers.get(id)).some((pointer) => !pointer || !isStored(git.clone.git.directory, pointer));
}

async function underLfs(git: WorktreeGit, written: Written[]): Promise<Written[]> {
  const filters = await filtersOf(git, [...new Set(written.map(({ path }) => path))]);
  return written.filter(({ path }) => filters.get(path) === LFS);
}
