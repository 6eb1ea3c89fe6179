import { commandLine } from "../../words.js";
import { baseBranch, epicBranch, short } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import type { AgentCommit, BaseMove, Proofs } from "../model/proofs.js";
import { type Epic, isOver } from "../model/state.js";
import { isReadyToMerge } from "../rules/epic-state.js";
import { baseFixer, changedSinceFinish, FIXES_BASE } from "../rules/proofs.js";
import { driveCommand } from "./drive-command.js";

const TRIALS: Record<BaseMove["trial"], string> = {
  later: "The merge as it would be now is not verified. A drive tries it at most once an hour.",
  "trial-due": "The merge as it would be now is not verified. The next drive tries it.",
  "sync-due": "It is to be taken in before the next ticket starts.",
  passed: "A trial merge with it passed verify.",
  "base-red": "A trial merge with it fails verify, but so does the base by itself.",
  clashes: "A trial merge with it fails verify, though the base by itself passes.",
};

export function baseMoveText({ sha, trial }: BaseMove): string {
  return `the base branch is at ${short(sha)}. ${TRIALS[trial]}`;
}

export function onBaseText(commits: AgentCommit[], base: string): string {
  const named = commits.map(({ sha, ticket }) => `${short(sha)} (${ticket ?? "the epic's own steps"})`);
  return `Agents' work reached ${base} before the epic was merged: ${named.join(", ")}. Drover did not push it there.`;
}

/** Why the last `verify` of an epic that is ready may not hold for the merge that a person would make now. */
export function doubtsAtTheEnd(epic: Epic, policy: Policy): string[] {
  if (!isReadyToMerge(epic)) return [];
  const { baseMove, baseTried } = epic;
  const changed = changedSinceFinish(epic, policy).join(" and ");
  const earlier =
    baseMove?.trial === "later" && baseTried ? ` Earlier, ${baseMoveText(baseTried).replace(" is ", " was ")}` : "";
  return [
    changed &&
      `drover.yaml has changed ${changed} since ${epicBranch(epic)} was verified. The next drive verifies it again.`,
    baseMove &&
      `${baseBranch(epic)} has moved since ${epicBranch(epic)} was verified. ${TRIALS[baseMove.trial]}${earlier}`,
  ].flatMap((line) => line || []);
}

/** What `status` warns of. */
export function proofWarnings(epic: Epic, policy: Policy): string[] {
  if (!epic.signoff || isOver(epic)) return [];
  const { unproved, baseTried, onBase } = epic;
  const [base, branch] = [baseBranch(epic), epicBranch(epic)];
  const fixer = epic.redBase && baseFixer(epic);
  const leftOut = !isReadyToMerge(epic) && baseTried?.trial !== "passed" && baseTried;
  return [
    onBase.length > 0 && onBaseText(onBase, base),
    unproved.length > 0 &&
      `${branch} has not passed verify since ${commitsText(unproved)}. Nothing builds on it until it does.`,
    fixer && `${base} fails verify, so ${fixer.id}, which is labelled ${FIXES_BASE}, runs first and alone.`,
    leftOut && `${base} at ${short(leftOut.sha)} was not taken in. ${TRIALS[leftOut.trial]}`,
    ...doubtsAtTheEnd(epic, policy),
  ].flatMap((line) => line || []);
}

/** What the person who merges should read first. */
export function proofNotes(epic: Epic): string[] {
  return [
    ...(epic.onBase.length > 0 ? [onBaseText(epic.onBase, baseBranch(epic))] : []),
    ...epic.settingChanges.map(
      ({ keys, at }) =>
        `drover.yaml changed ${keys.join(" and ")} in mid-epic. The first pass after that was at ${at}.`,
    ),
  ];
}

function commitsText(unproved: Proofs["unproved"]): string {
  const named = unproved.map(({ sha, author }) => (author ? `${short(sha)} by ${author}` : short(sha)));
  return (named.length > 5 ? [...named.slice(0, 4), `${named.length - 5} more`, ...named.slice(-1)] : named).join(", ");
}

/** Why the epic stops when people's commits fail. `failure` names the command, and `output` is what it printed. */
export function redCommitsText(epic: Epic, policy: Policy, command: string, output: string): string {
  const takeOver = driveCommand(epic, policy, "--take-over");
  return [
    `${command} fails on ${epicBranch(epic)} after ${commitsText(epic.unproved)}, which Drover did not make.`,
    `Push a fix to that branch and drive again. Or move the branch back, and run \`${takeOver}\`.`,
    output,
  ].join("\n");
}

export function redBaseText(epic: Epic, command: string, output: string): string {
  const sync = commandLine("drover", "sync", epic.id);
  const otherWay = epic.task
    ? `If this task is to mend it, run the same \`drover do\` again with --${FIXES_BASE}.`
    : `Or give a ticket with no blockers the label ${FIXES_BASE}, and run \`${sync}\`: that ticket then runs first.`;
  return [
    `${command} fails before any agent's change:`,
    output,
    `If the fault is in ${baseBranch(epic)}, fix it there. ${otherWay}`,
  ].join("\n");
}
