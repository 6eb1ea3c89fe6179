import { stepsOf } from "../epic/model/steps.js";
import { isActive } from "../epic/rules/epic-state.js";
import { messageOf } from "../errors.js";
import { activeEpic, whyInactive } from "./active-epic.js";
import type { Driven } from "./drive.js";
import { releasingOnce, Volunteer } from "./forks/volunteer.js";
import { TicketLeases } from "./leasing/ticket-leases.js";
import { type Exit, type LoopOptions, loop } from "./loop/loop.js";
import { exitFor, workerDuty } from "./loop/remote-worker-role.js";
import { Flights } from "./loop/running-steps.js";
import { reap } from "./reconcile/dead-runs.js";
import { withPatience } from "./retry-outages.js";
import { newRun, type Run, type Setting } from "./run/run.js";

export interface WorkOptions {
  epic?: string;
  /** Never wait, and keep to the seam budget. */
  once?: boolean;
  /** Stops the agents, saves their work, and releases the tickets. */
  signal?: AbortSignal;
  /** For those who cannot push: the URL of their fork, where the work goes. */
  fork?: string;
}

/** Delivers tickets up to their last review, beside a driver, for as long as the epic is active. */
export async function work(plain: Setting, options: WorkOptions = {}): Promise<Driven> {
  const signal = options.signal ?? new AbortController().signal;
  let patienceMs = plain.config.outageLimitMs;
  const ports = withPatience(plain.ports, () => patienceMs, signal);
  let letSleep: (() => void) | undefined;
  try {
    const journal = await activeEpic(options.once ? withPatience(plain.ports, () => 0, signal) : ports, options.epic);
    if (typeof journal === "string") return { exit: "no-op", reason: journal };
    letSleep = ports.host.keepAwake?.();
    const { fork, once } = options;
    if (fork) ports.leases = releasingOnce(ports.leases, plain.ports);
    // A volunteer cannot write to the project's journal.
    if (fork) ports.ticketFiles = undefined;
    // A volunteer's pull request comes after the lane, and is not a step of it.
    const steps = fork ? stepsOf(plain.config.process, false) : plain.policy.steps;
    const run = newRun({ ...plain, ports, policy: { ...plain.policy, steps, share: "delivery" } }, journal, "worker");
    if (fork) return { ...(await volunteer(run, fork, { once, signal })), epic: journal.epic };
    journal.listeners.add((entry) => ports.report({ type: "entry", epic: journal.epic, entry }));
    const hurry = (): void => {
      patienceMs = 0;
    };
    return { ...(await shift(run, { once, signal }, hurry)), epic: journal.epic };
  } catch (error) {
    return { exit: "error", reason: messageOf(error), error };
  } finally {
    letSleep?.();
  }
}

async function volunteer(run: Run, fork: string, options: LoopOptions): Promise<Exit> {
  try {
    await reap(run);
    return await new Volunteer(run, fork, options).work();
  } finally {
    await run.manifest.close();
    run.journal.remember();
  }
}

/** One run, which leaves no lease behind that it can release. */
async function shift(run: Run, options: LoopOptions, hurry: () => void): Promise<Exit> {
  const crew = { leases: new TicketLeases(run), flights: new Flights(run) };
  options.signal.addEventListener("abort", crew.flights.wake);
  try {
    await reap(run);
    const exit = await loop(run, crew, workerDuty(run, crew, options), options);
    await crew.leases.releaseAll();
    if (run.recorder.parkCause) return exitFor(run.recorder.parkCause);
    const idle = isActive(run.journal.epic) ? "No ticket is free to build now." : whyInactive(run.journal);
    return exit ?? { exit: "parked", reason: idle };
  } catch (error) {
    hurry();
    await crew.flights.stopAll();
    await crew.leases.releaseAll().catch(() => undefined);
    throw error;
  } finally {
    options.signal.removeEventListener("abort", crew.flights.wake);
    await crew.leases.stopAll();
    await run.manifest.close();
    run.journal.remember();
  }
}
