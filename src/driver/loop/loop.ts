import type { Entry, ExitKind } from "../../epic/model/events.js";
import { type Epic, ticketOf } from "../../epic/model/state.js";
import { onward } from "../../epic/rules/chain-step.js";
import { type Action, pickAfterLosses, type Seat, selectBatch } from "../../epic/rules/select.js";
import type { TicketLeases } from "../leasing/ticket-leases.js";
import type { Run } from "../run/run.js";
import { dispatch } from "./dispatch.js";
import type { RunningSteps } from "./running-steps.js";
import type { LaneShare } from "./shared-lanes.js";

/** While other runs have a share of the work, the journal is looked at this often. */
const GLANCE_MS = 5000;

export interface Exit {
  exit: ExitKind;
  reason: string;
}

export interface LoopParts {
  leases: TicketLeases;
  steps: RunningSteps;
  lanes: LaneShare;
}

export interface LoopOptions {
  /** Never wait for others, and stop after `seamBudget` changes of a ticket's state. */
  once?: boolean;
  signal: AbortSignal;
}

/** What differs between a driver and a remote worker, which run the same loop. */
export interface LoopRole {
  /** Takes in what others did. False if nothing may be dispatched yet. */
  rescan(): Promise<boolean>;
  /** After each round of dispatches. */
  tidy?(): Promise<void>;
  /** Whether other runs may yet give this one something to do. */
  expectsOthers(): boolean;
  /** Whether there is nothing that it could start, whatever others write. */
  isFull?(): boolean;
  /** How long it waits between two looks at the journal, if that is longer than `GLANCE_MS`. */
  glanceMs?(): number;
}

/**
 * Takes in changes, and chooses and starts steps, until there is a reason to exit. Undefined means that no action is
 * left.
 */
export async function loop(
  run: Run,
  parts: LoopParts,
  role: LoopRole,
  options: LoopOptions,
): Promise<Exit | undefined> {
  const { ports, config, policy, journal, queue } = run;
  const { leases, steps, lanes } = parts;
  const seat = (): Seat => ({
    run: run.id,
    host: ports.host.name,
    leased: leases.leased,
    reviewsAhead: queue.reviewing.size,
    picked,
  });
  const chooseBatch = (epic: Epic): Action[] => (run.recorder.parkCause ? [] : selectBatch(epic, policy, seat()));
  const choose = (epic: Epic): Action | undefined => chooseBatch(epic)[0];
  let picked: string | undefined;
  let stateChanges = 0;
  journal.listeners.add((entry) => {
    if (changesTicketState(run, entry)) stateChanges++;
  });

  function handOff(): Exit | undefined {
    if (options.once && stateChanges >= config.seamBudget)
      return {
        exit: "refresh-park",
        reason: `It has made the ${config.seamBudget} changes of a ticket's state that seamBudget allows. Run it again to go on.`,
      };
    const bloated = ports.host.memoryBytes() > config.maxMemoryBytes;
    return bloated ? { exit: "bloat-handoff", reason: "The process passed maxMemory." } : undefined;
  }

  // One push can end a step and start the next, since it fails if others have appended. That does not notice edits in a
  // hosted tracker, so with one, steps are not chained.
  run.recorder.chainSteps((epic, ticket, events) => {
    if (options.once || ports.board || options.signal.aborted || handOff() || !leases.holds(ticket)) return undefined;
    if (ports.ticketFiles?.isEdited(ticketOf(epic, ticket))) return undefined;
    const action = onward(epic, policy, ticket, events, choose);
    return action && lanes.covers(action) ? { type: "step-started", ...action, dispatch: ports.id() } : undefined;
  });

  /** Another epic has the lane that the next step needs. */
  let awaitsLane = false;
  queue.pace = {
    isEnding: () => handOff() !== undefined,
    isStarting() {
      const hasStep = !awaitsLane && !handOff() && choose(journal.epic) !== undefined;
      if (hasStep) steps.nudge();
      return hasStep;
    },
  };

  let heard = -1;
  while (!options.signal.aborted) {
    leases.leased.clear();
    lanes.keepOnly(steps.dispatches);
    let batch = (await role.rescan()) ? chooseBatch(journal.epic) : [];
    let [action] = batch;
    awaitsLane = false;
    let losses = 0;
    while (action && !handOff() && !steps.unsettled && !options.signal.aborted) {
      awaitsLane = !lanes.take(action);
      if (awaitsLane) break;
      await dispatch(run, leases, steps, batch, chooseBatch);
      lanes.keepOnly(steps.dispatches);
      losses = action.ticket !== null && leases.leased.get(action.ticket)?.isRun ? losses + 1 : 0;
      picked = pickAfterLosses(journal.epic, policy, seat(), losses, ports.random);
      batch = chooseBatch(journal.epic);
      [action] = batch;
    }
    if (!action || handOff()) lanes.stopWaiting();
    const decidedAt = journal.epic.seq;
    queue.wake();

    await leases.closeOut((ticket) => steps.has(ticket));
    await role.tidy?.();

    if (steps.size === 0 && !steps.unsettled && !awaitsLane) {
      if (action && handOff()) return handOff();
      // The loop's own appends may have read new entries from others, so it chooses again.
      if (action || journal.epic.seq !== decidedAt) continue;
      if (options.once || !role.expectsOthers()) return undefined;
    }
    // Another run releases its ticket just after its last entry, and no entry says so. So look again soon.
    const handover = heard !== journal.heard && leases.leased.size > 0 && !role.isFull?.();
    heard = journal.heard;
    if (!role.expectsOthers()) await steps.wait(ports.clock, config.pollEveryMs);
    else await watch(run, steps, role, handover ? Math.min(glanceMs(role), config.pollEveryMs) : config.pollEveryMs);
  }
  await steps.stopAll();
  steps.check();
  return { exit: "parked", reason: "A signal asked it to stop." };
}

function glanceMs(role: LoopRole): number {
  return Math.max(GLANCE_MS, role.glanceMs?.() ?? 0);
}

/** Waits like `RunningSteps.wait`, but no longer than until another process has appended what it could act on. */
async function watch({ journal, ports }: Run, steps: RunningSteps, role: LoopRole, ms: number): Promise<void> {
  const { heard } = journal;
  for (let leftMs = ms; ; ) {
    const waitMs = Math.min(leftMs, glanceMs(role));
    leftMs -= waitMs;
    if ((await steps.wait(ports.clock, waitMs)) || leftMs <= 0) return;
    // A run that is full looks too, since an entry may stop one of its steps.
    await journal.glance();
    if (journal.heard !== heard && !role.isFull?.()) return;
  }
}

function changesTicketState({ journal: { epic }, id }: Run, { by, events }: Entry): boolean {
  const ours = "run" in by && by.run === id;
  return (
    ours &&
    epic.lastProgress?.seq === epic.seq &&
    events.some(
      (event) => event.type === "moved" || event.type === "fork-moved" || (event.type === "merged" && !event.found),
    )
  );
}
