import type { DriveFlags } from "../model/events.js";
import type { Policy } from "../model/policy.js";
import { type Epic, unfinished } from "../model/state.js";

/** How to drive an epic that volunteers build. */
export const FOR_VOLUNTEERS: DriveFlags = { watch: true, deliver: false };

/** What a run records of how its drive was started. */
export function ownFlags({ flags, share, matureOnly }: Policy): DriveFlags {
  return { ...flags, ...(share === "rest" && { deliver: false }), ...(matureOnly && { until: "specs" }) };
}

/** How the epic is being driven: as this process does, if it is a drive, and else as the last driver did. */
export function flagsInForce(epic: Epic, policy: Policy): DriveFlags {
  return policy.flags ? ownFlags(policy) : (epic.owner?.flags ?? {});
}

/** Whether remote workers and volunteers write all the code, as under `drive --no-deliver`. */
export function isLeftToOthers(epic: Epic, policy: Policy): boolean {
  return flagsInForce(epic, policy).deliver === false;
}

/** Whether this drive leaves tickets that the last one began. Volunteers take those only once a run has recorded it. */
export function leavesBegunWork(epic: Epic, policy: Policy): boolean {
  if (policy.share !== "rest" || epic.owner?.flags?.deliver === false) return false;
  return unfinished(epic).some(({ inLane }) => inLane);
}
