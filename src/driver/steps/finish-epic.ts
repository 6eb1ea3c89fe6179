import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { known } from "../../epic/model/state.js";
import { finishFailed } from "../../epic/rules/correctives.js";
import { isDelivered, isReadyToMerge } from "../../epic/rules/epic-state.js";
import { failed, findingsOf, passed } from "../../epic/rules/outcomes.js";
import { changedSinceFinish, verified } from "../../epic/rules/proofs.js";
import { summaryOf } from "../../epic/views/pull-request-text.js";
import { literal } from "../../inert.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { baseTip } from "./preflight.js";
import { provedHead } from "./proved-head.js";
import { takeResolution } from "./resolution.js";
import { askAgent } from "./run-agent.js";
import { baseFailed, endFailedTrial, tryBase } from "./try-base.js";
import { unverified } from "./verify.js";

/**
 * Merges the base branch into the epic branch. Never the other way: that merge is a person's. While tickets are left, the
 * merge lands only if it passes, since they would be blamed for its failure.
 */
export function syncBase(run: Run, stepRun: StepRun): Promise<unknown> {
  return run.epicBranch.inTurn(async () => {
    const { journal, ports } = run;
    const base = baseTip(journal.epic, await journal.refresh());
    await run.commits.fetch();
    const from = provedHead(run);
    const mustPass = !isDelivered(journal.epic);
    const branch = epicBranch(journal.epic);
    const message = `Merge ${baseBranch(journal.epic)} into ${branch}`;
    const current = (await ports.history.commonAncestor(from, base)) === base;
    let { sha, conflicts } = current ? { sha: from, conflicts: [] } : await ports.history.merge(from, base, message);

    if (conflicts.length > 0) {
      const alone = mustPass ? await run.workspaces.verify(stepRun, base) : undefined;
      if (alone && alone.kind !== "passed")
        return run.recorder.end(stepRun, (ending) => baseFailed(ending, base, alone));
      const answer = await askAgent(run, stepRun, { at: sha, as: "resolve", setup: "tried", briefing: { conflicts } });
      if (!answer.done || !answer.worktree) return run.recorder.end(stepRun, answer.setback);
      const sides = [
        { sha: from, name: branch },
        { sha: base, name: baseBranch(journal.epic) },
      ];
      const resolved = await takeResolution(run, stepRun, answer.worktree, { sha, conflicts, sides }, message);
      if ("fault" in resolved) return run.recorder.end(stepRun, (ending) => failed(ending, resolved.fault));
      sha = await ports.history.commit(resolved.head, [from, base], message);
    }

    const outcome = mustPass && !current ? await run.workspaces.verify(stepRun, sha) : undefined;
    if (outcome && outcome.kind !== "passed") return endFailedTrial(run, stepRun, base, outcome);
    const proof = outcome ? [verified(run.policy, null, sha, outcome.flake)] : [];
    return run.epicBranch.land(stepRun, from, sha, (ending) => [
      { type: "base-synced", sha, base },
      ...proof,
      ...passed(ending),
    ]);
  });
}

/** A head that passes again under new settings keeps its review. */
export async function verifyEpic(run: Run, stepRun: StepRun): Promise<void> {
  const { epic } = run.journal;
  if (isReadyToMerge(epic) && changedSinceFinish(epic, run.policy).length === 0)
    return void (await tryBase(run, stepRun));
  if (!epic.finish) return void (await run.recorder.end(stepRun, passed));
  const { sha, base } = epic.finish;
  const isRepeat = epic.finish.passed !== "base-sync";
  const artifacts = new Set(epic.artifacts.map(({ path }) => path));
  const empty = (await run.ports.history.changedPaths(base, sha)).every((path) => artifacts.has(path));
  const outcome = await run.workspaces.verify(stepRun, sha);
  const isSetup = outcome.kind === "failed" && outcome.command === "setup";
  const blame = isSetup ? await run.workspaces.blameForSetup(stepRun, sha, base) : "code";
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (blame === "stopped") return unverified(ending, { kind: "stopped" });
    if (outcome.kind === "failed" && blame === "code") {
      // It takes back the steps that the head had passed.
      const undone: Event[] = isRepeat && ending.epic.head === sha ? [{ type: "base-synced", sha, base }] : [];
      const description = `${outcome.command} fails on the epic branch:\n\n${outcome.output}`;
      return [...undone, ...finishFailed(ending, `Make ${outcome.command} pass on the epic branch`, description)];
    }
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    const onward: Event[] = isRepeat
      ? []
      : [{ type: "gate-passed", step: "epic-verify", sha, ...(empty && { empty }) }];
    return [verified(run.policy, null, sha, outcome.flake), ...onward, ...passed(ending)];
  });
}

export async function reviewEpic(run: Run, stepRun: StepRun): Promise<void> {
  const { epic } = run.journal;
  const { sha, base } = known(epic.finish, "a base sync");
  const diff = { from: base, to: sha, text: await run.ports.history.diff(base, sha) };
  const makeups = [...epic.tickets.values()].flatMap(({ id, owesMakeup, mergeSha }) =>
    owesMakeup && mergeSha ? [{ ticket: id, sha: mergeSha }] : [],
  );
  const { result, done, setback } = await askAgent(run, stepRun, {
    at: sha,
    setup: "required",
    briefing: { diff, makeups },
  });
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (done) return [{ type: "gate-passed", step: "epic-review", sha }, ...passed(ending, done.summary)];
    if (result?.status !== "findings") return setback(ending);
    return finishFailed(
      ending,
      "Address the review of the epic",
      findingsOf(result)
        .map((finding) => `- ${finding}`)
        .join("\n"),
    );
  });
}

/** On plain git there is nothing to open: `drive` and `status` print the same text. */
export async function openEpicPullRequest(
  run: Run,
  stepRun: StepRun,
  head = epicBranch(run.journal.epic),
): Promise<void> {
  const { epic } = run.journal;
  const { sha, empty } = known(epic.finish, "a base sync");
  const request = {
    head,
    base: baseBranch(epic),
    title: epic.task ? epic.record.title : `${epic.id}: ${epic.record.title}`,
    body: summaryOf(epic, literal),
  };
  // One that is open already must say that nothing is left in it.
  const link = empty && !epic.pullRequest ? undefined : await run.ports.forge?.openPullRequest(request);
  const opened: Event[] = link
    ? [{ type: "pull-request-opened", ticket: null, number: link.number, url: link.url }]
    : [];
  await run.recorder.end(stepRun, (ending) => [
    ...opened,
    { type: "gate-passed", step: "epic-pr", sha },
    ...passed(ending),
  ]);
}
