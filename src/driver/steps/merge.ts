import { mergeMessage } from "../../commit-message.js";
import type { Event, EventOf, Work } from "../../epic/model/events.js";
import { epicBranch, ticketBranch } from "../../epic/model/names.js";
import { headOf, known, type Ticket, ticketOf } from "../../epic/model/state.js";
import { stoppedByGuard, stopsWork, withObjections } from "../../epic/rules/guards.js";
import { ended, passed } from "../../epic/rules/outcomes.js";
import { stillCounts, verified } from "../../epic/rules/proofs.js";
import { mayMerge } from "../../epic/rules/select.js";
import { storyOf } from "../../epic/views/commit-story.js";
import type { Objection } from "../../guards/objections.js";
import { audit } from "../reconcile/epic-branch.js";
import { purgedUnder, replay } from "../reconcile/purged-commits.js";
import { pullInputs } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import type { TicketStepRun } from "../run/workspaces.js";
import { findingsIn, guardDigest, judgeVerified, objectionsFor } from "./guards.js";
import { provedHead } from "./proved-head.js";
import { needsApproval } from "./pull-request.js";
import { endWithWork } from "./push-work.js";
import { isStoppedByGuard, unverified } from "./verify.js";

const MOST_RECORDED_PATHS = 50;

/** The ticket's branch with the epic branch merged in, or nothing if it has it already. */
async function withEpicMergedIn(run: Run, id: string, base: string): Promise<Work | undefined> {
  const ticket = ticketOf(run.journal.epic, id);
  if (ticket.base === base) return undefined;
  const message = `Merge ${epicBranch(run.journal.epic)} into ${id}`;
  const { sha, conflicts } = await run.ports.history.merge(headOf(ticket), base, message);
  return { head: sha, base, by: "sync", conflicts };
}

/** Merging a branch that was cut before a purge would undo the purge. True if it was one: the step has then ended. */
async function leavePurged(run: Run, stepRun: TicketStepRun): Promise<boolean> {
  const { history } = run.ports;
  const { epic } = run.journal;
  const { ticket } = stepRun;
  const [base, before] = [provedHead(run), headOf(ticketOf(epic, ticket))];
  const purged = await purgedUnder(history, epic, before);
  if (!purged) return false;
  const head = await replay(history, epic, ticket, purged);
  const where = await run.commits.keepAside(ticket, before);
  const what = head ? "moves onto the new branch" : "conflicts with the new branch, and is done again";
  const why = `A person rewrote ${epicBranch(epic)}, so the ticket's work ${what}. The old commits are kept as ${where}.`;
  const again: Event[] = head ? [] : [{ type: "moved", ticket, to: "implement" }];
  const work: Work = { head: head ?? base, base, by: "agent", conflicts: [] };
  await endWithWork(run, stepRun, work, () => [ended(stepRun, "stopped", why), ...again]);
  return true;
}

/** Before more work on a branch that is older than its plan. */
export async function updateFromEpic(run: Run, stepRun: TicketStepRun): Promise<void> {
  await run.workspaces.remove({ ticket: stepRun.ticket });
  if (await leavePurged(run, stepRun)) return;
  await endWithWork(run, stepRun, await withEpicMergedIn(run, stepRun.ticket, provedHead(run)), passed);
}

/** Merges the epic branch in, verifies, and lands. What is merged is the tree that passed, and it lands in one push with its record. */
export function merge(run: Run, stepRun: TicketStepRun): Promise<void> {
  return run.epicBranch.inTurn(async () => {
    if (await leavePurged(run, stepRun)) return;
    const { ticket } = stepRun;
    const objections = await judgeHere(run, stepRun);
    if (!objections) return;
    const base = provedHead(run);
    const before = { ...ticketOf(run.journal.epic, ticket) };
    const work = await withEpicMergedIn(run, ticket, base);
    const head = work?.head ?? headOf(before);
    if (work?.conflicts.length) {
      return endWithWork(run, stepRun, work, () => [
        ended(stepRun, "stopped", `Conflicts in ${work.conflicts.join(", ")}.`),
      ]);
    }
    const stops = work ? await stopsOnMergedIn(run, before, work) : [];
    if (stops.length > 0) {
      return endWithWork(run, stepRun, work, (ending) =>
        stoppedByGuard(ending, stops, [{ type: "moved", ticket, to: "verify" }]),
      );
    }

    const proof: Event[] = [];
    if (!(await isProved(run, before, head))) {
      const outcome = await run.workspaces.verify(stepRun, head);
      if (outcome.kind !== "passed") return endWithWork(run, stepRun, work, (ending) => unverified(ending, outcome));
      proof.push(verified(run.policy, ticket, head, outcome.flake));
    }
    const putOff = (...more: Event[]): Promise<void> =>
      endWithWork(run, stepRun, work, () => [
        ...proof,
        ended(stepRun, "stopped", "Something changed before the merge."),
        ...more,
      ]);

    // People may have acted while it was verified.
    const tips = await run.journal.refresh();
    await audit(run, tips);
    await pullInputs(run, run.journal, run.recorder.author);
    const branch = ticketBranch(run.journal.epic, ticket);
    if (tips.get(branch) !== before.head) return putOff();
    if (await isQuestioned(run, ticket)) return putOff({ type: "moved", ticket, to: "checks" });

    const message = mergeMessage(storyOf(before));
    const changed = await changedBy(run, base, head);
    const sha = await run.ports.history.commit(head, [base, head], message);
    const allowed = await run.epicBranch.tryToLand(stepRun, base, sha, ({ epic, policy }) => {
      if (!mayMerge(epic, ticketOf(epic, ticket), policy)) return undefined;
      const committed: Event[] = work ? [{ type: "committed", ticket, ...work }] : [];
      return {
        events: [
          ...committed,
          ...proof,
          ...withObjections([ended(stepRun, "passed", "")], objections),
          { type: "merged", ticket, sha, found: false, changed },
        ],
        moves: [{ branch, from: before.head, to: head }],
      };
    });
    if (!allowed) await putOff();
  });
}

/**
 * The guards' objections to a ticket that may merge. They judge it again if they last did on another machine, or under
 * other settings. There are none if that stops it: the step has then ended.
 */
async function judgeHere(run: Run, stepRun: TicketStepRun): Promise<Objection[] | undefined> {
  const { id, guardedAs, objections, base, head } = ticketOf(run.journal.epic, stepRun.ticket);
  if (guardedAs === guardDigest(run, id) && !objections.some(stopsWork)) return objections;
  if (await isStoppedByGuard(run, stepRun)) return undefined;
  const judged = await judgeVerified(run, stepRun, {
    base: known(base, `a base for ${id}`),
    head: known(head, `a branch for ${id}`),
  });
  if (Array.isArray(judged) && !judged.some(stopsWork)) return judged;
  await run.recorder.end(stepRun, (ending) =>
    Array.isArray(judged)
      ? stoppedByGuard(ending, judged, [{ type: "moved", ticket: id, to: "verify" }])
      : unverified(ending, judged),
  );
  return undefined;
}

/** The guards judged the change since the ticket's base. If a person has merged a part of it, what is left is another change. */
async function stopsOnMergedIn(run: Run, before: Ticket, work: Work): Promise<Objection[]> {
  if ((await run.ports.history.commonAncestor(headOf(before), work.base)) === before.base) return [];
  return objectionsFor(run, before.id, await findingsIn(run, before.id, work)).filter(stopsWork);
}

/** Whether the ticket's last pass was of the same tree as `head`, under today's settings. */
async function isProved({ ports: { history }, policy }: Run, ticket: Ticket, head: string): Promise<boolean> {
  const sha = stillCounts(ticket.verifiedUnder, policy) && ticket.verified;
  return sha === head || (!!sha && (await history.has(sha)) && !(await history.differ(sha, head)));
}

/** The files of a merge, for the epic's summary. */
export async function changedBy({ ports }: Run, base: string, head: string): Promise<EventOf<"merged">["changed"]> {
  const paths = await ports.history.changedPaths(base, head);
  return { paths: paths.slice(0, MOST_RECORDED_PATHS), count: paths.length };
}

/** Since the checks step, a person has closed or merged the pull request, asked for more, or taken an approval back. */
async function isQuestioned(run: Run, id: string): Promise<boolean> {
  const { forge } = run.ports;
  const ticket = ticketOf(run.journal.epic, id);
  if (!forge || !ticket.pullRequest) return false;
  const { state, feedback, approvals } = await forge.pullRequest(ticket.pullRequest.number);
  // Any approval will do here: a clean merge of the epic branch moves the head, and keeps the review.
  const unapproved = needsApproval(run) && !approvals.some(({ trusted }) => trusted);
  return state !== "open" || unapproved || feedback.some(({ trusted }) => trusted);
}
