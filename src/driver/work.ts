import { isActive } from "../epic/rules/epic-state.js";
import { messageOf } from "../errors.js";
import type { Journal } from "../journal/journal.js";
import { activeEpics, whyInactive } from "./active-epic.js";
import { type Driven, together } from "./driven.js";
import { releasingOnce, Volunteer, type VolunteerOptions } from "./forks/volunteer.js";
import { TicketLeases } from "./leasing/ticket-leases.js";
import { type Exit, type LoopOptions, loop } from "./loop/loop.js";
import { exitFor, remoteWorkerRole } from "./loop/remote-worker-role.js";
import { RunningSteps } from "./loop/running-steps.js";
import { SharedLanes } from "./loop/shared-lanes.js";
import { reap } from "./reconcile/dead-runs.js";
import { retryingOutages } from "./retry-outages.js";
import { newRun, type Run, type Setting } from "./run/run.js";

export interface WorkOptions {
  epic?: string;
  /** Never wait, and stop after `seamBudget` changes of a ticket's state. */
  once?: boolean;
  /** Stops the agents, saves their work, and releases the tickets. */
  signal?: AbortSignal;
  /** For those who cannot push: the URL of their fork, where the work goes. */
  fork?: string;
  /** The fork's owner. With it, a volunteer builds nothing while the lease store's settings bar that owner. */
  owner?: string;
}

/** Delivers tickets up to their last review, beside a driver, for as long as the epics that it finds are active. */
export async function work(plain: Setting, options: WorkOptions = {}): Promise<Driven> {
  const signal = options.signal ?? new AbortController().signal;
  let letSleep: (() => void) | undefined;
  try {
    const ports = retryingOutages(plain.ports, () => (options.once ? 0 : plain.config.outageLimitMs), signal);
    const journals = await activeEpics(ports, options.epic, plain.policy.maxEpics);
    if (typeof journals === "string") return { exit: "no-op", reason: journals };
    letSleep = ports.host.keepAwake?.();
    const lanes = new SharedLanes(plain.policy);
    // A volunteer builds one ticket at a time.
    const served = options.fork ? journals.slice(0, 1) : journals;
    return together(await Promise.all(served.map((journal) => workOn(plain, journal, { ...options, signal }, lanes))));
  } catch (error) {
    return { exit: "error", reason: messageOf(error), error };
  } finally {
    letSleep?.();
  }
}

async function workOn(
  plain: Setting,
  journal: Journal,
  options: WorkOptions & LoopOptions,
  lanes: SharedLanes,
): Promise<Driven> {
  const { signal } = options;
  let retryForMs = plain.config.outageLimitMs;
  const ports = retryingOutages(plain.ports, () => retryForMs, signal);
  if (!options.once) journal.use(ports);
  try {
    const { fork, once, owner } = options;
    if (fork) ports.leases = releasingOnce(ports.leases, plain.ports);
    // A volunteer cannot write to the project's journal.
    if (fork) ports.ticketFiles = undefined;
    // A volunteer's pull request comes after the lane, and is not a step of it.
    const pullRequests = plain.policy.pullRequests && !fork;
    const run = newRun(
      { ...plain, ports, policy: { ...plain.policy, pullRequests, share: "delivery" } },
      journal,
      "worker",
    );
    if (fork) return { ...(await volunteer(run, fork, { once, signal, owner })), epic: journal.epic };
    journal.listeners.add((entry) => ports.report({ type: "entry", epic: journal.epic, entry }));
    const hurry = (): void => {
      retryForMs = 0;
    };
    return { ...(await runLoop(run, { once, signal }, lanes, hurry)), epic: journal.epic };
  } catch (error) {
    return { exit: "error", reason: messageOf(error), error };
  }
}

async function volunteer(run: Run, fork: string, options: VolunteerOptions): Promise<Exit> {
  try {
    await reap(run);
    return await new Volunteer(run, fork, options).work();
  } finally {
    await run.workspaces.close();
    run.journal.remember();
  }
}

/** Runs the loop once. However it ends, it tries to release every lease that it took. */
async function runLoop(run: Run, options: LoopOptions, lanes: SharedLanes, hurry: () => void): Promise<Exit> {
  const steps = new RunningSteps(run);
  const parts = { leases: new TicketLeases(run), steps, lanes: lanes.join(steps.wake) };
  options.signal.addEventListener("abort", parts.steps.wake);
  const stopListening = run.ports.host.onNudge?.(run.journal.epic.id, parts.steps.wake);
  try {
    await reap(run);
    const exit = await loop(run, parts, remoteWorkerRole(run, parts, options), options);
    await parts.leases.releaseAll();
    if (run.recorder.parkCause) return exitFor(run.recorder.parkCause);
    const [denial] = [...parts.leases.leased.values()].flatMap((holder) => holder.denial ?? []);
    const noTicket = denial ? `A ticket is free, but ${denial}.` : "No ticket is free to build now.";
    const idle = isActive(run.journal.epic) ? noTicket : whyInactive(run.journal);
    return exit ?? { exit: "parked", reason: idle };
  } catch (error) {
    hurry();
    await parts.steps.stopAll();
    await parts.leases.releaseAll().catch(() => undefined);
    throw error;
  } finally {
    stopListening?.();
    options.signal.removeEventListener("abort", parts.steps.wake);
    parts.lanes.leave();
    await parts.leases.stopAll();
    await run.workspaces.close();
    run.journal.remember();
  }
}
