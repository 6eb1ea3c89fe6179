import { rmSync } from "node:fs";
import { posix } from "node:path";
import { entriesOf, foldersOf, onDisk, statsOf } from "./tree-paths.js";

/** What `setup` and `copy` made and is to stay: whether each raw path is a folder. */
export type Staying = ReadonlyMap<string, boolean>;

/**
 * Removes what was touched, for git to write again. Git alone would overlook a file's permissions, a socket, and a
 * repository inside a tracked folder. False if a folder no longer has the permissions of a new one, its `folderMode`.
 */
export function removeTouched(tree: string, touched: string[], staying: Staying, folderMode: number): boolean {
  const isRight = (path: string): boolean => {
    const stats = staying.has(path) ? undefined : statsOf(tree, path || ".");
    if (!stats) return true;
    if (stats.isDirectory() && !/(^|\/)\.git$/.test(path)) {
      if (stats.mode === folderMode) return true;
      if (!path || [...staying.keys()].some((kept) => kept.startsWith(`${path}/`))) return false;
    }
    remove(tree, path);
    return true;
  };
  // A folder comes before what is in it.
  return touched.toSorted().every(isRight);
}

/** Removes the untracked `roots`, but for what is staying. False if a tracked file has taken the place of some of that. */
export function removeUntracked(tree: string, roots: string[], staying: Staying): boolean {
  const tops = [...staying.keys()].filter((path) => !staying.has(posix.dirname(path)));
  const holders = new Set(tops.flatMap(foldersOf));
  const paths = [...roots];
  let files = 0;
  for (const path of paths) {
    const isFolder = staying.get(path) ?? (holders.has(path) || undefined);
    if (isFolder === undefined) remove(tree, path);
    else if (!isFolder) files++;
    else for (const { name } of entriesOf(tree, path)) paths.push(`${path}/${name}`);
  }
  return files === [...staying.values()].filter((isFolder) => !isFolder).length;
}

function remove(tree: string, path: string): void {
  rmSync(onDisk(tree, path), { recursive: true, force: true });
}
