import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { type Intent, isEmpty } from "../../epic/model/offered.js";
import { headOf, known } from "../../epic/model/state.js";
import { finishFailed } from "../../epic/rules/correctives.js";
import { freeName } from "../../epic/rules/offered-branch.js";
import { ended, failed, isCurrent, passed } from "../../epic/rules/outcomes.js";
import { DroverError } from "../../errors.js";
import type { Tips } from "../../journal/port.js";
import { offeredLanding } from "../offering/landing.js";
import { rebuild } from "../offering/rebuild.js";
import { type Push, parkedFor, pickPush, standingOf, takenIn, whyLost } from "../offering/take-in.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { openEpicPullRequest } from "./finish-epic.js";
import { baseTip } from "./preflight.js";
import { takeResolution } from "./resolution.js";
import { askAgent } from "./run-agent.js";
import { unverified } from "./verify.js";

/**
 * The epic's last step, where people merge another branch than the epic branch. That push cannot be atomic with the
 * journal, so it is recorded first: whoever finds its commit on the remote later knows whose it is.
 */
export async function offerBranch(run: Run, stepRun: StepRun): Promise<unknown> {
  const { journal, ports, policy } = run;
  const tips = await journal.refresh();
  await run.commits.fetch();
  const { offered, finish } = journal.epic;
  const { sha: of, base } = known(finish, "a base sync");

  const isMerged = async (into: string): Promise<boolean> =>
    offered !== null && into !== offered.base && (await offeredLanding(run, journal.epic, into, tips)) === "landed";
  // A person merged it before an earlier run could record its push.
  if (offered?.of === of && (await isMerged(baseTip(journal.epic, tips)))) return pass(run, stepRun, of);

  const standing = offered
    ? await standingOf(run, run.journal.epic, offered.branch, tips)
    : ({ kind: "foreign" } as const);
  if (standing.kind === "moving") return stop(run, stepRun);
  if (standing.kind === "pushed") return takeIn(run, stepRun, standing, tips);
  if (standing.kind === "rewritten") {
    const why = whyLost(standing.branch, "rewritten", standing.from);
    return run.recorder.end(stepRun, ({ epic }) => [ended(stepRun, "stopped", why), ...parkedFor(epic, why)]);
  }
  const branch = offered && standing.kind !== "foreign" ? offered.branch : freeName(journal.epic, policy, tips);
  const from = standing.kind === "own" ? standing.tip : null;

  const landed = offered && (await isMerged(base)) ? offered.of : (offered?.landed ?? null);
  const { sha, rebased } = await rebuild(run, { tip: from, landed });
  const isNewTree = await ports.history.differ(sha, of);
  const flake = isNewTree ? await prove(run, stepRun, sha) : false;
  if (flake === undefined) return undefined;
  const { history, keepArtifacts } = policy;
  const verifiedUnder = isNewTree ? policy.settings : null;
  const intent: Intent = { branch, from, sha, of, base, landed, rebased, history, keepArtifacts, verifiedUnder };
  if (!(await record(run, stepRun, intent, flake))) return stop(run, stepRun);
  if (isEmpty(intent)) return pass(run, stepRun, of);
  if (!(await send(run, stepRun, intent, tips))) return stop(run, stepRun);

  const { pullRequest, offered: now } = journal.epic;
  const head = known(now, "an offered branch").branch;
  const replaced = now?.settled && now.settled.branch !== head;
  if (replaced && pullRequest) await ports.forge?.closePullRequest(pullRequest.number, `${head} replaces this branch.`);
  return openEpicPullRequest(run, stepRun, head);
}

function pass(run: Run, stepRun: StepRun, sha: string): Promise<unknown> {
  return run.recorder.end(stepRun, (ending) => [{ type: "gate-passed", step: "epic-pr", sha }, ...passed(ending)]);
}

function stop(run: Run, stepRun: StepRun): Promise<unknown> {
  return run.recorder.end(stepRun, () => [ended(stepRun, "stopped", "Something changed before the push.")]);
}

/** Verifies a tree that differs from the one that passed. It says if that flaked, or ends the step and gives nothing. */
async function prove(run: Run, stepRun: StepRun, sha: string): Promise<boolean | undefined> {
  const outcome = await run.workspaces.verify(stepRun, sha);
  if (outcome.kind === "passed") return outcome.flake;
  await run.recorder.end(stepRun, (ending) => {
    if (outcome.kind !== "failed") return unverified(ending, outcome);
    const why = `The specs and plans in ${run.config.artifacts} are not merged into ${baseBranch(ending.epic)}.`;
    const description = `${why} Without them, ${outcome.command} fails:\n\n${outcome.output}`;
    return finishFailed(ending, "Make verify pass without the specs and plans", description);
  });
  return undefined;
}

/** False if the epic has gone on meanwhile, or a person has paused it. */
function record(run: Run, stepRun: StepRun, { sha, ...offering }: Intent, flake = false): Promise<boolean> {
  return run.recorder.append((epic): Event[] => {
    const isWanted = isCurrent(epic, stepRun) && epic.head === offering.of && !epic.paused;
    return isWanted ? [{ type: "verified", ticket: null, sha, flake, offering }] : [];
  });
}

/** False if the branch moved first. If the remote will not let it be replaced, the commits go under a new name. */
async function send(run: Run, stepRun: StepRun, intent: Intent, tips: Tips): Promise<boolean> {
  const push = ({ branch, from, sha }: Intent): Promise<boolean | { refused: string }> =>
    run.ports.offering.push({ branch, from, to: sha });
  const sent = intent.from === intent.sha || (await push(intent));
  if (typeof sent === "boolean") return sent;
  if (intent.from !== null) {
    const renamed = { ...intent, branch: freeName(run.journal.epic, run.policy, tips), from: null };
    if (!(await record(run, stepRun, renamed))) return false;
    const again = await push(renamed);
    const text = `The remote will not let ${intent.branch} be replaced, so the branch to merge is now ${renamed.branch}.`;
    if (again === true) run.ports.report({ type: "note", text });
    if (typeof again === "boolean") return again;
    // So it is the commits that are refused, and the next try goes to the branch that people know.
    await record(run, stepRun, intent);
  }
  const hint = "Set history, commit or branches in drover.yaml to suit its rules, and drive again.";
  throw new DroverError("failure", `The remote rejected ${intent.branch}:\n${sent.refused}`, hint);
}

/** Puts a person's push on the epic branch, from where it is judged, verified and reviewed like any other. */
function takeIn(run: Run, stepRun: StepRun, push: Push, tips: Tips): Promise<unknown> {
  return run.epicBranch.inTurn(async () => {
    const { epic } = run.journal;
    const head = headOf(epic);
    let picked = await pickPush(run, push, tips);
    if ("marked" in picked) {
      const { conflicts, parents } = picked;
      const at = await run.ports.offering.copy(push.tip, picked.marked, parents);
      const answer = await askAgent(run, stepRun, { at, as: "resolve", setup: "tried", briefing: { conflicts } });
      if (!answer.done || !answer.worktree) return run.recorder.end(stepRun, answer.setback);
      const sides = [
        { sha: head, name: epicBranch(epic) },
        { sha: push.tip, name: `the push to ${push.branch}` },
      ];
      const message = `Merge a push to ${push.branch}`;
      const resolved = await takeResolution(run, stepRun, answer.worktree, { sha: at, conflicts, sides }, message);
      if ("fault" in resolved) return run.recorder.end(stepRun, (ending) => failed(ending, resolved.fault));
      picked = { commits: [await run.ports.offering.copy(push.tip, resolved.head, parents)] };
    }
    const { commits } = picked;
    const events = [
      ended(stepRun, "stopped", `A person has pushed to ${push.branch}.`),
      ...(await takenIn(run, push, commits)),
    ];
    const to = commits.at(-1);
    return to ? run.epicBranch.land(stepRun, head, to, () => events) : run.recorder.end(stepRun, () => events);
  });
}
