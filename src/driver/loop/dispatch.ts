import type { Event, EventOf } from "../../epic/model/events.js";
import { type Epic, type Ticket, ticketOf, unfinished } from "../../epic/model/state.js";
import { isForkStep } from "../../epic/model/steps.js";
import { crashed } from "../../epic/rules/outcomes.js";
import type { Action } from "../../epic/rules/select.js";
import type { TicketLeases } from "../leasing/ticket-leases.js";
import { pullTicketFiles } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import type { RunningSteps } from "./running-steps.js";

function owning(epic: Epic, claim: EventOf<"ticket-owned"> | undefined): Event[] {
  return claim && ticketOf(epic, claim.ticket).owner?.leaseId !== claim.leaseId ? [claim] : [];
}

/** Leases the ticket, records the step and starts it. Does nothing if newer entries make `choose` pick another step. */
export async function dispatch(
  run: Run,
  leases: TicketLeases,
  steps: RunningSteps,
  action: Action,
  choose: (epic: Epic) => Action | undefined,
): Promise<void> {
  // A step on a fork's offer needs no lease on the ticket: often the volunteer holds that.
  const leased = isForkStep(action.step) ? null : action.ticket;
  const claim = leased === null ? undefined : await leases.claim(leased);
  if (leased !== null && !claim) return;
  // Getting the lease may have taken a while, so check again whether a person has edited the ticket's file.
  if (action.ticket !== null && run.ports.ticketFiles?.isEdited(ticketOf(run.journal.epic, action.ticket)))
    await pullTicketFiles(run.ports, run.journal, run.recorder.author);
  const started = { ...action, dispatch: run.ports.id() };
  let outrun = false;
  const recorded = await run.recorder.append((epic): Event[] => {
    const now = choose(epic);
    const wanted = now?.ticket === action.ticket && now.step === action.step && !steps.unsettled;
    outrun = run.recorder.isOutrun(epic, owning(epic, claim));
    return wanted && !outrun ? [...owning(epic, claim), { type: "step-started", ...started }] : [];
  });
  if (recorded) steps.start(started);
  if (outrun && claim) await leases.forfeit(claim.ticket);
}

/** Ends the steps of other runs whose leases on their tickets are over. */
export async function reclaim(run: Run, leases: TicketLeases): Promise<void> {
  const { journal, policy } = run;
  const isOthers = ({ id, running }: Ticket): boolean =>
    !!running && running.run !== run.id && !leases.leased.has(id) && run.recorder.mayEnd(running);
  const others = unfinished(journal.epic).filter(isOthers);
  if (others.length > 1) await leases.lookUp(others.map(({ id }) => id));
  for (const ticket of others) {
    const { id, running } = ticket;
    if (!running || !isOthers(ticket)) continue;
    const claim = await leases.claim(id);
    await run.recorder.append((epic): Event[] => {
      if (
        !claim ||
        run.recorder.isOutrun(epic, owning(epic, claim)) ||
        ticketOf(epic, id).running?.dispatch !== running.dispatch
      )
        return [];
      return [...owning(epic, claim), ...crashed({ ...running, ticket: id, epic, policy })];
    });
  }
}
