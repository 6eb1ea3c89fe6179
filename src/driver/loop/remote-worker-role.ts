import { headOf, unfinished } from "../../epic/model/state.js";
import { isActive } from "../../epic/rules/epic-state.js";
import { deliveries } from "../../epic/rules/select.js";
import type { ParkCause } from "../../epic/rules/step-owner.js";
import { whyNoTicket } from "../../epic/views/idleness.js";
import { DroverError } from "../../errors.js";
import type { Run } from "../run/run.js";
import { WaitNotes } from "../run/wait-notes.js";
import { reclaim } from "./dispatch.js";
import type { Exit, LoopOptions, LoopParts, LoopRole } from "./loop.js";

/** However many remote workers there are, together they look at the journal about this often. */
const GLANCE_MS_EACH = 600;

/** A remote worker's preflight, which is not recorded in the journal. False if it was stopped, or the run must park. */
export async function proveGreen(run: Run, signal: AbortSignal): Promise<boolean> {
  const { ports, journal, manifest } = run;
  const stepRun = { ticket: null, step: "preflight" as const, dispatch: ports.id(), signal };
  ports.report({ type: "note", text: `Checking that ${journal.epic.id} passes verify on this machine.` });
  await run.commits.fetchNamed();
  manifest.setClaim(null);
  const outcome = await run.workspaces.verify(stepRun, headOf(journal.epic));
  manifest.setWorker(stepRun.dispatch, null);
  await run.workspaces.remove({ ticket: null });
  if (outcome.kind === "passed" || outcome.kind === "stopped") return outcome.kind === "passed";
  const error =
    outcome.kind === "failed" ? `${outcome.command} fails on the epic branch:\n${outcome.output}` : outcome.error;
  await run.recorder.park({ type: "environment-failed", error });
  return false;
}

/** A usage limit passes by itself, so the run parks. Anything that needs a person is thrown as an error. */
export function exitFor(parkCause: ParkCause): Exit {
  if (parkCause.type === "environment-failed") {
    const hint = "The epic goes on without this machine. Mend it, then run the command again.";
    throw new DroverError("failure", `This machine cannot work: ${parkCause.error}`, hint);
  }
  const until = parkCause.retryAt ? ` until ${parkCause.retryAt}` : "";
  return { exit: "parked", reason: `This machine's ${parkCause.tier} model is unavailable${until}: ${parkCause.why}` };
}

export function remoteWorkerRole(run: Run, { leases, steps }: LoopParts, { once, signal }: LoopOptions): LoopRole {
  const { journal, policy } = run;
  const notes = new WaitNotes(run);
  const goesOn = (): boolean => !run.recorder.parkCause && isActive(journal.epic);
  let green = false;
  const hasWork = (): boolean =>
    deliveries(journal.epic, policy).length > 0 || unfinished(journal.epic).some(({ running }) => running?.remote);

  return {
    async rescan() {
      await journal.refresh();
      // Until a driver has cut the epic branch there is nothing to build on, and perhaps no lease store.
      if (run.recorder.parkCause || journal.epic.head === null || !isActive(journal.epic)) return false;
      if (!green && once && !hasWork()) return false;
      // In a crowd, the listing saves races for tickets that are just being taken. It shares the check's round trip.
      const wanted = journal.crowd.size > 1 ? unfinished(journal.epic).map(({ id }) => id) : [];
      await Promise.all([checkStore(run), leases.lookUp(wanted)]);
      if (green) await reclaim(run, leases);
      if (green && deliveries(journal.epic, policy).length === 0) return false;
      // A rewrite of the epic branch can put its head out of reach, until a person and the driver have settled it.
      if (!(await hasHead(run))) return false;
      if (green) return true;
      green = await proveGreen(run, signal);
      await journal.refresh();
      if (green) await reclaim(run, leases);
      return green;
    },
    async tidy() {
      if (once || signal.aborted || steps.size > 0 || steps.unsettled || !goesOn()) return notes.say(undefined);
      const barred = new Map([...leases.leased].map(([id, { agent, denial }]) => [id, denial ?? `leased by ${agent}`]));
      notes.say(whyNoTicket(journal.epic, policy, { hasDriver: await notes.hasDriver(), barred }));
    },
    expectsOthers: goesOn,
    isFull: () => steps.size >= policy.lanes,
    glanceMs: () => journal.crowd.size * GLANCE_MS_EACH,
  };
}

async function hasHead({ ports, journal, commits }: Run): Promise<boolean> {
  if (await ports.history.has(headOf(journal.epic))) return true;
  await commits.fetchNamed();
  return ports.history.has(headOf(journal.epic));
}

/** A remote worker must use the driver's lease store, or the two could work on the same ticket. */
async function checkStore({ ports, journal }: Run): Promise<void> {
  if ((await ports.leases.storeId()) === journal.epic.owner?.storeId) return;
  throw new DroverError(
    "usage",
    `This remote worker's lease store is not the one that the driver of ${journal.epic.id} uses.`,
    'Give "leases" in drover.yaml the same address on both machines. A SQLite file serves only one machine.',
  );
}
