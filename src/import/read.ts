import { dirname } from "node:path";
import { plain } from "../config/spelling.js";
import { DroverError } from "../errors.js";
import { MAX_TICKETS } from "../trackers/files.js";
import { type Found, listsAt } from "./find.js";
import { readBacklog } from "./formats/backlog.js";
import { readBeads } from "./formats/beads.js";
import { readCcpm } from "./formats/ccpm.js";
import { readKiro } from "./formats/kiro.js";
import { readOpenSpec } from "./formats/openspec.js";
import { readRalph } from "./formats/ralph.js";
import { readSpecKit } from "./formats/spec-kit.js";
import { readTaskMaster } from "./formats/taskmaster.js";
import { FORMATS, type Format, type Source, type TaskList } from "./model.js";

interface Reader {
  tool: string;
  /** What its list is. Two formats of one shape can be mistaken for each other. */
  shape: "folder" | "json" | "checklist";
  read(source: Source): TaskList;
}

export const READERS: Record<Format, Reader> = {
  backlog: { tool: "Backlog.md", shape: "folder", read: readBacklog },
  taskmaster: { tool: "Task Master", shape: "json", read: readTaskMaster },
  beads: { tool: "Beads", shape: "json", read: readBeads },
  ccpm: { tool: "CCPM", shape: "folder", read: readCcpm },
  ralph: { tool: "Ralph", shape: "json", read: readRalph },
  "spec-kit": { tool: "spec-kit", shape: "checklist", read: readSpecKit },
  kiro: { tool: "Kiro", shape: "checklist", read: readKiro },
  openspec: { tool: "OpenSpec", shape: "checklist", read: readOpenSpec },
};

const FORMATS_HINT = `Drover reads the formats ${FORMATS.join(", ")}. docs/import.md says which path to give for each.`;

/** The one list that `source.path` stands for. `wanted` names its format, in any spelling. */
export function readList(source: Source, wanted?: string): Found & { list: TaskList } {
  const { format, path } = chosen(source, wanted === undefined ? undefined : formatNamed(wanted));
  const { tool, read } = READERS[format];
  const shown = source.files.shown(path);
  if (source.tag !== undefined && format !== "taskmaster") {
    throw new DroverError("usage", `${shown} is a list of ${tool}, which has no tags.`, "Leave out --tag.");
  }
  const list = read({ ...source, path });
  const count = list.tasks.length;
  if (count === 0)
    throw new DroverError("usage", `${shown} has no tasks, when read as a list of ${tool}.`, FORMATS_HINT);
  if (count > MAX_TICKETS) {
    const message = `${shown} would make ${count} tickets, and the limit is ${MAX_TICKETS}.`;
    throw new DroverError("usage", message, "Import a part of the list at a time.");
  }
  return { format, path, list };
}

function formatNamed(typed: string): Format {
  const format = FORMATS.find((name) => plain(name) === plain(typed).replace(/\.?md$/, ""));
  if (format) return format;
  throw new DroverError("usage", `"${typed}" is not a format.`, FORMATS_HINT);
}

function chosen({ path, files }: Source, format: Format | undefined): Found {
  const isFolder = files.isFolder(path);
  const shape = format && READERS[format].shape;
  const all = listsAt(files, path);
  const exact = all.filter((list) => list.format === (format ?? list.format));
  const [found, ...others] = exact.length > 0 ? exact : all.filter((list) => READERS[list.format].shape === shape);
  if (found && others.length === 0) return { format: format ?? found.format, path: found.path };
  if (found) {
    const paths = [found, ...others].slice(0, 20).map((list) => `\n  ${files.shown(list.path)}`);
    const message = `${files.shown(path)} holds ${others.length + 1} task lists, and an epic is made from one.`;
    throw new DroverError("usage", message, `Name one, such as:${paths.join("")}`);
  }
  if (format && shape === "folder") return { format, path: isFolder ? path : dirname(path) };
  if (format && !isFolder) return { format, path };
  throw new DroverError("usage", `There is no task list in ${files.shown(path)}.`, FORMATS_HINT);
}
