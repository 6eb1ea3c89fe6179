import type { Event, EventOf } from "../../epic/model/events.js";
import { type Epic, type Ticket, ticketOf, unfinished } from "../../epic/model/state.js";
import { isForkStep } from "../../epic/model/steps.js";
import { crashed, type Dispatch } from "../../epic/rules/outcomes.js";
import type { Action } from "../../epic/rules/select.js";
import type { TicketLeases } from "../leasing/ticket-leases.js";
import { pullTicketFiles } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import type { RunningSteps } from "./running-steps.js";

type Claim = EventOf<"ticket-owned">;

function owning(epic: Epic, claim: Claim | undefined): Event[] {
  return claim && ticketOf(epic, claim.ticket).owner?.leaseId !== claim.leaseId ? [claim] : [];
}

/** Leases the tickets, records their steps in one entry and starts them. It drops any that newer entries rule out. */
export async function dispatch(
  run: Run,
  leases: TicketLeases,
  steps: RunningSteps,
  batch: Action[],
  choose: (epic: Epic) => Action[],
): Promise<void> {
  const { ports, journal, recorder } = run;
  // A step on a fork's offer needs no lease on the ticket: often the volunteer holds that.
  const leaseOf = ({ ticket, step }: Action): string[] => (ticket === null || isForkStep(step) ? [] : [ticket]);
  const claims = await leases.exchange(batch.flatMap(leaseOf), (ticket) => steps.has(ticket));
  const claimOf = ({ ticket }: Action): Claim | undefined => claims.find((claim) => claim.ticket === ticket);
  const leased = batch.filter((action) => leaseOf(action).length === 0 || claimOf(action));
  if (leased.length === 0) return;
  // Getting the leases may have taken a while, so check again whether a person has edited a ticket's file.
  if (leased.some(({ ticket }) => ticket !== null && ports.ticketFiles?.isEdited(ticketOf(journal.epic, ticket))))
    await pullTicketFiles(ports, journal, recorder.author);
  const planned = leased.map((action) => ({ ...action, dispatch: ports.id() }));
  let outrun: Claim[] = [];
  let started: Dispatch[] = [];
  const recorded = await recorder.append((epic): Event[] => {
    outrun = claims.filter((claim) => recorder.isOutrun(epic, owning(epic, claim)));
    started = (steps.unsettled ? [] : choose(epic))
      .flatMap((now) => planned.filter(({ ticket, step }) => ticket === now.ticket && step === now.step))
      .filter((one) => !outrun.some((claim) => claim === claimOf(one)));
    return started.flatMap((one): Event[] => [...owning(epic, claimOf(one)), { type: "step-started", ...one }]);
  });
  if (recorded) for (const one of started) steps.start(one);
  for (const { ticket } of outrun) await leases.forfeit(ticket);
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
