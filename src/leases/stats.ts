import { isoTime } from "../clock.js";
import { EVENT_TYPES, type LeaseEvent } from "./rules/events.js";
import type { Contention, Store } from "./store.js";

export interface Stats extends Contention {
  /** The counts cover the time from here on. */
  since: string;
  shards: number;
  live: number;
  /** Leases that were granted or renewed in that time, have run out, and have no `expired` event yet. */
  stale: number;
  liveByAgent: { agent: string; leases: number }[];
  events: Record<LeaseEvent["event_type"], number>;
  retriesPerOperation: number;
  advice: { store: "keep" | "shards" | "service"; why: string };
}

/** With this many shards, what contention is left comes from hot units or the remote, and more will not help. */
const ENOUGH_SHARDS = 64;

export async function statsOf(store: Store, since: number): Promise<Stats> {
  const events = Object.fromEntries(EVENT_TYPES.map((type) => [type, 0])) as Stats["events"];
  const open = new Set<string | null>();
  const from = isoTime(since);
  for await (const page of store.history({ since })) {
    for (const { event_type, lease_id } of page.events.filter(({ occurred_at }) => occurred_at >= from)) {
      events[event_type]++;
      if (event_type === "acquired" || event_type === "renewed") open.add(lease_id);
      else open.delete(lease_id);
    }
  }
  const [{ settings }, { leases }, contention] = await Promise.all([
    store.submit({ op: "settings" }),
    store.submit({ op: "list" }),
    store.contention(since),
  ]);
  const byAgent = new Map<string, number>();
  for (const { agent, leaseId } of leases) {
    byAgent.set(agent, (byAgent.get(agent) ?? 0) + 1);
    open.delete(leaseId);
  }
  const retriesPerOperation = contention.retries / Math.max(1, contention.attempts);
  return {
    since: from,
    shards: settings.shards,
    live: leases.length,
    stale: open.size,
    liveByAgent: [...byAgent].map(([agent, count]) => ({ agent, leases: count })).sort((a, b) => b.leases - a.leases),
    events,
    ...contention,
    retriesPerOperation,
    advice: advise(retriesPerOperation, settings.shards),
  };
}

export function advise(retriesPerOperation: number, shards: number): Stats["advice"] {
  if (retriesPerOperation <= 1) return { store: "keep", why: "At most one retry per operation: this store will do." };
  if (shards >= ENOUGH_SHARDS) {
    return { store: "service", why: `Over one retry per operation on ${shards} shards: move to \`drover serve\`.` };
  }
  const more = Math.min(ENOUGH_SHARDS, Math.max(16, shards * 4));
  return { store: "shards", why: `Over one retry per operation: run \`drover lease config --shards ${more}\`.` };
}
