import type { Role, Tier } from "../../agents/roles.js";
import type { PullRequestLink } from "../../forges/contract.js";
import type { Objection } from "../../guards/objections.js";
import type { Mode } from "../../modes.js";
import type { Entry, Event, EventOf, ExitKind, TicketRecord } from "./events.js";
import type { OfferedBranch } from "./offered.js";
import { noProofs, type ProofSettings, type Proofs } from "./proofs.js";
import type { LaneStep, OfferStage, Step } from "./steps.js";

export interface Usage {
  runs: number;
  tokens: number;
  usd: number;
}

/** When something began. `seq` is the number of its journal entry, which tells two like things apart. */
export interface Moment {
  at: string;
  seq: number;
}

export interface Concern {
  step: Step;
  text: string;
}

/** A review's findings, and what the step that took them up said. */
interface Answered {
  by: Step;
  findings: string[];
  answer: string;
}

/** One of the team's checks that some work has passed, or that does not apply to it. */
export interface Checked {
  name: string;
  digest: string;
  outcome: "passed" | "skipped";
  /** A remote worker says so. */
  remote: boolean;
}

/** What a ticket and the epic itself have in common: both take steps, and count attempts. */
export interface Subject {
  /** A step that must `restart` began without a note that a person wants it to have. */
  running: ({ step: Step; dispatch: string; run: string; remote: boolean; restart?: true } & Moment) | null;
  halt: (Moment & { kind: "blocked" | "questions" | "review" | "guard"; why: string }) | null;
  attempts: number;
  /** Of those, how many have come since a step last ended well. */
  failedInARow: number;
  /** How often a driver died in the present step. */
  crashes: number;
  lastFailure: string;
  /** The present step runs on the capable tier, because the frontier one was unavailable. */
  lowered: boolean;
  notes: string[];
  concerns: Concern[];
  /** The steps that a fallback agent passed. */
  byFallback: { step: Step; agent: string }[];
  pullRequest: PullRequestLink | null;
  feedbackTaken: string[];
  /** How long its steps have taken, and each kind of step that it has begun. */
  workedMs: number;
  begun: Step[];
  /** What the guards last said of its work. */
  objections: Objection[];
  usage: Usage;
}

export interface Ticket extends Subject {
  id: string;
  record: TicketRecord;
  /** Null for a corrective, which no person wrote. */
  recordedAt: string | null;
  corrective: Pick<EventOf<"corrective-created">, "cause" | "depth" | "reverts"> | null;
  /** Its epic is a task, so it has the light process, and no pull request of its own. */
  ofTask: boolean;
  /** The correctives that block it. */
  correctedBy: string[];
  revision: number;
  step: LaneStep;
  furthest: LaneStep;
  /** It has begun its present lane. */
  inLane: boolean;
  rounds: Partial<Record<Step, number>>;
  rework: Omit<EventOf<"rework-wanted">, "type" | "ticket"> | null;
  /** The digest of the settings under which the driver's guards judged its present work. */
  guardedAs: string | null;
  /** Why guards have refused its work so far. */
  refusals: string[];
  /** The fingerprints of the guards' findings that a person has allowed. */
  allowed: string[];
  answered: Answered[];
  /** The latest summary from each step that wrote something. */
  reports: Partial<Record<Step, string>>;
  /** Source files that its agents wrote, and an ignore rule kept out of git. */
  ignored: string[];
  /** `implement` says that its work is already there, or a reviewer has agreed too. */
  alreadyDone: "claimed" | "confirmed" | null;
  changed: NonNullable<EventOf<"merged">["changed"]> | null;
  conflicts: string[];
  /** The text of a spec or plan whose attempt did not finish. */
  draft: string | null;
  plannedFiles: string[];
  needsCapable: boolean;
  demoted: boolean;
  owesMakeup: boolean;
  held: (Moment & { builtOn?: string }) | null;
  /** A person is doing it by hand. They have `pushed` once a commit of theirs is on record. */
  taken: (Moment & { by: string; pushed: boolean }) | null;
  /** A person has finished it by hand, and no driver has taken in their branch yet. */
  handedBack: boolean;
  /** The work in its present lane is a person's. */
  byHand: boolean;
  end: "merged" | "cancelled" | null;
  head: string | null;
  base: string | null;
  /** Its branch is older than its plan, and needs the epic branch merged in. */
  outdated: boolean;
  verified: string | null;
  verifiedUnder: ProofSettings | null;
  /** Since its work or its description last changed. */
  checked: Checked[];
  mergeSha: string | null;
  /** Its `merge` was taken out again `by` that commit. That is null once a rewrite has removed the merge itself. */
  reverted: { merge: string; by: string | null } | null;
  /** Where it stood before its merge. It stands there again if a person takes the merge away. */
  unmerged: Pick<Ticket, "end" | "halt" | "attempts"> | null;
  owner: Omit<EventOf<"ticket-owned">, "type" | "ticket"> | null;
  /** What forks have offered for it, oldest first. */
  offers: Offer[];
}

/** Who offers which commit for a ticket. */
export interface Source {
  owner: string;
  sha: string;
  pullRequest: PullRequestLink | null;
}

/** A fork's commit for a ticket. It is tried beside the ticket's own lane, and shares none of that lane's counters. */
export interface Offer extends Source, Moment {
  /** Null if it was never admitted. */
  stage: OfferStage | null;
  /** The ticket's revision when it was admitted. */
  revision: number;
  running: Subject["running"];
  /** How often a step on it has started, and how often one came to no judgement. */
  starts: number;
  strikes: number;
  /** The epic's head with which it passed `verify`. */
  verifiedOn: string | null;
  verifiedUnder: ProofSettings | null;
  checked: Checked[];
  /** Why it waits for a person on its pull request. */
  awaits: (Moment & { why: string }) | null;
  objections: Objection[];
  refusal: Pick<EventOf<"fork-refused">, "reason" | "why" | "final"> | null;
  /** What the reviewer who passed it said. */
  review: string;
  concerns: Concern[];
  merged: boolean;
}

export interface Decision {
  id: string;
  text: string;
  baseline: boolean;
  /** Neither superseded nor withdrawn. `canonOf` also allows for reverts. */
  inForce: boolean;
  /** A ruling took it back. */
  withdrawn: boolean;
  /** The merge whose review recorded it. */
  merge: string | null;
  supersedes: string[];
  affects: string[];
}

/** An agent that is set aside at a usage limit. `step` is the one that it refused, until that step has been taken. */
export interface Limit extends Omit<EventOf<"agent-limited">, "type"> {
  /** When it last refused. */
  at: string;
  /** The remote worker that met it, which has accounts of its own. Null for the driver. */
  worker: string | null;
}

export type Verdict = Omit<EventOf<"verdict">, "type"> & Moment & { ticket: string | null; ruling: string | null };

/** Something other than a verdict that people should know, such as a change of mode. */
export type Notice = Moment & { kind: "MODE" | "CAPACITY_PARK" | "FABLE_MAKEUP"; ticket: string | null; text: string };

/** What is kept of an epic that `drover do` made. It has no files and no issue, and a ticket's review is its last. */
interface Task {
  /** Drover's own merges, which get no verdict. */
  merges: { sha: string; ticket: string | null }[];
  /** Its branch has changes that no ticket's review saw: a person's commit, or a resolved conflict with the base. */
  needsReview: boolean;
}

/** An epic's whole state: the fold of its journal. */
export interface Epic extends Subject, Proofs {
  id: string;
  seq: number;
  signoff: (Moment & Omit<EventOf<"signed-off">, "type">) | null;
  task: Task | null;
  /** Its driver holds a lease on this epic alone. */
  hasOwnLease: boolean;
  record: Omit<EventOf<"epic-recorded">, "type">;
  /** The entry that last changed the record of the epic or of a ticket. */
  recordSeq: number;
  tickets: Map<string, Ticket>;
  mode: Mode | null;
  modePinned: boolean;
  demotedSinceMode: string[];
  paused: Moment | null;
  owner: (Omit<EventOf<"run-started">, "type"> & { at: string; exit: ExitKind | null }) | null;
  /** The last run that recorded its own exit. */
  lastCleanRun: string | null;
  brief: string;
  head: string | null;
  /** Every commit that has been its head, and whether a person has ever taken some of them off the branch. */
  heads: string[];
  rewritten: boolean;
  greenOn: string[];
  /** Merges with no verdict yet, oldest first. */
  unjudged: { sha: string; ticket: string | null }[];
  verdicts: Verdict[];
  notices: Notice[];
  decisions: Decision[];
  /** How far the commit `sha` has come toward the epic's pull request. */
  finish:
    | (Moment & {
        sha: string;
        base: string;
        passed: "base-sync" | EventOf<"gate-passed">["step"];
        verifiedUnder: ProofSettings | null;
        /** It differs from `base` in nothing but specs and plans. */
        empty: boolean;
      })
    | null;
  finishCorrectives: number;
  offered: OfferedBranch | null;
  /** Each commit that wrote a spec or a plan. */
  artifacts: Omit<EventOf<"artifact-landed">, "type">[];
  /** What the epic's reviewer wrote for the person who merges. */
  review: string;
  merged: boolean;
  /** A person has abandoned it. */
  closed: Moment | null;
  capacity: (Moment & Omit<EventOf<"capacity-parked">, "type">) | null;
  limits: Limit[];
  /** The step that parked the epic, from a successful probe until that step next ends. */
  probed: { ticket: string | null; step: Step } | null;
  environment: (Moment & { error: string; takeOver?: boolean }) | null;
  lastProgress: Moment | null;
  flakes: { ticket: string | null; sha: string }[];
  escalated: Set<string>;
  usageByTier: Partial<Record<Tier, Usage>>;
  usageByCheck: { name: string; usage: Usage }[];
  /** The last run that reported no cost under `budget.usd`, until a person unblocks the epic. */
  unpriced: (Moment & { role: Role; agent?: string | undefined }) | null;
}

/** How each type of event changes an epic. */
export type Folds = { [T in Event["type"]]: (epic: Epic, event: EventOf<T>, when: Moment, entry: Entry) => void };

export function noUsage(): Usage {
  return { runs: 0, tokens: 0, usd: 0 };
}

export function addRun(total: Usage, { tokens, usd }: Omit<Usage, "runs">): void {
  Object.assign(total, { runs: total.runs + 1, tokens: total.tokens + tokens, usd: total.usd + usd });
}

function newSubject(): Subject {
  return {
    running: null,
    halt: null,
    attempts: 0,
    failedInARow: 0,
    byFallback: [],
    crashes: 0,
    lastFailure: "",
    lowered: false,
    notes: [],
    concerns: [],
    pullRequest: null,
    feedbackTaken: [],
    workedMs: 0,
    begun: [],
    objections: [],
    usage: noUsage(),
  };
}

export function newTicket(id: string, record: TicketRecord): Ticket {
  return {
    id,
    record,
    recordedAt: null,
    corrective: null,
    ofTask: false,
    correctedBy: [],
    revision: 0,
    step: "spec",
    furthest: "spec",
    inLane: false,
    rounds: {},
    rework: null,
    answered: [],
    reports: {},
    ignored: [],
    alreadyDone: null,
    changed: null,
    guardedAs: null,
    refusals: [],
    allowed: [],
    conflicts: [],
    draft: null,
    plannedFiles: [],
    needsCapable: false,
    demoted: false,
    owesMakeup: false,
    held: null,
    taken: null,
    handedBack: false,
    byHand: false,
    end: null,
    head: null,
    base: null,
    outdated: false,
    verified: null,
    verifiedUnder: null,
    checked: [],
    mergeSha: null,
    reverted: null,
    unmerged: null,
    offers: [],
    owner: null,
    ...newSubject(),
  };
}

export function newEpic(id: string): Epic {
  return {
    id,
    seq: 0,
    signoff: null,
    task: null,
    hasOwnLease: false,
    record: { title: id, intent: "", source: "", mode: null, outsideBlockers: [] },
    recordSeq: 0,
    tickets: new Map(),
    mode: null,
    modePinned: false,
    demotedSinceMode: [],
    paused: null,
    owner: null,
    lastCleanRun: null,
    brief: "",
    head: null,
    heads: [],
    rewritten: false,
    greenOn: [],
    unjudged: [],
    verdicts: [],
    notices: [],
    decisions: [],
    finish: null,
    finishCorrectives: 0,
    offered: null,
    artifacts: [],
    review: "",
    merged: false,
    closed: null,
    capacity: null,
    limits: [],
    probed: null,
    environment: null,
    lastProgress: null,
    flakes: [],
    escalated: new Set(),
    usageByTier: {},
    usageByCheck: [],
    unpriced: null,
    ...noProofs(),
    ...newSubject(),
  };
}

/** For what the journal's own order makes certain, such as a head once a step has run. */
export function known<T>(value: T | null | undefined, what: string): T {
  if (value === null || value === undefined) throw new Error(`The journal does not have ${what}.`);
  return value;
}

export function ticketOf(epic: Epic, id: string): Ticket {
  return known(epic.tickets.get(id), `the ticket ${id}`);
}

export function subjectOf(epic: Epic, id: string | null): Subject {
  return id === null ? epic : ticketOf(epic, id);
}

export function headOf(subject: Epic | Ticket): string {
  return known(subject.head, `a branch for ${subject.id}`);
}

/** The merges that need no further verdict, oldest first. A person may have taken some off the branch since. */
export function settledMerges({ task, verdicts }: Epic): { sha: string; ticket: string | null }[] {
  return [...verdicts, ...(task?.merges ?? [])];
}

/** Merged or closed: nothing more happens to it. */
export function isOver(epic: Epic): boolean {
  return epic.merged || epic.closed !== null;
}

export function unfinished(epic: Epic): Ticket[] {
  return [...epic.tickets.values()].filter((ticket) => !ticket.end);
}
