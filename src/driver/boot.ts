import type { Event } from "../epic/model/events.js";
import { subjectOf, ticketOf, unfinished } from "../epic/model/state.js";
import { UNPRICED_HINT, whyUnpriced } from "../epic/rules/budget.js";
import { epicState, isActive, stateText } from "../epic/rules/epic-state.js";
import { leadingOffer } from "../epic/rules/offers.js";
import { crashed } from "../epic/rules/outcomes.js";
import { briefOf } from "../epic/views/handoff-note.js";
import { waitingOn } from "../epic/views/waits.js";
import { DroverError, messageOf } from "../errors.js";
import { FencedError, RewrittenError } from "../journal/errors.js";
import { PLAIN } from "../plain-names.js";
import { endSpentLeases } from "./forks/spent-leases.js";
import { DriverLease } from "./leasing/driver-lease.js";
import { TicketLeases } from "./leasing/ticket-leases.js";
import { type DriverParts, driverRole } from "./loop/driver-role.js";
import { type Exit, type LoopOptions, type LoopParts, loop } from "./loop/loop.js";
import { RunningSteps } from "./loop/running-steps.js";
import type { SharedLanes } from "./loop/shared-lanes.js";
import { escalate, escalationsOf, mirror } from "./reconcile/announce.js";
import { reap } from "./reconcile/dead-runs.js";
import { audit } from "./reconcile/epic-branch.js";
import { auditOffered } from "./reconcile/offered-branch.js";
import { salvageUnlistedRuns } from "./reconcile/unlisted-runs.js";
import type { Run } from "./run/run.js";

const NOT_TAKEN = {
  outrun: "Another driver was first.",
  crowded: "As many epics are being driven as maxEpics allows.",
};

interface BootOptions extends LoopOptions {
  lanes: SharedLanes;
  /** Why `chooseEpics` found something to do. */
  reason: string;
  /** The events to record if the model that parked the epic answers again. */
  restored: Event[];
  takeOver?: boolean;
  /** Refreshes the heartbeat if it is due. */
  pulse(): Promise<void>;
  /** Turns off retries, so that shutting down does not hang on an unreachable remote. */
  hurry(): void;
}

/** One run, from the taking of the lease to its release. */
export async function boot(run: Run, options: BootOptions): Promise<Exit> {
  const steps = new RunningSteps(run);
  const lanes = options.lanes.join(steps.wake);
  const parts = { driverLease: new DriverLease(run), leases: new TicketLeases(run), steps, lanes };
  options.signal.addEventListener("abort", parts.steps.wake);
  const stopListening = run.ports.host.onNudge?.(run.journal.epic.id, parts.steps.wake);
  let letSleep: (() => void) | undefined;
  try {
    const taken = await parts.driverLease.take(options.reason, options.takeOver);
    if (taken !== "taken") return { exit: "no-op", reason: NOT_TAKEN[taken] };
    letSleep = run.ports.host.keepAwake?.();
    const stopped = (await reapOrPark(run)) ? await goOn(run, parts, options) : undefined;
    const exit = stopped ?? { exit: "parked", reason: whyParked(run, parts) };
    await leave(run, parts, exit);
    return exit;
  } catch (error) {
    options.hurry();
    await parts.steps.stopAll();
    if (error instanceof FencedError) return { exit: "taken-over", reason: error.message };
    const full = run.ports.host.asDiskFull(error);
    if (full && run.journal.epic.owner?.run === run.id) await park(run, full).catch(() => undefined);
    const cause = full ?? error;
    await leave(run, parts, { exit: full ? "parked" : "error", reason: messageOf(cause) }).catch(() => undefined);
    throw cause;
  } finally {
    letSleep?.();
    lanes.leave();
    stopListening?.();
    options.signal.removeEventListener("abort", parts.steps.wake);
    await Promise.all([parts.leases.stopAll(), parts.driverLease.stop()]);
  }
}

/** Work that still cannot be saved, for a locked signing key or a branch that the remote rejects, keeps the epic parked. */
async function reapOrPark(run: Run): Promise<boolean> {
  try {
    await reap(run);
    await salvageUnlistedRuns(run);
    return true;
  } catch (error) {
    if (!(error instanceof DroverError) || error.code !== "failure" || error instanceof RewrittenError) throw error;
    await park(run, error);
    return false;
  }
}

async function park({ ports, journal, recorder, policy }: Run, { message, hint }: DroverError): Promise<void> {
  await recorder.append(() => [{ type: "environment-failed", error: `${message}\n${hint}` }]);
  await escalate(ports, journal, recorder.author, escalationsOf(journal.epic, policy));
}

async function goOn(run: Run, parts: DriverParts, options: BootOptions): Promise<Exit | undefined> {
  const { journal, recorder } = run;
  await endOrphans(run);
  await recorder.append((epic) => (epic.capacity ? options.restored : []));
  if (!journal.epic.merged) await audit(run, await journal.refresh(), options.takeOver);
  if (options.takeOver) await auditOffered(run, await journal.refresh(), true);
  const exit = await loop(run, parts, driverRole(run, parts, options.pulse), options);
  const unpriced = isActive(journal.epic) && whyUnpriced(journal.epic, run.policy);
  if (!exit && unpriced) throw new DroverError("usage", unpriced, UNPRICED_HINT);
  return exit;
}

/** Ends the steps that earlier drivers left open. Those of remote workers last as long as their leases. */
function endOrphans({ recorder, policy }: Run): Promise<boolean> {
  return recorder.append((epic) =>
    [null, ...unfinished(epic).map(({ id }) => id)].flatMap((ticket) => {
      const offer = ticket === null ? undefined : leadingOffer(ticketOf(epic, ticket));
      return [subjectOf(epic, ticket).running, offer?.running].flatMap((running) =>
        running && !running.remote ? crashed({ ...running, ticket, epic, policy }) : [],
      );
    }),
  );
}

function whyParked({ journal: { epic }, policy }: Run, { leases }: LoopParts): string {
  if (epicState(epic) !== "active") return `${epic.id} is ${stateText(epic)}.`;
  const kinds = new Set(waitingOn(epic, policy, leases.leased).map(({ kind }) => PLAIN.wait[kind]));
  if (kinds.size > 0) return `${epic.id} is waiting: ${[...kinds].join(", ")}.`;
  return policy.matureOnly ? "No spec or plan is left to write." : "Other runs have the remaining work.";
}

async function leave(run: Run, { driverLease, leases }: DriverParts, exit: Exit): Promise<void> {
  const { journal, recorder, policy, ports } = run;
  const end = (): Promise<boolean> =>
    recorder.append((epic) => [
      { type: "run-ended", ...exit, brief: briefOf(epic, policy, exit.reason, leases.leased) },
    ]);
  if (journal.epic.owner?.run === run.id) {
    await end()
      .catch(end)
      .catch((error: unknown) => {
        if (error instanceof FencedError) throw error;
        ports.report({ type: "note", text: `The handoff note was not written: ${messageOf(error)}` });
      });
    await mirror(ports, journal.epic);
    await endSpentLeases(run, journal.epic, "parked");
  }
  await leases.releaseAll();
  await driverLease.release(exit.exit);
}
