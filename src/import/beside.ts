import { dirname, isAbsolute, join } from "node:path";
import { splitFields } from "./front-matter.js";
import type { Files } from "./model.js";

/** The first of these paths from `folder` that exists, whatever its letter case. */
export function existing(files: Files, folder: string, ...ways: string[]): string | undefined {
  const step = (from: string | undefined, name: string): string | undefined => {
    if (from === undefined) return undefined;
    if (name === "..") return dirname(from);
    const names = files.names(from);
    const found = names.includes(name) ? name : names.find((other) => other.toLowerCase() === name.toLowerCase());
    return found && join(from, found);
  };
  return ways.map((way) => way.split("/").reduce(step, folder)).find(Boolean);
}

/** The text of the first of these specs that exists, less any front matter. Empty if none does. */
export function specIn(files: Files, folder: string, ...ways: string[]): string {
  const path = existing(files, folder, ...ways);
  return path && !files.isFolder(path) ? splitFields(files.text(path)).body : "";
}

/** A sentence that names those of these documents that an agent can open in the repository. */
export function furtherReading(files: Files, folder: string, ...ways: string[]): string {
  const paths = ways.flatMap((way) => existing(files, folder, way) ?? []).map(files.shown);
  const inside = paths.filter((path) => !isAbsolute(path));
  return inside.length > 0 ? `See also: ${inside.join(", ")}` : "";
}
