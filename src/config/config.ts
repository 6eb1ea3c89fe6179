import type { Role, Tier } from "../agents/roles.js";

export type AgentConfig = { models: Record<Tier, string> } & (
  | { kind: "claude" | "codex"; auth?: "subscription" | "api-key"; run?: string[] }
  | { kind: "command"; run: string[] }
);

export type TrackerConfig =
  | { kind: "files"; dir: string }
  | { kind: "linear"; team: string; project?: string; url?: string }
  | { kind: "github"; repo?: string; url?: string };

export type ForgeConfig =
  { kind: "git" } | { kind: "github"; repo?: string; url?: string; approval: "required" | "none" };

/** drover.yaml, checked and with its defaults filled in. */
export interface Config {
  verify: string;
  setup?: string;
  copy: string[];
  base?: string;
  remote?: string;
  tracker: TrackerConfig;
  forge: ForgeConfig;
  /** The agent of each role, and its tier where the operator chose one. */
  roles: Record<Role, { agent: AgentConfig; tier?: Tier }>;
  process: "full" | "light";
  leases: string;
  lanes: number;
  retryCeiling: number;
  seamBudget: number;
  driverTtlMs: number;
  stallAfterMs: number;
  stepTimeoutMs: number;
  outageLimitMs: number;
  pollEveryMs: number;
  maxMemoryBytes: number;
  budget: { usd?: number; tokens?: number; runs?: number };
  notify?: { command?: string[]; webhook?: string };
  humanContact?: string;
  heartbeat?: { url: string };
  sandbox?: string[] | "bubblewrap";
  /** The folder of specs and plans on the epic branch. */
  artifacts: string;
  /** The folder in which a project overrides prompts, one file a role. */
  prompts: string;
  /** What a fork's work may touch. */
  forks: { allowedPaths: string[] };
}
