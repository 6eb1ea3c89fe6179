import type { Role, Tier } from "../../agents/roles.js";
import type { Process } from "../../modes.js";

/** A ticket's steps in order. Those before `implement` are its "mature lane", and the rest its "deliver lane". */
export const LANE_STEPS = [
  "spec",
  "spec-review",
  "plan",
  "plan-review",
  "implement",
  "review",
  "final-review",
  "test",
  "docs",
  "verify",
  "open-pr",
  "pr-review",
  "checks",
  "merge",
] as const;

/** Steps that come before a ticket's next lane step when it needs them. */
const DETOURS = ["fix", "resolve", "sync", "team-check", "revert"] as const;

/** The steps on a fork's offer for a ticket. Whatever runs in one of them is untrusted. */
const FORK_STEPS = ["fork-verify", "fork-check", "fork-review", "fork-merge"] as const;

/** An offer waits at `checks` for its pull request, with no step in flight. `fork-check` is a detour, and no stage. */
export const OFFER_STAGES = ["fork-verify", "fork-review", "fork-merge", "checks"] as const;

const EPIC_STEPS = ["preflight", "assess", "coherence", "base-sync", "epic-verify", "epic-review", "epic-pr"] as const;

export const STEPS = [...LANE_STEPS, ...DETOURS, ...FORK_STEPS, ...EPIC_STEPS] as const;

export type LaneStep = (typeof LANE_STEPS)[number];
export type TicketStep = LaneStep | (typeof DETOURS)[number];
export type OfferStage = (typeof OFFER_STAGES)[number];
export type Step = (typeof STEPS)[number];

export const STATE_OF = {
  spec: "needs-spec",
  "spec-review": "spec-reviewing",
  plan: "needs-plan",
  "plan-review": "plan-reviewing",
  implement: "implementing",
  review: "implementation-reviewing",
  "final-review": "implementation-reviewing",
  test: "testing",
  docs: "testing",
  verify: "verifying",
  "open-pr": "ready-for-child-pr",
  "pr-review": "child-pr-reviewing",
  checks: "child-pr-reviewing",
  merge: "ready-to-merge-child",
} as const satisfies Record<LaneStep, string>;

export interface AgentStep {
  role: Role;
  tier: Tier;
  /** What happens when the frontier model is unavailable. Without it, the epic parks. */
  fallback?: "soft" | "deferred";
}

export const AGENT_STEPS: Partial<Record<Step, AgentStep>> = {
  assess: { role: "assess", tier: "frontier", fallback: "soft" },
  spec: { role: "spec", tier: "frontier" },
  "spec-review": { role: "spec-review", tier: "frontier" },
  plan: { role: "plan", tier: "frontier", fallback: "soft" },
  "plan-review": { role: "plan-review", tier: "frontier", fallback: "soft" },
  implement: { role: "implement", tier: "standard" },
  review: { role: "review", tier: "capable" },
  "final-review": { role: "review", tier: "frontier", fallback: "deferred" },
  test: { role: "test", tier: "standard" },
  docs: { role: "docs", tier: "fast" },
  "pr-review": { role: "review", tier: "capable" },
  "fork-review": { role: "review", tier: "capable" },
  "team-check": { role: "check", tier: "capable" },
  "fork-check": { role: "check", tier: "capable" },
  fix: { role: "fix", tier: "standard" },
  resolve: { role: "resolve", tier: "capable" },
  coherence: { role: "coherence", tier: "frontier" },
  "epic-review": { role: "epic-review", tier: "frontier" },
};

const LIGHT: LaneStep[] = ["implement", "verify", "open-pr", "pr-review", "checks", "merge"];

const STEPS_OF: Record<Process, readonly LaneStep[]> = {
  full: LANE_STEPS,
  standard: ["plan", "plan-review", ...LIGHT],
  light: LIGHT,
};

/** The steps of a process, with or without a pull request for each ticket. */
export function stepsOf(process: Process, pullRequests: boolean): readonly LaneStep[] {
  return pullRequests ? STEPS_OF[process] : STEPS_OF[process].filter((step) => step !== "open-pr" && step !== "checks");
}

export function isForkStep(step: string): boolean {
  return FORK_STEPS.some((name) => name === step);
}

/** Each of these runs one of the team's own checks. The step `checks` is another thing: it waits for the forge's. */
export function isCheckStep(step: string): boolean {
  return step === "team-check" || step === "fork-check";
}

export function isBefore(step: LaneStep, other: LaneStep): boolean {
  return LANE_STEPS.indexOf(step) < LANE_STEPS.indexOf(other);
}
