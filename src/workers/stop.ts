import { type Backoff, backoffMs } from "../backoff.js";
import { type Clock, systemClock } from "../clock.js";
import { DroverError } from "../errors.js";
import type { WorkerProcess } from "./contract.js";
import { familyOf } from "./family.js";
import { processes, thisBoot } from "./process-identity.js";
import type { LiveProcess } from "./process-table.js";

const GRACE_MS = 2000;
const GIVE_UP_MS = 30_000;
/** It has no rival to part ways with, so it needs no jitter. */
const BETWEEN_LOOKS: Backoff = { firstMs: 2, longestMs: 50, jitter: 0 };

/** Ends a worker and all that it started, from any process on its host. It throws if something cannot be ended. */
export function stopWorker(worker: WorkerProcess): Promise<void> {
  return stopFamily(worker, false, systemClock);
}

/** Asks with SIGTERM, then insists with SIGKILL. Only a worker's own parent can say that it has `justSeen` it. */
export async function stopFamily(worker: WorkerProcess, justSeen: boolean, clock: Clock): Promise<void> {
  if (worker.bootId !== thisBoot()) return;
  let waitedMs = 0;
  const asked = new Set<number>();
  let family: LiveProcess[] = [];
  for (let looks = 1; ; looks++) {
    const others = processes.list().filter(({ pid }) => pid !== process.pid);
    family = familyOf(worker, others, family, justSeen);
    if (family.length === 0) return;

    if (waitedMs > GIVE_UP_MS) throw survivors(family);
    for (const { pid } of family) {
      if (waitedMs > GRACE_MS) send(pid, "SIGKILL");
      else if (!asked.has(pid)) send(pid, "SIGTERM", "SIGCONT");
      asked.add(pid);
    }
    const pauseMs = backoffMs(BETWEEN_LOOKS, looks, Math.random);
    // Pauses are summed, not read off the clock: time for which Drover itself was suspended is no grace.
    waitedMs += pauseMs;
    await clock.sleep(pauseMs);
  }
}

function send(pid: number, ...signals: NodeJS.Signals[]): void {
  try {
    for (const signal of signals) process.kill(pid, signal);
  } catch {
    // It has just exited, or it runs as another user. The next listing tells which.
  }
}

function survivors(family: readonly LiveProcess[]): DroverError {
  return new DroverError(
    "failure",
    `A worker left processes that SIGKILL does not end: ${family.map(({ pid }) => pid).join(", ")}.`,
    "They may run as another user, or wait on a stuck disk. End them, then run this again.",
  );
}
