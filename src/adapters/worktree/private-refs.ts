import { type Dirent, lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, ensureFile, textOf } from "../../files.js";
import type { Clone } from "../clone/clone.js";
import { raw } from "./tree-paths.js";

/** What the clone has from the remote. */
export const FETCHED = ["refs/remotes", "refs/tags"];
export const SAVED = "refs/heads/saved";

const PACKED = "packed-refs";
const ID = /^([\da-f]{40}|[\da-f]{64})$/;

/**
 * Gives a worktree's `common` directory a copy of the clone's refs in these `folders`, and undoes what a worker did to
 * them. With links in place of a copy, its `git tag -d` or `git branch -D` would reach every other worktree.
 */
export function copyRefs({ git }: Clone, common: string, folders: string[]): void {
  // An earlier Drover did link them.
  for (const path of [PACKED, ...FETCHED, SAVED].map((name) => join(common, name)))
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(path);

  const isCopied = ([name]: Ref): boolean => folders.some((folder) => name.startsWith(`${folder}/`));
  // Git packs a ref before it removes the loose file, so in this order none is missed.
  const loose = looseIn(git.directory, folders).map(
    (name): Ref => [raw(name), textOf(join(git.directory, name)).trim()],
  );
  const copies = new Map([...packedIn(git.directory).filter(isCopied), ...loose.filter(([, id]) => ID.test(id))]);
  const own = packedIn(common).filter((ref) => !isCopied(ref));
  const lines = [...own, ...copies].map(([name, id]) => `${id} ${name}\n`);
  ensureFile(join(common, PACKED), Buffer.from(lines.join(""), "latin1"));
  for (const name of looseIn(common, folders)) if (copies.has(raw(name))) rmSync(join(common, name), { force: true });
}

/** Its name is raw. */
type Ref = [name: string, id: string];

function packedIn(directory: string): Ref[] {
  const text = bytesOf(join(directory, PACKED))?.toString("latin1") ?? "";
  return [...text.matchAll(/^([\da-f]{40}|[\da-f]{64}) (refs\/[^\n]+)\n/gm)].map(([, id = "", name = ""]) => [
    name,
    id,
  ]);
}

function looseIn(directory: string, folders: string[]): string[] {
  return folders.flatMap((folder) =>
    entriesIfThere(join(directory, folder)).flatMap((entry) => {
      const name = `${folder}/${entry.name}`;
      if (entry.isDirectory()) return looseIn(directory, [name]);
      return name.endsWith(".lock") ? [] : name;
    }),
  );
}

/** Git removes a folder of refs as soon as it is empty. */
function entriesIfThere(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}
