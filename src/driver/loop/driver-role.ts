import type { Event } from "../../epic/model/events.js";
import { isActive } from "../../epic/rules/epic-state.js";
import { reviewMode } from "../../epic/rules/mode.js";
import { awaitsWorkers } from "../../epic/rules/select.js";
import { whyNoWork } from "../../epic/views/idleness.js";
import { BranchMovedError } from "../../journal/errors.js";
import { Intake } from "../forks/intake.js";
import type { DriverLease } from "../leasing/driver-lease.js";
import { escalate, escalationsOf, mirror } from "../reconcile/announce.js";
import { audit, hasStrayed } from "../reconcile/epic-branch.js";
import { auditOffered } from "../reconcile/offered-branch.js";
import { pushesTo, takePush } from "../reconcile/ticket-branches.js";
import { observe } from "../reconcile/tracker-and-forge.js";
import type { Run } from "../run/run.js";
import { WaitNotes } from "../run/wait-notes.js";
import { reclaim } from "./dispatch.js";
import type { LoopParts, LoopRole } from "./loop.js";

export interface DriverParts extends LoopParts {
  driverLease: DriverLease;
}

/** `pulse` refreshes the heartbeat if it is due. */
export function driverRole(
  run: Run,
  { driverLease, leases, steps }: DriverParts,
  pulse: () => Promise<void>,
): LoopRole {
  const { ports, policy, journal, recorder } = run;
  const tried = new Set<string>();
  const intake = ports.forks && new Intake(run, journal, ports.forks);
  const notes = new WaitNotes(run);
  let modeIsDue = true;
  journal.listeners.add((entry) => {
    modeIsDue ||= entry.events.some(endsLane);
    if (entry.events.some(({ type }) => type === "merged" || type === "fork-refused")) intake?.lookAgain();
  });

  return {
    async rescan() {
      await driverLease.keep();
      driverLease.lost?.addEventListener("abort", steps.wake);
      await takeInChanges(run);
      await intake?.take(recorder.author);
      await reclaim(run, leases);
      if (modeIsDue) await recorder.append((epic) => reviewMode(epic, policy));
      modeIsDue = false;
      return true;
    },
    async tidy() {
      const news = escalationsOf(journal.epic, policy).filter(({ key }) => !tried.has(key));
      for (const { key } of news) tried.add(key);
      await escalate(ports, journal, recorder.author, news);
      await mirror(ports, journal.epic);
      await pulse();
      if (policy.share === "rest" && steps.size === 0 && !policy.flags?.once)
        notes.say(whyNoWork(journal.epic, policy));
    },
    expectsOthers: () =>
      isActive(journal.epic) &&
      ([...leases.leased.values()].some(({ isRun }) => isRun) || awaitsWorkers(journal.epic, policy)),
  };
}

/** One listing of the remote says whether anything changed that Drover did not write. */
async function takeInChanges(run: Run): Promise<void> {
  const tips = await run.journal.refresh();
  const pushes = pushesTo(run.journal.epic, tips);
  try {
    await audit(run, tips);
    // People's pushes to tickets wait while the epic branch is rewritten: they need its head, which may be gone.
    for (const push of hasStrayed(run.journal.epic, tips) ? [] : pushes) await takePush(run, push);
  } catch (error) {
    if (error instanceof BranchMovedError) return takeInChanges(run);
    throw error;
  }
  await auditOffered(run, tips);
  await observe(run, run.journal, run.recorder.author, tips);
}

function endsLane(event: Event): boolean {
  return event.type === "merged" || event.type === "sent-back" || (event.type === "moved" && event.to === "implement");
}
