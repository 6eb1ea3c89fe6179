import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { TrackerConfig } from "../config/config.js";
import { DroverError } from "../errors.js";
import { diskFiles } from "./disk.js";
import type { Format } from "./model.js";
import { READERS, readList } from "./read.js";
import { targetOf } from "./target.js";
import { writeEpic } from "./write.js";

export interface ImportOptions {
  /** By default, the epic that this list went to before, or else one named after it. */
  epic?: string;
  /** By default, it is told from the files. */
  format?: string;
  /** One Task Master tag. By default, all of them. */
  tag?: string;
}

export interface Imported {
  format: Format;
  epic: string;
  /** The source's count of tasks, and of finished ones. */
  tasks: number;
  done: number;
  /** How many tickets they make. */
  tickets: number;
  /** The list that was read and the epic's folder, from the repository's root. */
  source: string;
  folder: string;
  /** The files that this run made or changed. */
  changed: string[];
  /** What was mended, guessed or left out. */
  notes: string[];
  /** Where both a person and the source have changed something since the last import. The person's is kept. */
  conflicts: string[];
  /** Each ticket as the source has it. `state` is `open`, `done`, `cancelled` or `held`. */
  read: { id: string; title: string; state: string; blockedBy: string[] }[];
}

/** Writes an epic's files from another tool's task list. A relative `path` is from the repository's root. */
export function importTasks(
  root: string,
  tracker: TrackerConfig | undefined,
  path: string,
  options: ImportOptions = {},
): Imported {
  const typed = resolve(root, path);
  if (!path || !existsSync(typed)) {
    throw new DroverError(
      "usage",
      `There is no file or folder "${path}".`,
      "Give the path of a task list, or of its folder.",
    );
  }
  const given = join(realpathSync(dirname(typed)), basename(typed));
  const files = diskFiles(root, given);
  const notes: string[] = [];
  const note = (text: string): void => void notes.push(text);
  const { format, list, ...found } = readList({ path: given, files, note, tag: options.tag }, options.format);
  const origin = { format, source: files.shown(found.path), name: list.name };
  const target = targetOf(root, tracker?.kind === "files" ? tracker.dir : "epics", origin, options.epic);
  const { tickets, changed, conflicts } = writeEpic(target, origin, list, note);
  if (tracker && tracker.kind !== "files") {
    note(`Your tracker is ${tracker.kind}, so Drover will not read these files until \`tracker\` is files.`);
  }
  const finished = list.tasks.filter(({ standing }) => standing === "done");
  return {
    format,
    epic: target.epic,
    ...(list.counts ?? { tasks: list.tasks.length, done: finished.length }),
    tickets: tickets.length,
    source: origin.source,
    folder: target.shown,
    changed,
    notes,
    conflicts,
    read: tickets.map(({ id, task, standing, blockedBy }) => ({ id, title: task.title, state: standing, blockedBy })),
  };
}

/** The name of the tool whose format this is. */
export function toolOf(format: Format): string {
  return READERS[format].tool;
}
