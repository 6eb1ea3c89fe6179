import type { Mode, Process } from "../modes.js";
import type { Supervision } from "../workers/contract.js";
import type { Role, Tier } from "./roles.js";

export interface Assignment {
  role: Role;
  epic: string;
  ticket: string | null;
  tier: Tier;
  model: string;
  prompt: string;
  /** For `spec` and `plan`: the absolute path of the file to write. Its folder exists. */
  artifactPath?: string;
  /** An agent that can cap its own spending stops at this many dollars. */
  usdLeft?: number | undefined;
  /** The texts of those of these files that the base branch has. The paths are from the top of the repository. */
  readBase?: ((paths: string[]) => Promise<Map<string, string>>) | undefined;
}

export const VERDICTS = ["ALIGNED", "MINOR_DRIFT", "MATERIAL_DRIFT", "LEGITIMATE_DIVERGENCE"] as const;
export const FLAGS = ["GATE1_AMENDMENT", "GATE1_REFRESH"] as const;

export interface DraftTicket {
  id: string;
  title: string;
  description: string;
  blockedBy: string[];
  files: string[];
  acceptance: string[];
  process?: Process;
}

/** A result that fits its role's schema. Lists that the agent left out are empty, and texts are cut to a limit. */
export interface AgentResult {
  status: "done" | "already-done" | "findings" | "questions" | "demote" | "blocked" | "capacity";
  summary: string;
  findings: string[];
  questions: string[];
  /** For the reviewers, and for the person who merges. */
  concerns?: string[];
  /** With `capacity`: when the limit resets, in ISO 8601. */
  retryAt?: string;
  /** Who gave it, where there are fallbacks. Drover fills this in. */
  agent?: string;
  mode?: Mode;
  files?: string[];
  needsCapable?: boolean;
  /** Always there when `coherence` says `done` or `findings`. */
  verdict?: (typeof VERDICTS)[number];
  flags?: (typeof FLAGS)[number][];
  decisions?: { text: string; supersedes: string[]; affects: string[] }[];
  affects?: string[];
  /** Always there when `decompose` says `done`. */
  tickets?: DraftTicket[];
}

export interface RunCost {
  tokens: number;
  /** Null if the agent reports no cost. */
  usd: number | null;
}

export type AgentOutcome = { usage: RunCost } & (
  | { kind: "result"; result: AgentResult }
  /** A crash, a bad result, a stall or a time limit. */
  | { kind: "failed"; error: string }
  /** The agent is missing or logged out, the sandbox cannot start, or the disk is full. */
  | { kind: "environment"; error: string }
  /** The supervision's signal aborted before there was a result. With `why`, the agent stopped itself at `usdLeft`. */
  | { kind: "stopped"; why?: string }
);

/** One fresh process for each call. When `run` resolves, nothing that it started is alive. */
export interface Agent {
  /** Who pays, in words for a person: "the API key in ANTHROPIC_API_KEY". */
  readonly payer: string;
  run(assignment: Assignment, supervision: Supervision): Promise<AgentOutcome>;
}
