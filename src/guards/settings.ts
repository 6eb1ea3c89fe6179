import type { Guard } from "./finding.js";

export const GUARD_ACTIONS = ["refuse", "ask", "note", "off"] as const;
export type GuardAction = (typeof GUARD_ACTIONS)[number];

export const DEFAULT_ACTIONS: Readonly<Record<Guard, GuardAction>> = {
  secrets: "refuse",
  debris: "refuse",
  protected: "ask",
  tests: "note",
  scope: "note",
  proof: "off",
};

/** They come from the driver's checkout and the signed-off ticket, never from the change that they judge. */
export interface GuardSettings {
  guards: Readonly<Record<Guard, GuardAction>>;
  protect: readonly string[];
  /** Replaces the guess at what is a test. */
  tests?: readonly string[] | undefined;
  verify: string;
  setup?: string | undefined;
  /** The team's checks that are commands. */
  checks?: readonly { name: string; run: string }[] | undefined;
  /** Where `verify` runs, if not at the top of the repository. */
  folder?: string | undefined;
  /** The ticket's `files` as a person signed them off, without those of its plan. */
  files: readonly string[];
  /** The folders of ticket files, of the project's prompts, and of specs and plans, where they are in the repository. */
  tickets?: string | undefined;
  prompts?: string | undefined;
  artifacts?: string | undefined;
}
