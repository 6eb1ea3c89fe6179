import { commandLine } from "../../words.js";
import type { DriveFlags } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, unfinished } from "../model/state.js";
import { flagsInForce } from "../rules/drive-flags.js";
import { isMaturing, isUnblocked } from "../rules/ticket-state.js";

/** `drover drive` with these flags. `words` come before them. */
export function driveLine({ once, watch, deliver, until, lanes, seamBudget }: DriveFlags, ...words: string[]): string {
  return commandLine(
    ...["drover", "drive", ...words],
    ...(once ? ["--once"] : []),
    ...(watch ? ["--watch"] : []),
    ...(deliver === false ? ["--no-deliver"] : []),
    ...(until ? ["--until", until] : []),
    ...(lanes ? ["--lanes", String(lanes)] : []),
    ...(seamBudget ? ["--seam-budget", String(seamBudget)] : []),
  );
}

/**
 * The command that drives the epic on as it has been driven. Every remedy takes it from here: one that dropped
 * `--no-deliver` would start agents on a machine that was to run none.
 */
export function driveCommand(epic: Epic, policy: Policy, ...more: string[]): string {
  const flags = flagsInForce(epic, policy);
  // Once the specs are written, a drive that stops there would do nothing.
  const isDue =
    flags.until !== undefined &&
    unfinished(epic).some((ticket) => isMaturing(ticket, policy) && isUnblocked(epic, ticket, policy));
  return driveLine({ ...flags, until: isDue ? flags.until : undefined }, epic.id, ...more);
}
