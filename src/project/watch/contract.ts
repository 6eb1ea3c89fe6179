// What the server tells the page. What it imports needs nothing else, so that the page is checked without Node's types.

import type { ChoiceAction } from "../../epic/model/choice.js";
import type { Stored } from "../../plain-names.js";

export { ACTIONS, MAX_TEXT_LENGTH } from "../../epic/model/choice.js";
export type CardAction = ChoiceAction;

export interface Usage {
  runs: number;
  tokens: number;
  usd: number;
}

/** The lane states, in groups few enough to tell apart by colour. */
export type Phase = "merged" | "delivering" | "maturing" | "waiting" | "blocked" | "queued" | "cancelled";

export interface TicketRow {
  id: string;
  title: string;
  state: Stored<"ticketState">;
  /** Beside the state `cancelled`: `done`, `cancelled` or `reverted`. */
  closedAs: string | null;
  phase: Phase;
  running: Stored<"step"> | null;
  blockedBy: string[];
  /** The unfinished tickets at the root of its wait. */
  waitsFor: string[];
  /** Those that count toward `retryCeiling` now. */
  attempts: number;
  /** Every step that has failed or crashed. */
  failures: number;
  usage: Usage;
  usageByTier: Partial<Record<string, Usage>>;
}

export interface FileChange {
  path: string;
  /** Its earlier name, which differs only after a rename. */
  old: string;
  lines: { added: number; removed: number } | null;
  /** Why no person wrote it, such as `lockfile`. */
  generated?: string | undefined;
  patch: string | null;
}

/** Something that waits on a person, with the evidence to decide it. */
export interface Card {
  /** It stays the same while the card is about the same thing. */
  id: string;
  /** It changes with the evidence, so that nobody settles what they have not seen. */
  digest: string;
  kind: string;
  ticket: string | null;
  sha: string | null;
  heading: string;
  why: string;
  since: string | null;
  tags: string[];
  /** Why it cannot be decided yet, or why some evidence is missing. */
  fault: string | null;
  /** For a sign-off: a name and a digest for each thing that is signed. */
  parts: [name: string, digest: string][] | null;
  document: { title: string; text: string } | null;
  files: FileChange[] | null;
  /** The patches of the files that are not generated, as one text. */
  diff: string | null;
  actions: CardAction[];
  /** What an action will do. */
  effects: Partial<Record<CardAction, string>>;
  command: string;
}

export interface Settlement {
  digest: string;
  action: CardAction;
  text: string;
  /** Needed only for a card that is no wait. */
  ticket?: string | null | undefined;
}

export interface Note {
  at: string;
  ticket: string | null;
  text: string;
  person: string | null;
}

export interface StepRow {
  at: string;
  ticket: string | null;
  /** Given only in the list of the steps that run now. */
  host: string | null;
  step: Stored<"step">;
  dispatch: string;
  outcome: Stored<"outcome">;
  endedAt: string | null;
  text: string;
  tier: string | null;
  model: string | null;
  usage: Usage;
}

/** The page of a ticket, or of the epic's own steps. */
export interface Story {
  description: string;
  timeline: (StepRow | Note)[];
  guards: { guard: string; action: string; why: string }[];
  /** What a person can do to the ticket unasked. */
  steer: Card | null;
}

/** A ticket's spec and plan, and its change so far. */
export interface Work {
  documents: { title: string; text: string }[];
  files: FileChange[] | null;
}

export interface Output {
  name: string;
  text: string;
  /** The start is left out. */
  cut: boolean;
}

export interface RegisterRow {
  at: string;
  ticket: string | null;
  sha: string | null;
  kind: Stored<"verdict"> | Stored<"notice">;
  flags: Stored<"flag">[];
  ruling: string | null;
  /** The tickets that were made to correct this merge. */
  correctives: string[];
  text: string;
}

export interface Report {
  epic: string;
  epics: string[];
  /** How many things wait on a person in each other epic. */
  waitsElsewhere: [epic: string, count: number][];
  title: string;
  state: Stored<"epicState">;
  nothingToMerge: boolean;
  mode: Stored<"mode">;
  driver: { run: string; host: string } | null;
  driveCommand: string;
  /** The driver's lease has not run out yet, but it has missed a renewal. */
  silentDriver: boolean;
  running: StepRow[];
  queue: string[];
  warnings: string[];
  cards: Card[];
  tickets: TicketRow[];
  latest: Note[];
  register: RegisterRow[];
  decisions: {
    id: string;
    text: string;
    baseline: boolean;
    inForce: boolean;
    ticket: string | null;
    replacedBy: string | null;
  }[];
  usage: Usage;
  tiers: { tier: string; usage: Usage }[];
  /** What the steps without a ticket used. */
  ownUsageByTier: Partial<Record<string, Usage>>;
  budget: Partial<Usage>;
}

export type LeaseReport =
  | { unavailable: string }
  | {
      leases: { unit: string; agent: string; token: number; acquiredAt: string; expiresAt: string }[];
      attempts: number;
      conflicts: number;
      retriesPerOperation: number;
      stale: number;
      contended: { unit: string; conflicts: number }[];
      advice: string;
    };

/** What the page starts from. An export has no server to ask, so it carries the rest. */
export interface Seed {
  report: Report;
  memos?: Record<string, string>;
  exported?: { at: string; stories: [ticket: string | null, story: Story][]; leases: LeaseReport };
}
