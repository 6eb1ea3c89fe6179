import type { Clock } from "../clock.js";
import type { RemoteAddress } from "../git/checkout.js";
import type { Committer } from "../git/committer.js";
import type { Identity } from "./identity.js";
import type { Answers, LeaseCommand } from "./rules/commands.js";
import type { LeaseEvent } from "./rules/events.js";
import type { Settings } from "./rules/settings.js";

export interface HistoryRange {
  /** A page's `cursor`: only what was written after that page. */
  after?: string;
  /** In milliseconds. A store may skip events from before this time. */
  since?: number;
}

export interface HistoryPage {
  events: LeaseEvent[];
  /** Opaque. Reading on from it leaves no gap and repeats nothing. */
  cursor: string;
}

/** What a store counted that is not an event. */
export interface Contention {
  /** Commands that asked for a change. */
  attempts: number;
  conflicts: number;
  /** Times that a command was decided again after a lost race. */
  retries: number;
  failedPushes: number;
  /** The mean time from a command's arrival to its last decision, where the store records it. */
  latencyMs?: number;
  /** The units with the most conflicts, most first. */
  contended: { unit: string; conflicts: number }[];
  /** From a service: whether its evidence reaches the repository. */
  auditability?: Auditability;
}

export interface Auditability {
  state: "ok" | "degraded" | "off";
  why: string;
}

/**
 * An adapter: it holds no rule. One that keeps the state loads what `needsOf` names, calls `decide`, and writes the
 * changes atomically before it answers. No answer, or a missing, corrupt or newer store, throws `unavailable`.
 */
export interface Store {
  /** `key` is for a store that passes the command on to one that must see the key itself. */
  submit<C extends LeaseCommand>(command: C, key?: string): Promise<Answers[C["op"]]>;
  /** Events, oldest first. */
  history(range: HistoryRange): AsyncIterable<HistoryPage>;
  contention(since: number): Promise<Contention>;
  close(): Promise<void>;
}

export interface StoreOptions {
  /** If there is no store at the address, make one with these settings. One that exists keeps its own. */
  create?: Settings;
  /** What relative paths start from, and where the address `git` finds its repository. */
  directory: string;
  /** What the address `git` means, in place of that repository's remote. */
  remote?: RemoteAddress;
  committer?: Committer;
  stateDirectory?: string;
  identity?: Identity;
  fork?: string;
  /** How long to wait for one answer from the store. */
  timeoutMs: number;
  clock: Clock;
}

/** What the module of each kind of store exports. */
export interface StoreModule {
  openStore(address: string, options: StoreOptions): Promise<Store>;
}
