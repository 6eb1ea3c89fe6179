import type { Mode } from "../../modes.js";
import type { Event } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, unfinished } from "../model/state.js";
import { overlap, patternsOf } from "./file-overlap.js";
import { isMaturing, stepsFor } from "./ticket-state.js";

/** If no ticket has a plan, the two modes are the same. */
export function needsAssessment(epic: Epic, policy: Policy): boolean {
  return epic.mode === null && unfinished(epic).some((ticket) => stepsFor(ticket, policy).includes("plan"));
}

/** Changes the mode if the plans so far call for it: waterfall for coupled tickets, sprint for independent ones. */
export function reviewMode(epic: Epic, policy: Policy): Event[] {
  if (epic.mode === null || epic.modePinned) return [];
  const proposal = propose(epic, policy);
  return proposal && proposal.mode !== epic.mode ? [{ type: "mode-set", pinned: false, ...proposal }] : [];
}

function propose(epic: Epic, policy: Policy): { mode: Mode; why: string } | undefined {
  if (epic.demotedSinceMode.length >= 2)
    return { mode: "waterfall", why: "agents sent two tickets back for a new spec" };
  const remaining = unfinished(epic);
  const planned = remaining
    .filter((ticket) => !isMaturing(ticket, policy))
    .map(patternsOf)
    .filter((patterns) => patterns.length > 0);
  const sharing = planned.filter((ours) => planned.some((theirs) => ours !== theirs && overlap(ours, theirs))).length;
  if (sharing > 0 && sharing * 2 >= planned.length) {
    return { mode: "waterfall", why: `${sharing} of ${planned.length} planned tickets share files` };
  }
  if (planned.length >= 2 && sharing === 0 && !remaining.some((ticket) => ticket.demoted)) {
    return { mode: "sprint", why: `the ${planned.length} planned tickets share no files` };
  }
  return undefined;
}
