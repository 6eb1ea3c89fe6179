import type { Standing } from "../trackers/files-status.js";

export const FORMATS = ["backlog", "taskmaster", "beads", "ccpm", "ralph", "spec-kit", "kiro", "openspec"] as const;

export type Format = (typeof FORMATS)[number];

/** What becomes one ticket. Its ids are as the source spells them, and may be missing, repeated or wrong. */
export interface Task {
  id: string;
  /** Other ids by which an edge may name it. */
  aliases?: string[];
  title: string;
  /** Markdown. */
  text: string;
  standing: Standing;
  priority: number | null;
  waitsFor: string[];
  /** The id of a task of which this one is a part. */
  parent?: string;
}

/** What every format's reader gives. */
export interface TaskList {
  /** Suggests the epic's id, and tells two lists apart that have had the same path. */
  name: string;
  title: string;
  /** Markdown. */
  intent: string;
  tasks: Task[];
  /** The format has no edges, so each task waits for the one before it. */
  ordered: boolean;
  /** The source's own count, where its tasks are smaller than tickets. */
  counts?: { tasks: number; done: number };
}

/** Tells the person of something that was left out, guessed or mended. */
export type Note = (text: string) => void;

/** The files around a list. Paths are absolute. Readers see the disk only through this. */
export interface Files {
  /** The names in a folder, in natural order. None if it is not one. */
  names(folder: string): string[];
  isFolder(path: string): boolean;
  /** With no byte-order mark, and `\n` line ends. */
  text(path: string): string;
  /** The path as a person would type it. */
  shown(path: string): string;
}

/** `path` is the list's file, or its folder in a format that has a file for each task. */
export interface Source {
  path: string;
  files: Files;
  note: Note;
  /** The one Task Master tag to read. */
  tag?: string | undefined;
}
