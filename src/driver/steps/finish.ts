import type { Event, Work } from "../../epic/model/events.js";
import { ticketBranch } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import { admits } from "../../epic/rules/fence.js";
import { contentRefused, type Dispatch, type Ending, ended, failed, isCurrent } from "../../epic/rules/outcomes.js";
import { isTrouble } from "../../epic/rules/step-owner.js";
import { BranchMovedError, type Change, RefusedContentError } from "../../journal/journal.js";
import { keepAside } from "../keep-aside.js";
import { isRewritten, joinPush } from "../reconcile/ticket-branches.js";
import type { Run } from "../run/run.js";

/** A dispatch in flight. The signal asks it to stop, and save its work. */
export interface Job extends Dispatch {
  signal: AbortSignal;
}

export interface TicketJob extends Job {
  ticket: string;
}

/**
 * Appends how the job ended. If it is no longer current, only what it `spent` is recorded, and the answer is false.
 * If the remote refuses the commits that go with it, the job has failed instead.
 */
export async function conclude(
  run: Run,
  job: Dispatch,
  decide: (ending: Ending) => Change,
  spent: Event[] = [],
): Promise<boolean> {
  let work: string | null | undefined;
  const noting = (ending: Ending): Change => {
    const change = decide(ending);
    work = Array.isArray(change) ? undefined : change.moves[0]?.to;
    return change;
  };
  try {
    return await appendEnding(run, job, noting, spent);
  } catch (error) {
    if (!(error instanceof RefusedContentError) || !work) throw error;
    // The fault is this step's alone, and the same commits would be refused at every boot.
    const where = await keepAside(run, job.ticket ?? run.journal.epic.id, work);
    const why = `${error.message}\n${error.hint} What was refused is not on the remote, but is kept as ${where}.`;
    return appendEnding(run, job, (ending) => contentRefused(ending, why), spent);
  }
}

async function appendEnding(
  run: Run,
  job: Dispatch,
  decide: (ending: Ending) => Change,
  spent: Event[],
): Promise<boolean> {
  const { journal, author, policy } = run;
  let current = false;
  await journal.append(author, (epic) => {
    current = isCurrent(epic, job);
    const change = current ? decide({ ...job, epic, policy }) : [];
    const { events, moves } = Array.isArray(change) ? { events: change, moves: [] } : change;
    const next = job.ticket === null ? undefined : run.startAfter?.(epic, job.ticket, [...spent, ...events]);
    const all = [...spent, ...events, ...(next ? [next] : [])];
    if (author.kind === "driver") return { events: all, moves };
    // A worker keeps its trouble to itself, and one that has lost the ticket goes on with its others.
    run.trouble ??= events.find(isTrouble);
    const own = all.filter((event) => !isTrouble(event));
    return admits(epic, author, own) ? { events: own, moves } : [];
  });
  if (spent.length > 0) run.unrecorded.delete(job.dispatch);
  return current;
}

/** `conclude`, and move the ticket's branch to the work in the same push. What a person pushed meanwhile is merged in. */
export async function concludeWithWork(
  run: Run,
  job: Dispatch & { ticket: string },
  work: Work | undefined,
  decide: (ending: Ending) => Event[],
  spent: Event[] = [],
): Promise<void> {
  if (!work) return void (await conclude(run, job, decide, spent));
  const { ticket } = job;
  const filtered = work.by === "agent" && (await filteredWork(run, ticket, work.base, work.head));
  if (filtered) return void (await conclude(run, job, (ending) => failed(ending, filtered), spent));
  const move = {
    branch: ticketBranch(run.journal.epic, ticket),
    from: ticketOf(run.journal.epic, ticket).head,
    to: work.head,
  };
  const commits: Event[] = [{ type: "committed", ticket, ...work }];
  for (;;) {
    try {
      const change = (ending: Ending): Change => ({ events: [...decide(ending), ...commits], moves: [move] });
      if (!(await conclude(run, job, change, spent))) await keepAside(run, ticket, work.head);
      return;
    } catch (error) {
      if (!(error instanceof BranchMovedError)) throw error;
      if (await isRewritten(run, move.from, error.tip)) {
        const where = await keepAside(run, ticket, work.head);
        const why = `A person rewrote ${move.branch}, so the step runs again. Its work so far is kept as ${where}.`;
        return void (await conclude(run, job, () => [ended(job, "stopped", why)], spent));
      }
      const joined = await joinPush(run, move.to, error.tip);
      if (!joined) continue;
      if (joined.head !== move.to) commits.push({ type: "committed", ticket, ...joined });
      Object.assign(move, { from: error.tip, to: joined.head });
    }
  }
}

/** Why an agent's commits must not be pushed, if they touch a path under a git filter. They are then kept aside. */
export async function filteredWork(run: Run, name: string, start: string, head: string): Promise<string | undefined> {
  const objection = await run.ports.filters.againstCommits(start, head);
  return (
    objection && `${objection}\nThat attempt's work stays on this machine, as ${await keepAside(run, name, head)}.`
  );
}
