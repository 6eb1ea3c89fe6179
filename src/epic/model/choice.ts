// It imports nothing, so that the dashboard's page can bundle it.

/** The longest answer, note or request that a person may give, in characters. */
export const MAX_TEXT_LENGTH = 100_000;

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
  "tell",
  "tell-now",
  "revert",
] as const;

export type ChoiceAction = (typeof ACTIONS)[number];

/** One thing that a person can do about a wait. */
export interface Choice {
  action: ChoiceAction;
  command: string;
  /** What it would do, as the rule itself works it out. */
  effect: string;
}
