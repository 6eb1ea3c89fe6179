import type { Event, Work } from "../../epic/model/events.js";
import { ticketBranch } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import { type Dispatch, type Ending, ended, failed } from "../../epic/rules/outcomes.js";
import { BranchMovedError } from "../../journal/errors.js";
import type { Change } from "../../journal/journal.js";
import { isRewritten, joinPush } from "../reconcile/ticket-branches.js";
import type { Run } from "../run/run.js";
import { endScreened, type Screened, screen, withoutSecrets } from "./guards.js";

type Pushing = Pick<Run, "ports" | "config" | "journal" | "recorder" | "commits">;

/** Ends the step, and moves the ticket's branch to the work in the same push. An agent's work passes the guards first. */
export async function endWithWork(
  run: Pushing,
  stepRun: Dispatch & { ticket: string },
  work: Work | undefined,
  decide: (ending: Ending) => Event[],
): Promise<void> {
  if (!work) return void (await run.recorder.end(stepRun, decide));
  const { ticket } = stepRun;
  if (work.by !== "agent") return push(run, stepRun, work, decide);
  const filtered = await filteredWork(run, ticket, work.base, work.head);
  if (filtered) return void (await run.recorder.end(stepRun, (ending) => failed(ending, filtered)));
  await endScreenedWork(run, stepRun, await screen(run, ticket, work), decide);
}

/** `endWithWork`, for work that the guards have already screened. Only what the branch lacks is pushed. */
export async function endScreenedWork(
  run: Pushing,
  stepRun: Dispatch & { ticket: string },
  screened: Screened,
  decide: (ending: Ending) => Event[],
): Promise<void> {
  const { work } = screened;
  // The steps after `implement` need a branch.
  const isBranchless = !work && ticketOf(run.journal.epic, stepRun.ticket).head === null;
  const end = (ending: Ending): Event[] =>
    endScreened(
      ending,
      screened,
      decide(ending).filter(({ type }) => !isBranchless || type !== "moved"),
    );
  if (work && work.head !== ticketOf(run.journal.epic, stepRun.ticket).head) await push(run, stepRun, work, end);
  else await run.recorder.end(stepRun, end);
}

/** What a person pushed meanwhile is merged in. */
async function push(
  run: Pushing,
  stepRun: Dispatch & { ticket: string },
  work: Work,
  decide: (ending: Ending) => Event[],
): Promise<void> {
  const { ticket } = stepRun;
  const move = {
    branch: ticketBranch(run.journal.epic, ticket),
    from: ticketOf(run.journal.epic, ticket).head,
    to: work.head,
  };
  const commits: Event[] = [{ type: "committed", ticket, ...work }];
  for (;;) {
    try {
      const change = (ending: Ending): Change => ({ events: [...decide(ending), ...commits], moves: [move] });
      if (!(await run.recorder.end(stepRun, change))) await run.commits.keepAside(ticket, work.head);
      return;
    } catch (error) {
      if (!(error instanceof BranchMovedError)) throw error;
      if (await isRewritten(run, move.from, error.tip)) {
        const where = await run.commits.keepAside(ticket, work.head);
        const why = `A person rewrote ${move.branch}, so the step runs again. Its work so far is kept as ${where}.`;
        return void (await run.recorder.end(stepRun, () => [ended(stepRun, "stopped", why)]));
      }
      const joined = await joinPush(run, move.to, error.tip);
      if (!joined) continue;
      if (joined.head !== move.to) commits.push({ type: "committed", ticket, ...joined });
      Object.assign(move, { from: error.tip, to: joined.head });
    }
  }
}

/** Why an agent's commits must not be pushed, if they touch a path under a git filter. They are then kept aside. */
export async function filteredWork(
  run: Pick<Run, "ports" | "commits">,
  name: string,
  start: string,
  head: string,
): Promise<string | undefined> {
  const objection = await run.ports.filters.againstCommits(start, head);
  return (
    objection &&
    `${await withoutSecrets(run, start, objection)}\nThat attempt's work stays on this machine, as ${await run.commits.keepAside(name, head)}.`
  );
}
