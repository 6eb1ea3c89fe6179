import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { headOf, known } from "../../epic/model/state.js";
import { gateFailed } from "../../epic/rules/correctives.js";
import { type Ending, ended, failed, findingsOf, passed } from "../../epic/rules/outcomes.js";
import { summaryOf } from "../../epic/views/pull-request-text.js";
import { literal } from "../../inert.js";
import { BranchMovedError, type Change } from "../../journal/journal.js";
import { fetchBranches, type Run } from "../run/run.js";
import { captureWork } from "./capture.js";
import { conclude, filteredWork, type Job } from "./finish.js";
import { baseTip } from "./preflight.js";
import { askAgent } from "./run-agent.js";
import { unverified, verifyCommit } from "./verify.js";
import { markersLeft } from "./write-code.js";

/** Merges the base branch into the epic branch. Never the other way: that merge is a person's. */
export function syncBase(run: Run, job: Job): Promise<unknown> {
  return run.epicBranchTurn(async () => {
    const { journal, ports } = run;
    const base = baseTip(journal.epic, await journal.refresh());
    await fetchBranches(run);
    const from = headOf(journal.epic);
    const branch = epicBranch(journal.epic);
    const message = `Merge ${baseBranch(journal.epic)} into ${branch}`;
    const current = (await ports.history.commonAncestor(from, base)) === base;
    let { sha, conflicts } = current ? { sha: from, conflicts: [] } : await ports.history.merge(from, base, message);

    let spent: Event[] = [];
    if (conflicts.length > 0) {
      const answer = await askAgent(run, job, { at: sha, as: "resolve", setup: "tried", briefing: { conflicts } });
      spent = answer.spent;
      if (!answer.done || !answer.worktree) return conclude(run, job, answer.setback, spent);
      const captured = await captureWork(run, answer.worktree, journal.epic.id, sha, message);
      const resolved = captured.head;
      const fault =
        captured.fault ??
        (await markersLeft(run, resolved, conflicts)) ??
        (await filteredWork(run, journal.epic.id, sha, resolved));
      if (fault) return conclude(run, job, (ending) => failed(ending, fault), spent);
      sha = await ports.history.commit(resolved, [from, base], message);
    }

    const land = (ending: Ending): Change => {
      if (ending.epic.head !== from) throw new BranchMovedError(branch, ending.epic.head);
      return { events: [{ type: "base-synced", sha, base }, ...passed(ending)], moves: [{ branch, from, to: sha }] };
    };
    return conclude(run, job, land, spent).catch((error) => {
      if (!(error instanceof BranchMovedError)) throw error;
      return conclude(run, job, () => [ended(job, "stopped", error.message)], spent);
    });
  });
}

export async function verifyEpic(run: Run, job: Job): Promise<void> {
  const { sha } = known(run.journal.epic.gate, "a base sync");
  const outcome = await verifyCommit(run, job, sha);
  await conclude(run, job, (ending): Event[] => {
    if (outcome.kind === "failed" && outcome.command === "verify") {
      return gateFailed(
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

export async function reviewEpic(run: Run, job: Job): Promise<void> {
  const { epic } = run.journal;
  const { sha, base } = known(epic.gate, "a base sync");
  const diff = { from: base, to: sha, text: await run.ports.history.diff(base, sha) };
  const makeups = [...epic.tickets.values()].flatMap(({ id, owesMakeup, mergeSha }) =>
    owesMakeup && mergeSha ? [{ ticket: id, sha: mergeSha }] : [],
  );
  const { result, done, setback, spent } = await askAgent(run, job, {
    at: sha,
    setup: "required",
    briefing: { diff, makeups },
  });
  await conclude(
    run,
    job,
    (ending): Event[] => {
      if (done) return [{ type: "gate-passed", step: "epic-review", sha }, ...passed(ending, done.summary)];
      if (result?.status !== "findings") return setback(ending);
      return gateFailed(
        ending,
        "Address the review of the epic",
        findingsOf(result)
          .map((finding) => `- ${finding}`)
          .join("\n"),
      );
    },
    spent,
  );
}

/** On plain git there is nothing to open: `drive` and `status` print the same text. */
export async function openEpicPullRequest(run: Run, job: Job): Promise<void> {
  const { epic } = run.journal;
  const { sha } = known(epic.gate, "a base sync");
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
  await conclude(run, job, (ending) => [...opened, { type: "gate-passed", step: "epic-pr", sha }, ...passed(ending)]);
}
