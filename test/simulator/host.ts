import type { Manifest } from "../../src/driver/manifest.js";
import type { HeldLane } from "../../src/driver/ports.js";
import type { CachedFold } from "../../src/journal/port.js";
import type { Commit, Tree } from "./git.js";
import type { Process } from "./process.js";

export interface Folder {
  /** What was last checked out. */
  commit: Commit;
  files: Tree;
  /** An agent that may edit the code has written here. */
  edited: boolean;
  /** What its kept `setup` depended on. */
  warmth?: string;
  hasRunForkCode?: true;
}

/** A machine: its clone and its state directory, which outlive any process. */
export class Host {
  readonly manifests = new Map<string, { manifest: Manifest; process: Process }>();
  readonly snapshots = new Map<string, CachedFold>();
  /** The worktrees, by `<run>/<name>`. */
  readonly folders = new Map<string, Folder>();
  /** Their lanes, by the same names. */
  readonly lanes = new Map<string, HeldLane>();
  /** The process that is cleaning up after each run. */
  readonly cleaners = new Map<string, Process>();
  readonly told = new Set<string>();
  private clone = 0n;

  constructor(readonly name: string) {}

  has(commit: Commit): boolean {
    return (this.clone & commit.bit) !== 0n;
  }

  receive(commit: Commit): string {
    this.clone |= commit.lineage;
    return commit.sha;
  }
}
