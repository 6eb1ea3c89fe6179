import { type Clock, isoTime } from "../../clock.js";
import { formatDuration } from "../../duration.js";
import type { Auditability } from "../store.js";

export const EXPORT_EVERY_MS = 600_000;
const RETRY_AFTER_MS = 60_000;
/** Beyond the interval, how long an export may be under way before it counts as late. */
export const GRACE_MS = 5 * 60_000;

export interface EvidenceSchedule {
  auditability(): Auditability;
  /** Resolves after one last export. */
  stop(): Promise<void>;
}

export const NO_EVIDENCE: EvidenceSchedule = {
  auditability: () => ({ state: "off", why: "The service was started without --evidence." }),
  stop: async () => undefined,
};

/** Exports now and at each interval. `commit` says whether it worked; a failure only changes what is reported. */
export function scheduleEvidence(commit: () => Promise<boolean>, everyMs: number, clock: Clock): EvidenceSchedule {
  const stopping = new AbortController();
  const startedAt = clock.now();
  let completeUpTo: number | undefined;
  let failing = false;

  async function exportOnce(): Promise<void> {
    const began = clock.now();
    failing = !(await commit());
    if (!failing) completeUpTo = began;
  }

  async function repeat(): Promise<void> {
    await exportOnce();
    for (let isLast = false; !isLast; ) {
      await clock.sleep(failing ? Math.min(everyMs, RETRY_AFTER_MS) : everyMs, stopping.signal);
      isLast = stopping.signal.aborted;
      await exportOnce();
    }
  }
  const running = repeat();

  return {
    auditability() {
      const reach =
        completeUpTo === undefined
          ? "None has been committed since the service started."
          : `It is complete up to ${isoTime(completeUpTo)}.`;
      const lagMs = clock.now() - (completeUpTo ?? startedAt);
      if (failing)
        return { state: "degraded", why: `Evidence cannot be committed; the service's log says why. ${reach}` };
      if (lagMs > everyMs + GRACE_MS)
        return { state: "degraded", why: `Evidence is ${formatDuration(lagMs)} behind. ${reach}` };
      return { state: "ok", why: `Evidence is committed every ${formatDuration(everyMs)}. ${reach}` };
    },
    stop() {
      stopping.abort();
      return running;
    },
  };
}
