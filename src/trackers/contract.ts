import type { Mode, Process } from "../modes.js";

export interface TrackedTicket {
  /** Safe in a ref name and a file name. */
  id: string;
  title: string;
  description: string;
  /** Blockers in the epic, and those outside it that are not yet done. */
  blockedBy: string[];
  /** Lower goes first; null goes last. */
  priority: number | null;
  /** In lower case. */
  labels: string[];
  /** Globs of what it is expected to touch. */
  files: string[];
  /** Set if it does not take the project's. */
  process?: Process;
  state: "open" | "done" | "cancelled";
  /** Where a person finds it: a path from the repository's root, or a URL. */
  source: string;
}

export interface TrackedEpic {
  id: string;
  title: string;
  intent: string;
  mode: Mode | null;
  labels: string[];
  source: string;
  tickets: TrackedTicket[];
  /** Ids in some `blockedBy` that are real but outside the epic, and not done. */
  outsideBlockers: string[];
  /** What was read in a way that its writer may not have meant. */
  warnings?: string[];
}

/** Where people write tickets. An adapter translates, and holds no rule. */
export interface Tracker {
  /** The ids of the epics in scope. */
  epics(): Promise<string[]>;
  read(epic: string): Promise<TrackedEpic>;
}
