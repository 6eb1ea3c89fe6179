import { z } from "zod";
import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";

/** A digest of each setting that decides what a pass of `verify` means. Never the text: a command may hold a secret. */
export const proofSettings = z.object({ verify: z.string(), setup: z.string(), copy: z.string(), sandbox: z.string() });

export type ProofSettings = z.infer<typeof proofSettings>;

/** What is to be done about a base branch that has moved, or what came of merging it with the epic branch. */
export const BASE_TRIALS = ["later", "trial-due", "sync-due", "passed", "base-red", "clashes"] as const;

export interface BaseMove {
  sha: string;
  trial: (typeof BASE_TRIALS)[number];
}

/** A commit of an agent's work. A null ticket stands for the epic's own steps. */
export interface AgentCommit {
  sha: string;
  ticket: string | null;
}

/** What an epic knows of what has been verified, under which settings, and against which base. */
export interface Proofs {
  /** Those of the driver's last pass. */
  settings: ProofSettings | null;
  settingChanges: { keys: (keyof ProofSettings)[]; at: string }[];
  /** People's commits on the epic branch since it last passed, each with the ticket that it would finish. */
  unproved: { sha: string; ticket: string | null; author: string }[];
  /** The epic branch was cut from a base that fails, for a ticket to fix it, and has not passed since. */
  redBase: boolean;
  /** The commit of the base at which the epic branch was cut. */
  cut: string | null;
  /** The commit of the base that the epic branch last took in, and when. */
  baseHeld: { sha: string; at: string } | null;
  /** Since then: where the base was last seen, and the last merge of it that was tried. */
  baseMove: BaseMove | null;
  baseTried: (BaseMove & { at: string }) | null;
  agentCommits: AgentCommit[];
  /** Those of them that were seen on the base branch before the epic was merged: the first for each ticket. */
  onBase: AgentCommit[];
}

export function noProofs(): Proofs {
  const base = { redBase: false, cut: null, baseHeld: null, baseMove: null, baseTried: null };
  return { settings: null, settingChanges: [], unproved: [], ...base, agentCommits: [], onBase: [] };
}

/** The path of the checkout, `root`, is left out, so that one drover.yaml has the same digests on every machine. */
export function proofSettingsOf({ verify, setup, copy, sandbox }: Config, root?: string): ProofSettings {
  const digest = (value: unknown): string => shortDigest(JSON.stringify(value ?? null), 12);
  const portable = root && Array.isArray(sandbox) ? sandbox.map((word) => word.replace(root, ".")) : sandbox;
  return { verify: digest(verify), setup: digest(setup), copy: digest(copy.toSorted()), sandbox: digest(portable) };
}

export function changedSettings(before: ProofSettings, now: ProofSettings): (keyof ProofSettings)[] {
  return proofSettings.keyof().options.filter((key) => before[key] !== now[key]);
}
