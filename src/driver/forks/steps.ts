import type { Tier } from "../../agents/roles.js";
import { mergeMessage } from "../../commit-message.js";
import { offerOn } from "../../epic/fold/forks.js";
import type { Event } from "../../epic/model/events.js";
import type { Offer } from "../../epic/model/state.js";
import { known, ticketOf } from "../../epic/model/state.js";
import { allowedPaths } from "../../epic/rules/fork-admission.js";
import { stoppedByGuard, stopsWork, withObjections } from "../../epic/rules/guards.js";
import { refused } from "../../epic/rules/offers.js";
import { type Ending, ended, findingsOf, isCurrent, struck } from "../../epic/rules/outcomes.js";
import { stillCounts } from "../../epic/rules/proofs.js";
import { mayMergeOffer } from "../../epic/rules/select.js";
import { dueChecks, failureOfCheck, findingsOfCheck, nextCheck } from "../../epic/rules/team-checks.js";
import { forkAccounts, guardQuestions } from "../../epic/views/agent-briefing.js";
import { storyOf } from "../../epic/views/commit-story.js";
import { GitError } from "../../git/errors.js";
import type { Objection } from "../../guards/objections.js";
import { forbiddenIn } from "../../leases/forks/admission.js";
import type { Briefing } from "../../prompts/briefing.js";
import { changedBy } from "../queue/candidate.js";
import { audit } from "../reconcile/epic-branch.js";
import { purgedUnder } from "../reconcile/purged-commits.js";
import { pullInputs } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun, Verification } from "../run/workspaces.js";
import { findingsIn, judgeVerified, objectionsFor } from "../steps/guards.js";
import { provedHead } from "../steps/proved-head.js";
import { askAgent } from "../steps/run-agent.js";
import { objection } from "./pull-requests.js";

/** The leading offer, as it would be merged now. */
interface Trial {
  offer: Offer;
  /** The epic's head. */
  base: string;
  /** The offer's commit merged with `base`. It is this that is verified and reviewed, never the fork's own tree. */
  merged: string;
}

type Refusal = Parameters<typeof refused>[2];

export function verifyOffer(run: Run, stepRun: TicketStepRun): Promise<void> {
  return withTrial(run, stepRun, async (trial) => {
    if (!(await guard(run, stepRun, trial, "reading"))) return;
    const proof = await prove(run, stepRun, trial);
    const objections = proof && (await guard(run, stepRun, trial, "verifying"));
    const onward: Event = { type: "fork-moved", ticket: stepRun.ticket, to: "fork-review" };
    if (proof && objections)
      await run.recorder.end(stepRun, () => [
        ...withObjections([ended(stepRun, "passed", "")], objections),
        ...proof,
        onward,
      ]);
  });
}

/** Runs the first of the team's checks that the offer has yet to pass. What the volunteer's own said counts for nothing. */
export function checkOffer(run: Run, stepRun: TicketStepRun): Promise<void> {
  return withTrial(run, stepRun, async (trial) => {
    const { offer, base, merged } = trial;
    // The check may be newer than the guards' last word on its script.
    if (!(await guard(run, stepRun, trial, "reading"))) return;
    const { check, record } = nextCheck(
      dueChecks(offer, run.policy),
      await run.ports.history.changedPaths(base, merged),
    );
    run.recorder.remark(stepRun, record);
    const pass = (summary = ""): Event[] => [ended(stepRun, "passed", summary)];
    if (!check) return void (await run.recorder.end(stepRun, () => pass()));
    if (check.run !== undefined) {
      const outcome = await run.workspaces.verifyOnce(stepRun, merged, check);
      if (outcome.kind === "passed") await run.recorder.end(stepRun, () => pass());
      else await endUnproved(run, stepRun, offer, outcome, (failure) => failureOfCheck(check.name, failure));
      return;
    }
    const { name, prompt, tier } = check;
    const { result, setback } = await askAbout(run, stepRun, trial, { check: { name, prompt } }, tier);
    await run.recorder.end(stepRun, (ending) => {
      if (!result || result.status === "capacity") return setback(ending);
      if (result.status === "done") return pass(result.summary);
      return refusing(stepRun, offer, { reason: "review", why: findingsOfCheck(name, findingsOf(result)).join("\n") });
    });
  });
}

/** Findings go back to the fork, so no agent of the project ever edits a stranger's code. */
export function reviewOffer(run: Run, stepRun: TicketStepRun): Promise<void> {
  return withTrial(run, stepRun, async (trial) => {
    const { offer } = trial;
    const { result, setback } = await askAbout(run, stepRun, trial, {
      guardQuestions: guardQuestions(offer.objections),
    });
    const decide = (ending: Ending): Event[] => {
      if (!result || result.status === "capacity") return setback(ending);
      if (result.status !== "done")
        return refusing(stepRun, offer, { reason: "review", why: findingsOf(result).join("\n") });
      const to = offer.pullRequest ? "checks" : "fork-merge";
      return [ended(stepRun, "passed", result.summary), { type: "fork-moved", ticket: stepRun.ticket, to }];
    };
    await run.recorder.end(stepRun, decide);
  });
}

async function askAbout(
  run: Run,
  stepRun: TicketStepRun,
  { offer, base, merged }: Trial,
  question: Partial<Briefing>,
  tier?: Tier,
): ReturnType<typeof askAgent> {
  const diff = { from: base, to: merged, text: await run.ports.history.diff(base, merged) };
  const accounts = forkAccounts(ticketOf(run.journal.epic, stepRun.ticket), offer);
  const briefing = { diff, focus: undefined, findings: [], conflicts: [], lastFailure: "", ...accounts, ...question };
  // `setup` is skipped, so that none of the fork's code runs where the agent's key is.
  return askAgent(run, stepRun, { at: merged, setup: "skipped", tier, briefing });
}

/** As for the project's own work: what is merged is the tree that passed, in one push with its record. */
export function mergeOffer(run: Run, stepRun: TicketStepRun): Promise<void> {
  const { ports, journal } = run;
  const { ticket } = stepRun;
  const land = async (trial: Trial): Promise<void> => {
    const { offer, base, merged } = trial;
    // The settings may have changed since it was verified.
    if (!(await guard(run, stepRun, trial, "reading"))) return;
    const proof =
      offer.verifiedOn === base && stillCounts(offer.verifiedUnder, run.policy) ? [] : await prove(run, stepRun, trial);
    if (!proof) return;
    const putOff = (): Event[] => [ended(stepRun, "stopped", "Something changed before the merge."), ...proof];

    // People may have acted while it was verified.
    await audit(run, await journal.refresh());
    await pullInputs(run, journal, run.recorder.author);
    const pullRequest = offer.pullRequest && (await ports.forge?.pullRequest(offer.pullRequest.number));
    if (
      pullRequest &&
      (pullRequest.state !== "open" || pullRequest.headSha !== offer.sha || objection(run, offer, pullRequest))
    )
      return void (await run.recorder.end(stepRun, () => [...putOff(), { type: "fork-moved", ticket, to: "checks" }]));

    const story = storyOf(ticketOf(journal.epic, ticket), offer.review);
    const message = mergeMessage(journal.epic.id, story, offer.owner);
    const changed = await changedBy(run, base, merged);
    const sha = await ports.history.commit(merged, [base, offer.sha], message);
    const won: Event = { type: "fork-merged", ticket, owner: offer.owner, sha: offer.sha };
    const landed = await run.epicBranch.tryToLand(stepRun, base, sha, ({ epic, policy }) =>
      mayMergeOffer(epic, ticketOf(epic, ticket), policy)
        ? [ended(stepRun, "passed", ""), ...proof, won, { type: "merged", ticket, sha, found: false, changed }]
        : undefined,
    );
    if (!landed) await run.recorder.end(stepRun, putOff);
  };
  return run.epicBranch.inTurn(() => withTrial(run, stepRun, land));
}

async function withTrial(run: Run, stepRun: TicketStepRun, attempt: (trial: Trial) => Promise<void>): Promise<void> {
  if (!isCurrent(run.journal.epic, stepRun)) return;
  const offer = offerOn(run.journal.epic, stepRun.ticket);
  const base = provedHead(run);
  const merged = await mergedWith(run, offer, base);
  if (typeof merged !== "string") return void (await run.recorder.end(stepRun, () => refusing(stepRun, offer, merged)));
  try {
    await attempt({ offer, base, merged });
  } catch (error) {
    // A tree that git cannot check out is the fork's fault, and must not park the epic.
    if (!(error instanceof GitError)) throw error;
    await run.recorder.end(stepRun, (ending) => struck(ending, "failed", error.message));
  } finally {
    await run.workspaces.remove(stepRun);
  }
}

async function mergedWith({ ports, config, journal }: Run, { sha }: Offer, base: string): Promise<string | Refusal> {
  const forks = known(ports.forks, "a way to reach forks");
  const unconfined = await forks.whyUnconfined();
  if (unconfined) return { reason: "sandbox", why: unconfined, final: false };
  if (!(await ports.history.has(sha))) return { reason: "gone", why: "The commit cannot be fetched.", final: false };
  if (await purgedUnder(ports.history, journal.epic, sha))
    return { reason: "conflict", why: "It builds on commits that a person has taken off the epic branch." };
  const { sha: merged, conflicts } = await ports.history.merge(base, sha, "Try a fork's work");
  if (conflicts.length > 0)
    return { reason: "conflict", why: `It conflicts with the epic branch in ${conflicts.join(", ")}.` };
  // A merge follows renames, so it can carry an edit to a path that the fork's own diff never named.
  const denial = forbiddenIn(await forks.changes(base, merged), allowedPaths(config));
  return denial ? { reason: denial.reason, why: denial.detail ?? "" } : merged;
}

/** The guards' objections, by reading alone or with their runs of `verify`. With none, the step has been ended. */
async function guard(
  run: Run,
  stepRun: TicketStepRun,
  { base, merged }: Trial,
  by: "reading" | "verifying",
): Promise<Objection[] | undefined> {
  const range = { base, head: merged };
  const judged =
    by === "reading"
      ? objectionsFor(run, stepRun.ticket, await findingsIn(run, stepRun.ticket, range))
      : await judgeVerified(run, stepRun, range);
  if (Array.isArray(judged) && !judged.some(stopsWork)) return judged;
  await run.recorder.end(stepRun, (ending) => {
    if (Array.isArray(judged)) return stoppedByGuard(ending, judged, []);
    return judged.kind === "stopped"
      ? [ended(stepRun, "stopped", "Asked to stop.")]
      : struck(ending, "failed", judged.error);
  });
  return undefined;
}

/** Verifies the offer, and gives the events of a pass. Otherwise it ends the step, and gives undefined. */
async function prove(run: Run, stepRun: TicketStepRun, { offer, base, merged }: Trial): Promise<Event[] | undefined> {
  const outcome = await run.workspaces.verify(stepRun, merged);
  const { ticket } = stepRun;
  if (outcome.kind === "passed")
    return [{ type: "fork-verified", ticket, base, flake: outcome.flake, settings: run.policy.settings }];
  await endUnproved(run, stepRun, offer, outcome, ({ command, output }) => `${command} failed:\n${output}`);
  return undefined;
}

async function endUnproved(
  run: Run,
  stepRun: TicketStepRun,
  offer: Offer,
  outcome: Exclude<Verification, { kind: "passed" }>,
  why: (failure: Extract<Verification, { kind: "failed" }>) => string,
): Promise<void> {
  await run.recorder.end(stepRun, (ending) => {
    if (outcome.kind === "stopped") return [ended(stepRun, "stopped", "Asked to stop.")];
    // The fork's code may be what filled the disk, so this parks nothing.
    if (outcome.kind === "environment") return struck(ending, "failed", outcome.error);
    return refusing(stepRun, offer, { reason: "verify", why: why(outcome) });
  });
}

function refusing(stepRun: TicketStepRun, offer: Offer, refusal: Refusal): Event[] {
  return [ended(stepRun, "stopped", ""), refused(stepRun.ticket, offer, refusal)];
}
