import type { Clock } from "../clock.js";
import type { Entry } from "../epic/model/events.js";
import type { Epic } from "../epic/model/state.js";

/** What a journal needs from the world. */
export interface JournalPorts {
  /** The project's folder, if it is not the top of the repository. Only its own epics can be opened. */
  folder?: string | undefined;
  clock: Clock;
  /** A new random id, short and safe in a file name. */
  id(): string;
  /** A random number from 0 up to 1. */
  random(): number;
  remote: RemoteBranches;
  host: FoldCache;
}

/** The commit at the tip of each branch, by the branch's name. */
export type Tips = ReadonlyMap<string, string>;

/** A branch moves only if it is still at `from`. Null means that it does not exist. */
export interface Move {
  branch: string;
  from: string | null;
  to: string | null;
}

export interface Heartbeat {
  at: string;
  host: string;
  outcome: string;
}

/** The project's remote. When it cannot be reached, each method throws a `DroverError` with the code `unavailable`. */
export interface RemoteBranches {
  tips(): Promise<Tips>;
  /** Brings in the commits of every branch whose name starts with one of these. */
  fetch(prefixes: string[]): Promise<void>;
  /** Brings in an epic's journal, and gives its tip, in one round trip. The tip of a deleted journal may be the old one. */
  fetchJournal(epic: string): Promise<string | null>;
  /** The entries from just past `after` up to `tip`, or undefined if `tip` does not descend from `after`. */
  entries(epic: string, tip: string, after: string | null): Promise<Entry[] | undefined>;
  /** Makes the journal commit for an entry, and sends nothing. */
  seal(entry: Entry, parent: string | null): Promise<string>;
  /** Moves all of the branches, or gives false and moves none. If it throws, they may have moved, or may still move. */
  push(moves: Move[]): Promise<boolean>;
  beat(heartbeat: Heartbeat): Promise<void>;
}

/** A fold up to the journal commit `tip`. */
export interface CachedFold {
  tip: string;
  epic: Epic;
  /** It is another project's, and is cached only so that it is not read again. */
  foreign?: boolean;
}

/** Where a machine keeps its folds, so that the next process reads only what is new. */
export interface FoldCache {
  loadFold(epic: string): CachedFold | undefined;
  saveFold(cached: CachedFold): void;
}
