import { lineupOf } from "../../agents/lineup.js";
import type { Role, Tier } from "../../agents/roles.js";
import type { TeamCheck } from "../../config/checks.js";
import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import type { AgentRef, DriveFlags } from "./events.js";
import { type ProofSettings, proofSettingsOf } from "./proofs.js";

/** The operator's settings, as far as the rules depend on them. */
export interface Policy {
  /** The process of a ticket that names none. */
  process: Config["process"];
  forge: Config["forge"]["kind"];
  /** Whether each ticket gets a pull request of its own. */
  pullRequests: boolean;
  overlap: Config["overlap"];
  lanes: number;
  verifySlots: number;
  coherence: Config["coherence"];
  maxEpics: number;
  retryCeiling: number;
  settings: ProofSettings;
  /** A pass of a check counts only for the `digest` of the settings that it ran with. */
  checks: (TeamCheck & { digest: string })[];
  /** How often a base that has moved is taken in between tickets, if ever. */
  baseEveryMs: number | undefined;
  budget: Config["budget"];
  roles: Record<Role, { tier?: Tier }>;
  /** The role's own agent and then the fallbacks, each with its model of the tier. */
  agentsOf(role: Role, tier: Tier): AgentRef[];
  stepUp: boolean;
  /** The remote's name in the user's repository, if it has one. */
  remote: string | undefined;
  /** Drover's own branches are on another remote than the base. */
  workRemote: boolean;
  history: Config["history"];
  keepArtifacts: boolean;
  /** `drive --until specs`: only specs and plans are written and reviewed. */
  matureOnly: boolean;
  /** The steps that this run takes: `delivery` for a remote worker, and the `rest` under `drive --no-deliver`. */
  share: "all" | "delivery" | "rest";
  /** In `drover drive` alone: its flags, other than those that `share` and `matureOnly` stand for. */
  flags?: DriveFlags;
}

/** `root` is the checkout that the config was read from. */
export function policyOf(config: Config, root?: string): Policy {
  const { lanes, retryCeiling, budget, roles, remote } = config;
  return {
    process: config.process,
    forge: config.forge.kind,
    pullRequests: config.forge.kind !== "git" && config.workRemote === undefined,
    overlap: config.overlap,
    lanes,
    verifySlots: config.verifySlots ?? lanes,
    coherence: config.coherence,
    maxEpics: config.maxEpics,
    retryCeiling,
    settings: proofSettingsOf(config, root),
    checks: (config.checks ?? []).map((check) => ({
      ...check,
      digest: shortDigest(JSON.stringify([check.name, check.run, check.prompt, check.tier, check.when]), 12),
    })),
    baseEveryMs: config.baseEveryMs,
    budget,
    roles,
    agentsOf: (role, tier) =>
      lineupOf(config, role, root).map(({ id, name, agent }) => ({ id, name, model: agent.models[tier] })),
    stepUp: config.stepUp,
    remote,
    workRemote: config.workRemote !== undefined,
    history: config.history,
    keepArtifacts: config.keepArtifacts,
    matureOnly: false,
    share: "all",
  };
}
