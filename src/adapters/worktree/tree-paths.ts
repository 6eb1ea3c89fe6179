import { createHash } from "node:crypto";
import { createReadStream, type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";

/*
 * A file's name need not be UTF-8. So a path within a worktree is kept "raw": one character for each of its bytes.
 */

export function raw(path: string): string {
  return Buffer.from(path).toString("latin1");
}

export function readable(path: string): string {
  return Buffer.from(path, "latin1").toString();
}

export function onDisk(tree: string, path: string): Buffer {
  return Buffer.from(`${raw(tree)}/${path}`, "latin1");
}

export function statsOf(tree: string, path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(tree, path));
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return;
    throw error;
  }
}

/** The folders that lead to the path, outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export function isWithin(roots: ReadonlySet<string>, path: string): boolean {
  return roots.size > 0 && (roots.has(path) || foldersOf(path).some((folder) => roots.has(folder)));
}

export function entriesOf(tree: string, folder: string): Dirent[] {
  return readdirSync(onDisk(tree, folder), { encoding: "latin1", withFileTypes: true });
}

/** Every file and link in the folder, but for git's own. */
export function filesIn(tree: string, folder: string): string[] {
  return entriesOf(tree, folder)
    .filter(({ name }) => name !== ".git")
    .flatMap((entry) => (entry.isDirectory() ? filesIn(tree, `${folder}/${entry.name}`) : `${folder}/${entry.name}`));
}

export function isAttributes(path: string): boolean {
  return /(^|\/)\.gitattributes$/.test(path);
}

/** Whether the file is that blob, byte for byte. */
export async function isBlob(tree: string, path: string, id: string): Promise<boolean> {
  const hash = createHash(id.length === 64 ? "sha256" : "sha1").update(`blob ${statsOf(tree, path)?.size}\0`);
  for await (const chunk of createReadStream(onDisk(tree, path))) hash.update(chunk);
  return hash.digest("hex") === id;
}
