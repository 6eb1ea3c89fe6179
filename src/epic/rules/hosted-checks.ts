import type { Check } from "../../forges/contract.js";
import type { Event } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import type { Epic } from "../model/state.js";
import { corrective } from "./correctives.js";

/** A check that the base branch requires gets this many times as long to appear. */
const PATIENCE_FOR_REQUIRED = 5;

/** How long checks get to appear. Until then, one that has passed says nothing of those that have yet to register. */
export function firstCheckMs(pollEveryMs: number): number {
  return Math.min(pollEveryMs, 60_000);
}

/** It ends, because a workflow that is limited to the base branch never runs on a ticket. */
export function requiredCheckMs(pollEveryMs: number): number {
  return PATIENCE_FOR_REQUIRED * firstCheckMs(pollEveryMs);
}

export function namesOf(checks: Check[], state?: Check["state"]): string[] {
  return checks.filter((check) => check.state === (state ?? check.state)).map(({ name }) => name);
}

/** What an agent is told of the checks that failed. Empty if none did. */
export function failuresOf(checks: Check[]): string {
  return checks
    .filter(({ state }) => state === "failed")
    .map(({ name, output }) => `The check ${name} failed:\n${output}`)
    .join("\n\n");
}

/** `absent` are the checks that the base branch has or requires, and that never appeared on a ticket's pull request. */
export function remarkOnChecks(checks: Check[], absent: string[], base: string, branch: string): string {
  if (absent.length === 0) return checks.length === 0 ? `It has no checks, and ${base} has none.` : "";
  return `It goes on without these checks of ${base}, which never started on it: ${absent.join(", ")}. Have them run on pull requests into ${branch}.`;
}

/** What `feedback-taken` records of the checks on the epic's pull request, so that each is done once for a commit. */
export function checkMarks(sha: string): { rerun: string; corrected: string } {
  return { rerun: `checks rerun ${sha}`, corrected: `checks failed ${sha}` };
}

/** Past `retryCeiling` of these in a row, the corrective is blocked from the start. */
export function epicChecksFailed(epic: Epic, policy: Policy, sha: string, checks: Check[]): Event[] {
  const draft = { title: "Make the checks of the epic's pull request pass", description: failuresOf(checks) };
  return [
    { type: "feedback-taken", ticket: null, ids: [checkMarks(sha).corrected] },
    ...corrective(epic, policy, sha, { cause: "gate", ...draft, blocks: [], depth: epic.finishCorrectives + 1 }),
  ];
}
