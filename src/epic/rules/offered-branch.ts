import type { Event } from "../model/events.js";
import { epicBranch, ON_TEAM_REMOTE } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, known } from "../model/state.js";
import { isReadyToMerge } from "./epic-state.js";
import { stillCounts } from "./proofs.js";

/** The commit at the tip of each branch, by the name under which it is listed. */
type Tips = ReadonlyMap<string, string>;
type Rules = Pick<Policy, "workRemote" | "history" | "keepArtifacts">;

/** Whether the branch that people merge has other commits than the epic branch. */
function isRebuilt({ history, keepArtifacts }: Rules): boolean {
  return history === "linear" || !keepArtifacts;
}

/** Whether people merge a branch other than the one that Drover works on. */
export function hasOfferedBranch(epic: Epic, rules: Rules): boolean {
  return epic.offered !== null || rules.workRemote || isRebuilt(rules);
}

function firstName(epicBranchName: string, rules: Rules): string {
  return rules.workRemote || !isRebuilt(rules) ? epicBranchName : `${epicBranchName}-ready`;
}

/** The branch that a person is asked to merge, or will be. */
export function branchToMerge(epic: Epic, rules: Policy): string {
  if (epic.offered) return epic.offered.branch;
  return epic.merged || isReadyToMerge(epic) ? epicBranch(epic) : firstName(epicBranch(epic), rules);
}

/** A branch that Drover will push. `team` is the remote that `remote` names, and `work` that of `workRemote`. */
interface PlannedBranch {
  name: string;
  remote: "team" | "work";
  /** Whether merge commits are pushed to it. */
  merges: boolean;
}

/** Where an epic's branches go: its epic branch, the branch to merge, and `others`, such as its journal and tickets'. */
export function plannedBranches(epicBranchName: string, others: string[], rules: Rules): PlannedBranch[] {
  const remote = rules.workRemote ? "work" : "team";
  const working = [epicBranchName, ...others].map(
    (name): PlannedBranch => ({ name, remote, merges: !name.startsWith("drover/") }),
  );
  if (!rules.workRemote && !isRebuilt(rules)) return working;
  return [...working, { name: firstName(epicBranchName, rules), remote: "team", merges: rules.history === "merges" }];
}

/** The name under which a branch of the team's remote is listed and fetched. */
export function listedAs(branch: string, rules: Rules): string {
  return rules.workRemote ? ON_TEAM_REMOTE + branch : branch;
}

/** The first name for the offered branch that nothing on the team's remote has, or lies under. */
export function freeName(epic: Epic, rules: Rules, tips: Tips): string {
  const first = firstName(epicBranch(epic), rules);
  const listed = [...tips.keys()];
  for (let count = 1; ; count++) {
    const name = count === 1 ? first : `${first}-${count}`;
    const key = listedAs(name, rules);
    if (!listed.some((other) => other === key || other.startsWith(`${key}/`))) return name;
  }
}

/** The commits of that branch for which the journal answers: it pushed them, meant to, or has taken them in. */
export function ownCommits({ offered }: Epic, branch: string): string[] {
  const pushes = offered ? [offered.settled, ...offered.unsettled] : [];
  return pushes.flatMap((push) => (push?.branch === branch ? push.sha : []));
}

/** Whether the epic is called ready, though the team's remote does not have what it should. */
export function isOfferStale(epic: Epic, rules: Policy, tips: Tips): boolean {
  if (!isReadyToMerge(epic) || !hasOfferedBranch(epic, rules)) return false;
  const { offered } = epic;
  if (!offered || offered.history !== rules.history || offered.keepArtifacts !== rules.keepArtifacts) return true;
  if (offered.verifiedUnder && !stillCounts(offered.verifiedUnder, rules)) return true;
  return offered.settled !== null && tips.get(listedAs(offered.branch, rules)) !== offered.sha;
}

/** Has the last step run again. What passed `verify` and the review still counts. */
export function offerAgain(epic: Epic): Event[] {
  if (!isReadyToMerge(epic)) return [];
  return [{ type: "gate-passed", step: "epic-review", sha: known(epic.finish, "a base sync").sha }];
}
