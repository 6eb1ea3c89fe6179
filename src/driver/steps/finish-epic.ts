import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { headOf, known } from "../../epic/model/state.js";
import { finishFailed } from "../../epic/rules/correctives.js";
import { failed, findingsOf, passed } from "../../epic/rules/outcomes.js";
import { summaryOf } from "../../epic/views/pull-request-text.js";
import { literal } from "../../inert.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { captureWork } from "./capture.js";
import { whyResolutionIsStopped } from "./guards.js";
import { baseTip } from "./preflight.js";
import { filteredWork } from "./push-work.js";
import { askAgent } from "./run-agent.js";
import { unverified } from "./verify.js";
import { markersLeft } from "./write-code.js";

/** Merges the base branch into the epic branch. Never the other way: that merge is a person's. */
export function syncBase(run: Run, stepRun: StepRun): Promise<unknown> {
  return run.epicBranch.inTurn(async () => {
    const { journal, ports } = run;
    const base = baseTip(journal.epic, await journal.refresh());
    await run.commits.fetch();
    const from = headOf(journal.epic);
    const branch = epicBranch(journal.epic);
    const message = `Merge ${baseBranch(journal.epic)} into ${branch}`;
    const current = (await ports.history.commonAncestor(from, base)) === base;
    let { sha, conflicts } = current ? { sha: from, conflicts: [] } : await ports.history.merge(from, base, message);

    if (conflicts.length > 0) {
      const answer = await askAgent(run, stepRun, { at: sha, as: "resolve", setup: "tried", briefing: { conflicts } });
      if (!answer.done || !answer.worktree) return run.recorder.end(stepRun, answer.setback);
      const captured = await captureWork(run, answer.worktree, journal.epic.id, sha, message);
      const resolved = captured.head;
      const fault =
        captured.fault ??
        (await markersLeft(run, resolved, conflicts)) ??
        (await filteredWork(run, journal.epic.id, sha, resolved)) ??
        (await whyResolutionIsStopped(run, sha, resolved, conflicts));
      if (fault) return run.recorder.end(stepRun, (ending) => failed(ending, fault));
      sha = await ports.history.commit(resolved, [from, base], message);
    }

    return run.epicBranch.land(stepRun, from, sha, (ending) => [{ type: "base-synced", sha, base }, ...passed(ending)]);
  });
}

export async function verifyEpic(run: Run, stepRun: StepRun): Promise<void> {
  const { sha } = known(run.journal.epic.finish, "a base sync");
  const outcome = await run.workspaces.verify(stepRun, sha);
  await run.recorder.end(stepRun, (ending): Event[] => {
    if (outcome.kind === "failed" && outcome.command === "verify") {
      return finishFailed(
        ending,
        "Make verify pass on the epic branch",
        `verify fails on the epic branch:\n\n${outcome.output}`,
      );
    }
    if (outcome.kind !== "passed") return unverified(ending, outcome);
    const verified: Event = { type: "verified", ticket: null, sha, flake: outcome.flake };
    return [verified, { type: "gate-passed", step: "epic-verify", sha }, ...passed(ending)];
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
export async function openEpicPullRequest(run: Run, stepRun: StepRun): Promise<void> {
  const { epic } = run.journal;
  const { sha } = known(epic.finish, "a base sync");
  const request = {
    head: epicBranch(epic),
    base: baseBranch(epic),
    title: `${epic.id}: ${epic.record.title}`,
    body: summaryOf(epic, literal),
  };
  const link = await run.ports.forge?.openPullRequest(request);
  const opened: Event[] = link
    ? [{ type: "pull-request-opened", ticket: null, number: link.number, url: link.url }]
    : [];
  await run.recorder.end(stepRun, (ending) => [
    ...opened,
    { type: "gate-passed", step: "epic-pr", sha },
    ...passed(ending),
  ]);
}
