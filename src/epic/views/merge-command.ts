import type { PullRequestLink } from "../../forges/contract.js";
import { SERVICES } from "../../hosting/services.js";
import { commandLine } from "../../words.js";
import { baseBranch } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import type { Epic } from "../model/state.js";
import { branchToMerge } from "../rules/offered-branch.js";
import { driveCommand } from "./drive-command.js";

function git(...words: string[]): string {
  return commandLine("git", ...words);
}

/** What a person runs in order to merge the epic. With linear history it makes no merge commit. */
export function mergeCommand(epic: Epic, policy: Policy): string {
  const isLinear = epic.offered?.history === "linear";
  const { remote, forge } = policy;
  const hosted = epic.pullRequest && forge !== "git" && SERVICES[forge].mergeCommand?.(epic.pullRequest, isLinear);
  if (hosted) return commandLine(...hosted);
  const [base, branch] = [baseBranch(epic), branchToMerge(epic, policy)];
  // A fast-forward if the base has not moved, and otherwise a rebase.
  const pick = (tip: string): string => git("cherry-pick", "--ff", "--keep-redundant-commits", `HEAD..${tip}`);
  if (!remote)
    return [git("switch", base), isLinear ? pick(branch) : git("merge", "--no-ff", "--no-edit", branch)].join(" && ");
  // The local base may be behind, and a shallow or single-branch clone fetches no other branch unless it is named.
  const merge = isLinear
    ? [git("fetch", remote, branch), pick("FETCH_HEAD")]
    : [git("pull", "--no-rebase", "--no-ff", "--no-edit", remote, branch)];
  return [git("switch", base), git("pull", "--ff-only", remote, base), ...merge, git("push", remote, base)].join(
    " && ",
  );
}

/** Where the forge has no program, a person approves on its page, and the next drive sees that. */
export function approveCommand(epic: Epic, policy: Policy, pullRequest: PullRequestLink | null | undefined): string {
  const { forge } = policy;
  const hosted = pullRequest && forge !== "git" && SERVICES[forge].approveCommand?.(pullRequest);
  return hosted ? commandLine(...hosted) : driveCommand(epic, policy);
}
