import { lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, relative, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { readTextFile } from "../config/text-file.js";
import { DroverError, messageOf } from "../errors.js";
import type { Files } from "./model.js";

const MAX_JSON_MIB = 32;
const MAX_TEXT_MIB = 2;
const MAX_TOTAL_MIB = 64;

const natural = new Intl.Collator("en", { numeric: true }).compare;

/** The real files, for a list that a person named as `given`. It only reads. */
export function diskFiles(root: string, given: string): Files {
  const texts = new Map<string, string>();
  let total = 0;
  const shown = (path: string): string => (isInside(root, path) ? relative(root, path) || "." : path);

  function read(path: string): string {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new DroverError("usage", `${shown(path)} is gone, or links to nothing.`, "Restore or remove it.");
    // In someone else's repository, a link named spec.md could put any file of yours into a prompt.
    const leadsOut = (folder: string): boolean => !isInside(realpathSync(folder), realpathSync(path));
    const home = isFolder(given) ? given : dirname(given);
    if (path !== given && lstatSync(path).isSymbolicLink() && leadsOut(root) && leadsOut(home)) {
      const message = `${shown(path)} links to a file outside the repository.`;
      throw new DroverError("usage", message, "Put a copy in its place, if you want it imported.");
    }
    const limit = /\.(jsonl?|ndjson)$/i.test(path) ? MAX_JSON_MIB : MAX_TEXT_MIB;
    total += stats.size;
    if (stats.size > limit * 2 ** 20) refuseSize(`${shown(path)} is past the limit of ${limit} MiB.`);
    if (total > MAX_TOTAL_MIB * 2 ** 20)
      refuseSize(`${shown(given)} is past the limit of ${MAX_TOTAL_MIB} MiB in all.`);
    // In a list pasted from a terminal, a colour code would hide the box or the heading behind it.
    const text = stripVTControlCharacters(readTextFile(path, shown(path), limit * 1024) ?? "");
    texts.set(path, text);
    return text;
  }

  function names(folder: string): string[] {
    try {
      return isFolder(folder) ? readdirSync(folder).sort(natural) : [];
    } catch (cause) {
      const message = `Cannot list ${shown(folder)}: ${messageOf(cause)}.`;
      throw new DroverError("usage", message, "Make it a folder that you can read.", { cause });
    }
  }

  return { names, isFolder, shown, text: (path) => texts.get(path) ?? read(path) };
}

function refuseSize(message: string): never {
  throw new DroverError("usage", message, "Import a part of the list at a time.");
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
