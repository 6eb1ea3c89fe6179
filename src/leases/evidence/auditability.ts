import { isoTime } from "../../clock.js";
import { formatDuration } from "../../duration.js";
import { messageOf } from "../../errors.js";
import type { LeaseEvent } from "../rules/events.js";
import type { Auditability } from "../store.js";
import { type EventSource, parseManifest } from "./pack.js";
import { EXPORT_EVERY_MS, GRACE_MS } from "./schedule.js";

/** A store in git has its history in its own commits. These have it only in their database. */
export function isOutsideGit(address: string): boolean {
  return /^(sqlite:|postgres(ql)?:\/\/|https?:\/\/)/.test(address);
}

interface Export {
  /** Whether drover.yaml turns it on. */
  isOn: boolean;
  /** What a service says of its own export. */
  served: Auditability | undefined;
  /** The store's newest manifest on the evidence branch. */
  lastManifest(): Promise<string | undefined>;
}

/** Whether a store's decisions reach the repository. It writes nothing. */
export async function auditabilityOf(source: EventSource, of: Export, nowMs: number): Promise<Auditability> {
  const { isOn, served } = of;
  // A service that exports knows best. One that does not may leave it to the driver.
  if (served && (served.state !== "off" || !isOn)) return served;
  let cursor: string | undefined;
  try {
    const last = await of.lastManifest();
    if (last === undefined && !isOn) return { state: "off", why: "No evidence of this store has been committed." };
    cursor = last === undefined ? undefined : (parseManifest(last, "The last pack's manifest").cursor ?? undefined);
  } catch (error) {
    const why = messageOf(error);
    return isOn ? { state: "degraded", why } : { state: "off", why: `drover.yaml does not set "evidence". ${why}` };
  }

  const waiting = await firstEventAfter(source, cursor);
  if (!waiting) return { state: "ok", why: "Every event is on the evidence branch." };
  const sinceMs = Date.parse(waiting.occurred_at);
  const reach = `The events from ${isoTime(sinceMs)} on are not yet committed.`;
  if (nowMs - sinceMs <= EXPORT_EVERY_MS + GRACE_MS) return { state: "ok", why: reach };
  return { state: "degraded", why: `Evidence is ${formatDuration(nowMs - sinceMs)} behind. ${reach}` };
}

/** What a person can do about it. */
export function remedyFor({ state }: Auditability): string | undefined {
  if (state === "off") return 'Set "evidence: git" in drover.yaml, or run: drover serve --evidence git';
  return state === "degraded" ? "Run: drover lease export --commit" : undefined;
}

async function firstEventAfter(source: EventSource, after: string | undefined): Promise<LeaseEvent | undefined> {
  for await (const { events } of source.history({ after })) if (events[0]) return events[0];
  return undefined;
}
