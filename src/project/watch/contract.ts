// What the server tells the page. It imports only the plain names, so that the page is checked without Node's types.

import type { Stored } from "../../plain-names.js";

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
  /** Beside the state `cancelled`: `done` or `cancelled`. */
  closedAs: string | null;
  phase: Phase;
  running: Stored<"step"> | null;
  blockedBy: string[];
  attempts: number;
  usage: Usage;
  usageByTier: Partial<Record<string, Usage>>;
}

export const ACTIONS = [
  "signoff",
  "answer",
  "unblock",
  "allow",
  "lift",
  "resume",
  "approve",
  "reject",
  "redirect",
  "revise",
] as const;

export type CardAction = (typeof ACTIONS)[number];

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
  document: { title: string; text: string } | null;
  diff: string | null;
  actions: CardAction[];
  /** What an action will do, where its name cannot say it all. */
  effects: Partial<Record<CardAction, string>>;
  command: string;
}

export interface Settlement {
  digest: string;
  action: CardAction;
  text: string;
}

export interface Note {
  at: string;
  ticket: string | null;
  text: string;
  person: string | null;
}

export interface StepRow {
  at: string;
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
  text: string;
}

export interface Report {
  epic: string;
  epics: string[];
  title: string;
  state: Stored<"epicState">;
  mode: Stored<"mode">;
  driver: { run: string; host: string } | null;
  warnings: string[];
  cards: Card[];
  tickets: TicketRow[];
  latest: Note[];
  register: RegisterRow[];
  decisions: { id: string; text: string; baseline: boolean; inForce: boolean }[];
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
  exported?: { at: string; stories: [ticket: string | null, story: Story][]; leases: LeaseReport };
}
