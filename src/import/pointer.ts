import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { DroverError } from "../errors.js";
import { commandLine } from "../words.js";
import { diskFiles } from "./disk.js";
import { type Found, listsAt, listsIn } from "./find.js";
import type { Files } from "./model.js";
import { READERS } from "./read.js";
import { RECEIPT } from "./receipt.js";

// How sign-off points to `drover import` when it meets another tool's task list.

/** The same refusal, with a pointer if `epic` is the path or the name of a list, or its folder holds one. */
export function withPointer(error: unknown, root: string, dir: string, epic: string): unknown {
  if (!(error instanceof DroverError) || error.code !== "usage" || error.hint.includes("drover import")) return error;
  const folder = resolve(root, dir, epic);
  const named = [folder, resolve(epic), resolve(root, epic)].flatMap((path) => listsOf(root, path, listsAt));
  const around = named.length > 0 || existsSync(folder) ? [] : listsOf(root, root, listsAt);
  const list =
    named[0] ?? around.find(({ path }) => basename(dirname(path)) === epic || basename(path) === epic) ?? around[0];
  return list
    ? new DroverError("usage", error.message, `${error.hint}\n${pointer(root, list)}`, { cause: error })
    : error;
}

/**
 * A warning for each list in an epic's folder. A whole checklist would pass for one open ticket, so that is refused,
 * unless the epic is signed off already.
 */
export function checkForLists(root: string, dir: string, epic: string, signedOff: boolean): string[] {
  const folder = resolve(root, dir, epic);
  const imported = existsSync(join(folder, RECEIPT));
  const own = listsOf(root, folder, listsIn).filter(({ format }) => !imported || READERS[format].shape !== "folder");
  const checklist = own.find(
    (list) =>
      READERS[list.format].shape === "checklist" &&
      (list.format !== "openspec" || hasParts(diskFiles(root, folder), list)),
  );
  if (checklist && !signedOff) {
    const message = `${diskFiles(root, folder).shown(checklist.path)} is a whole task list, which would become one ticket.`;
    throw new DroverError("usage", message, `${pointer(root, checklist)}\nIf it is meant as one ticket, rename it.`);
  }
  const renamed = imported ? [] : listsOf(root, folder, renamedChecklists);
  return [...new Set([...own, ...renamed].map((list) => pointer(root, list)))];
}

type Search = typeof listsIn;

/** A ticket may well have a checklist of its own, so only one with the marks of a tool and several parts counts. */
const renamedChecklists: Search = (files, folder) =>
  files
    .names(folder)
    .filter((name) => /^[^.].*\.md$/i.test(name) && !/\.(spec|plan)\.md$/i.test(name))
    .map((name) => join(folder, name))
    .filter((path) => !files.isFolder(path) && /\[[ xX]\] (T\d{3}|\d+\.\d+) /.test(files.text(path)))
    .flatMap((path) => listsAt(files, path))
    .filter((list) => hasParts(files, list));

function hasParts(files: Files, { format, path }: Found): boolean {
  return READERS[format].read({ path, files, note: () => undefined }).tasks.length > 1;
}

/** What cannot be read is no list to point to. */
function listsOf(root: string, path: string, search: Search): Found[] {
  try {
    return existsSync(path) ? search(diskFiles(root, path), path) : [];
  } catch (error) {
    if (error instanceof DroverError) return [];
    throw error;
  }
}

function pointer(root: string, { format, path }: Found): string {
  const shown = diskFiles(root, path).shown(path);
  return `${shown} looks like a task list of ${READERS[format].tool}. To make an epic of it: ${commandLine("drover", "import", shown)}`;
}
