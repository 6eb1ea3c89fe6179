import type { AgentOutcome } from "../agents/contract.js";
import type { Entry, Event } from "../epic/model/events.js";
import type { Epic, Ticket } from "../epic/model/state.js";
import type { Casting } from "../epic/rules/tiers.js";
import type { Wait } from "../epic/views/waits.js";
import type { DiskFullError } from "../errors.js";
import type { Forge } from "../forges/contract.js";
import type { SilenceWatch } from "../git/silence.js";
import type { Edit } from "../guards/change.js";
import type { Finding } from "../guards/finding.js";
import type { Inspection } from "../guards/inspect.js";
import type { GuardSettings } from "../guards/settings.js";
import type { FoldCache, JournalPorts, Move, Tips } from "../journal/port.js";
import type { Lease, LeaseClient } from "../leases/contract.js";
import type { Diff } from "../leases/forks/admission.js";
import type { ForceReleaseRequest } from "../leases/requests.js";
import type { Settings } from "../leases/rules/settings.js";
import type { Briefing } from "../prompts/briefing.js";
import type { TrackedEpic } from "../trackers/contract.js";
import type { ShellOutcome, WorkerProcess } from "../workers/contract.js";
import type { Manifest, UnlistedRun } from "./manifest.js";

/** Every effect that the driver has. The simulator puts its own in their place, and runs the same loop. */
export interface Ports extends JournalPorts {
  history: History;
  offering: Offering;
  filters: Filters;
  inspector: Inspector;
  worktrees: Worktrees;
  lanes: Lanes;
  workers: Workers;
  /** There with `commit.hooks`. */
  hooks?: Hooks;
  leases: LeaseClient;
  host: Host;
  forge?: Forge;
  board?: Board;
  ticketFiles?: TicketFiles;
  /** Runs `call`. Whenever the remote is silent during it, `watch` decides whether git keeps waiting. */
  watched?<T>(watch: SilenceWatch, call: () => Promise<T>): Promise<T>;
  forks?: Forks;
  /** Sends an escalation to the operator's channels. It throws if one of them fails. */
  notify(escalation: Escalation): Promise<void>;
  report(progress: Progress): void;
}

export type Escalation = Omit<Wait, "kind" | "key"> & {
  kind: Wait["kind"] | "error" | "second-epic" | "digest" | "test";
  key: string;
  epic: string | null;
};

export type Progress =
  | { type: "entry"; epic: Epic; entry: Entry }
  | { type: "note"; text: string }
  | { type: "escalation"; escalation: Escalation };

export interface Commit {
  sha: string;
  parents: string[];
  author: string;
  /** The value of its `Drover-Ticket` trailer. */
  ticket: string | null;
  /** That of its `Drover-Epic` trailer, which neither a person nor the first release need write. */
  epic: string | null;
  /** The commits that its message says it reverts, as `git revert` writes that. Each may be abbreviated. */
  reverts: string[];
}

/** The commits in Drover's own clone. Nothing here moves a branch. */
export interface History {
  has(sha: string): Promise<boolean>;
  /** Undefined if there is none, or if either commit is not here. */
  commonAncestor(a: string, b: string): Promise<string | undefined>;
  /** The first-parent commits of `to` that `from` lacks, oldest first. */
  since(from: string, to: string): Promise<Commit[]>;
  /** Every commit of `to` that `from` lacks, each before its parents. */
  between(from: string, to: string): Promise<string[]>;
  changedPaths(a: string, b: string): Promise<string[]>;
  differ(a: string, b: string): Promise<boolean>;
  /** The same for all commits with the same files. */
  treeOf(sha: string): Promise<string>;
  diff(from: string, to: string): Promise<string>;
  /** A merge commit. Conflicts are committed with their markers. */
  merge(ours: string, theirs: string, message: string): Promise<{ sha: string; conflicts: string[] }>;
  /** Whether `base` has the changes of `head`, by a merge, a squash or a rebase; or would conflict with them. */
  landing(head: string, base: string): Promise<"landed" | "conflicts" | "open">;
  /** A commit with the tree of the commit `treeOf`. */
  commit(treeOf: string, parents: string[], message: string): Promise<string>;
  /** A commit on `parent` that writes one file. */
  commitFile(parent: string, path: string, text: string, message: string): Promise<string>;
  /** Those of the files that hold conflict markers. */
  withMarkers(sha: string, files: string[]): Promise<string[]>;
  /** Keeps work that no branch has, and says where. */
  keep(name: string, sha: string): Promise<string>;
}

/**
 * Drover runs no git filter but LFS, so it must not push a file that needs another, such as git-crypt's.
 * Each method says why not.
 */
export interface Filters {
  /** An agent's commits from `start` to `head`. */
  againstCommits(start: string, head: string): Promise<string | undefined>;
  /** A file that would be committed on `sha`. */
  againstFile(sha: string, path: string): Promise<string | undefined>;
}

/** Reads commits and texts for the guards. No finding quotes a secret. */
export interface Inspector {
  /** The commits that `head` has and `base` lacks. */
  inspect(base: string, head: string, settings: GuardSettings): Promise<Inspection>;
  /** The secrets that a text adds to `base`, and the text with those masked. */
  inspectText(base: string, path: string, text: string): Promise<{ findings: Finding[]; masked: string }>;
  /** The edits that take these findings out of the tree of `head`. */
  editsWithout(base: string, head: string, findings: Finding[]): Promise<Edit[]>;
  /** A commit on `parent`, with the tree of `sha` after the edits. */
  commitEdits(sha: string, edits: Edit[], parent: string, message: string): Promise<string>;
}

/** Work of an agent that cannot be merged as it was left. */
export interface LeftOut {
  /** A sentence for the next attempt. */
  what: string;
  /** A commit that holds it, if one can. */
  sha?: string;
  /** No further attempt could get it merged. */
  needsPerson?: boolean;
}

export interface Captured {
  /** A descendant of the commit at which the worker began, or that commit itself if nothing changed. */
  head: string;
  leftOut: LeftOut[];
  /** New source files that an ignore rule kept out of it, if there are any. */
  ignored?: string[];
}

/** Agents and `verify` never share a pool of worktrees. */
export type Pool = "agents" | "verify";

/** What a run of `setup` depended on. */
export interface Warmth {
  /** A digest. */
  inputs: string;
  lane: number;
}

export interface Worktree {
  path: string;
  /** Makes it what a new worktree at the commit would be, whatever was done in it. */
  renew(sha: string): Promise<void>;
  /** Just after `adoptSetup` in a worktree that was new: records what `setup` made, for `rewarm`. */
  keepSetup(warmth: Warmth): Promise<void>;
  /**
   * A `renew` that keeps what `setup` made. False, and it then needs a `renew`, if `setup` depended on something else,
   * or if a file that it made was changed or removed.
   */
  rewarm(sha: string, warmth: Warmth): Promise<boolean>;
  /** Makes the files exactly those of the commit, ignored ones aside. */
  reset(sha: string): Promise<void>;
  /** A `reset` for when `setup` has passed. The files that it made stay, and are committed only if an agent edits them. */
  adoptSetup(sha: string): Promise<void>;
  /** With secrets masked: the text of a spec or a plan goes to the journal and the epic branch. */
  read(file: string): Promise<string | undefined>;
  /** Makes the file's folder, and writes the file if there is a text. */
  provide(file: string, text: string | null): Promise<void>;
  /** The commits that a worker has made here itself, even those that it then reset away. It runs no git. */
  ownCommits(): Promise<string[]>;
  /** Commits all that a worker left since `start`. It may be called again, with the same effect. */
  capture(start: string, message: string): Promise<Captured>;
}

export interface Worktrees {
  /**
   * A new worktree at the commit, in place of any that the run has by that name. An `untrusted` one gets no `copy`.
   * One of a `pool` keeps its path under any name, and can outlive the run.
   */
  create(run: string, name: string, sha: string, untrusted?: boolean, pool?: Pool): Promise<Worktree>;
  find(run: string, name: string): Worktree | undefined;
  remove(run: string, name: string): Promise<void>;
  rename(run: string, from: string, to: string): Promise<void>;
  /** A digest of the commit's files that the globs name, of its submodules, and of what `copy` names. */
  setupInputs(sha: string, globs: string[]): Promise<string>;
  /** Gives the name a worktree that an earlier run left in the pool, if there is one. It says in which lane `setup` ran. */
  claim(run: string, name: string, pool: Pool): Promise<number | undefined>;
  /** Leaves the pools' worktrees of a run to later runs, if the host has forgotten it. */
  release(run: string): Promise<void>;
  /** Removes the worktrees that runs have left. It says how many. */
  emptyPools(): Promise<number>;
}

/** A worktree's number and ports, which no other worktree in use on this machine has. */
export interface HeldLane {
  /** The worktree's name in its run. */
  worktree: string;
  number: number;
  /** The first of ten. */
  port: number;
  /** There from the start of `setup` until `teardown` has run. */
  setUp?: Required<Pick<Posting, "epic" | "dispatch" | "untrusted">>;
}

/** This machine's lanes. One stays taken until it is freed or its run is forgotten, even if the run dies. */
export interface Lanes {
  /** The lowest that is free, unless the `preferred` one is. */
  take(run: string, worktree: string, preferred?: number): Promise<HeldLane>;
  /** Lists the lane under a second worktree too. It stays taken when the first is freed. */
  share(run: string, lane: HeldLane, worktree: string): void;
  save(run: string, lane: HeldLane): void;
  heldBy(run: string): HeldLane[];
  free(run: string, worktree: string): void;
  /** Leaves the lane for another process to free. */
  leave(run: string, worktree: string): void;
  /** One process at a time cleans up after a run. */
  cleaningUp(run: string, work: () => Promise<void>): Promise<void>;
}

export interface Posting {
  epic: string;
  dispatch: string;
  worktree: string;
  lane: Pick<HeldLane, "number" | "port">;
  signal: AbortSignal;
  enlist(worker: WorkerProcess): void;
  /** The worktree holds code from a fork. */
  untrusted?: boolean;
  /** For an agent: the commit of the base branch that the work began from. */
  base?: string | undefined;
  /** For an agent: what is left of `budget.usd`. */
  usdLeft?: number | undefined;
  /** The name of the team's check that the worker runs. */
  check?: string | undefined;
}

export interface Workers {
  /** `casting` decides the agent and the model. A probe uses the role of the step that parked the epic. */
  agent(briefing: Briefing, casting: Casting, posting: Posting): Promise<AgentOutcome>;
  shell(
    name: "setup" | "verify" | "check" | "teardown" | HookName,
    command: string,
    posting: Posting,
  ): Promise<ShellOutcome>;
  stop(worker: WorkerProcess): Promise<void>;
}

/** In the order in which they run. */
export const HOOK_NAMES = ["pre-commit", "commit-msg"] as const;
export type HookName = (typeof HOOK_NAMES)[number];

/** The commit that a hook is told is about to be made: the worktree's files, staged on `base`. */
export interface Staged {
  base: string;
  branch: string;
  message: string;
}

export type HookOutcome =
  | { kind: "none" }
  /** With the message as the hook left it. */
  | { kind: "passed"; message: string }
  | Exclude<ShellOutcome, { kind: "passed" }>;

/** The repository's commit hooks, and the work that they have refused. */
export interface Hooks {
  /** For a worktree that was just reset. What the hook edits stays in the files. */
  run(name: HookName, staged: Staged, posting: Posting): Promise<HookOutcome>;
  messageOf(sha: string): Promise<string>;
  /** The commit that `History.keep` has under the name. */
  kept(name: string): Promise<string | undefined>;
  drop(name: string): Promise<void>;
}

/** This machine, and what it keeps in the state directory. */
export interface Host extends FoldCache {
  name: string;
  /** The name under which it takes leases, if it has an identity. */
  agent?: string;
  memoryBytes(): number;
  /** Keeps the machine from sleeping, until the function that it gives is called or this process ends. */
  keepAwake?(): () => void;
  /** Tells this machine's runs of the epic that its journal has news which should not wait for `pollEvery`. */
  nudge?(epic: string): void;
  /** Calls `wake` after each nudge, until the function that it gives is called. */
  onNudge?(epic: string, wake: () => void): () => void;
  /** Throws if the disk of the state directory is too full to work on. */
  checkRoom?(): void;
  /** If a full disk caused the error, one that says which disk and what fills it. Otherwise undefined. */
  asDiskFull(error: unknown): DiskFullError | undefined;
  /** The manifest is safely on disk when this returns. */
  saveManifest(manifest: Manifest): void;
  /** Every run's manifest. A run is `dead` if its process is provably gone, or if it gave up. */
  manifests(): (Manifest & { dead: boolean })[];
  /** The runs that have worktrees, and no manifest that can be read. */
  unlistedRuns?(): UnlistedRun[];
  /** The lease keys of a run that has no manifest that can be read, if its process is provably gone. */
  keysOfUnlisted?(run: string): string[];
  /** Removes the run's manifest and worktrees. */
  forget(run: string): Promise<void>;
  /** The epics that were not merged when their folds were last cached. One that has no journal now has lost it. */
  unmergedEpics(): string[];
  /** True the first time that it is asked about a key: for what cannot be recorded in a journal. */
  firstTime(key: string): boolean;
}

/** A hosted tracker, as the driver sees it. With tickets as files there is none. */
export interface Board {
  /** Signs off the epics that people have marked in the tracker, other than those `known`. True if there were any. */
  discover(known: string[]): Promise<boolean>;
  /** Reads what people did in the tracker. The function turns that into events, and may be called more than once. */
  pull(epic: Epic): Promise<(epic: Epic) => Event[]>;
  /** Brings the tracker in line with the journal. Safe to repeat. */
  mirror(epic: Epic): Promise<void>;
}

/** Tickets as files in this checkout. Without `sync`, one edit counts: closing a ticket, or putting it on hold. */
export interface TicketFiles {
  /** As `Board.pull`, for such edits since this checkout last recorded the files. */
  pull(epic: Epic): Promise<(epic: Epic) => Event[]>;
  /** False if `pull` would have nothing to say of the ticket. */
  isEdited(ticket: Ticket): boolean;
  /** For `sync`: a ticket that is recorded as open stays so while its file is unchanged, whatever its word now means. */
  withRecordedStatus(epic: Epic, tracked: TrackedEpic): TrackedEpic;
  /** Call it before reading the files. Call the function that it returns once they are recorded in the journal. */
  recording(): Promise<(tracked: TrackedEpic) => void>;
}

/** One look at what people wrote of an epic, in any tracker. */
export interface Reading {
  tracked(epic: Epic): TrackedEpic;
  /** The events that would bring the journal in line with it. */
  news(epic: Epic): Event[];
  /** For a first sign-off: what was done on `branch` before Drover came. */
  past(place: { branch: string | undefined; base: string; tips: Tips }): Promise<Event[]>;
}

/** The effects that work from forks adds to a driver's and a volunteer's. */
export interface Forks {
  /** The lease store's settings, which hold the roster. */
  settings(): Promise<Settings>;
  /** Decides volunteers' requests, if the store is a signed log and this machine has a key. It counts them, and says what it skipped. */
  sequence(): Promise<{ decided: number; skipped: string[] }>;
  /** With `forks.enrol` and a key: lists the keys that new volunteers have put on their forks. It gives what to tell. */
  enrol?(settings: Settings): Promise<string[]>;
  /** Where this machine is a sequencer: ends a lease without its key. */
  forceRelease?(request: ForceReleaseRequest): Promise<unknown>;
  /** Brings in a fork's branches under `prefix`, and gives their tips by the rest of their names. */
  branches(url: string, prefix: string): Promise<Map<string, string>>;
  /** Brings in a pull request's head, by its ref on the project's own remote. */
  fetchPullRequest(ref: string): Promise<void>;
  /** Why either of those left this commit where it was, if it is past the limit on size. */
  whyNotFetched?(sha: string): Promise<string | undefined>;
  /** Sets a branch of the volunteer's own fork. */
  push(url: string, branch: string, sha: string): Promise<void>;
  /** What `head` changes since it left `base`. */
  changes(base: string, head: string): Promise<Diff>;
  /** Why fork code cannot be confined on this machine, if it cannot. */
  whyUnconfined(): Promise<string | undefined>;
}

export interface TreeCommit {
  sha: string;
  tree: string;
  parents: string[];
}

/** The effects that the offered branch adds to a driver's. Wherever a commit is taken for its tree, a tree will do. */
export interface Offering {
  /** Every commit of `to` that `from` lacks, each after its parents. */
  commits(from: string, to: string): Promise<TreeCommit[]>;
  /** The tree of `treeOf`, with these paths as `source` has them or lacks them. Equal trees have equal names. */
  tree(treeOf: string, source?: string, paths?: string[]): Promise<string>;
  /** A commit with the message and the author of `original`. */
  copy(original: string, treeOf: string, parents: string[]): Promise<string>;
  /** Moves a branch of the team's remote. False if it was not at `from`. If it throws, it may have moved, or may yet. */
  push(move: Move): Promise<boolean | { refused: string }>;
}

/** The effects that the janitor adds to a driver's. None of them makes a lease store. Each number is a count. */
export interface Upkeep {
  liveLeases(): Promise<Lease[]>;
  expireLeases(): Promise<number>;
  exportEvidence(): Promise<number>;
  /** When a drive last ran, if one ever has. */
  lastHeartbeat(tips: Tips): Promise<string | undefined>;
  packClone(): Promise<unknown>;
  /** Removes those of the epic's worker logs that are spent. */
  removeLogs(epic: string, isSpent: (writtenAtMs: number) => boolean): Promise<number>;
}
