import { type Held, type HeldLease, holdLease, LateGrantError } from "../../leases/hold.js";
import type { Run } from "../run/run.js";

const LATE_GRANTS = 3;
const SEQUENCER_POLL_MS = 10_000;

/** The store of each lease. Asking for it is a request, so that is done once. */
const grantedBy = new WeakMap<HeldLease, string>();

/**
 * Acquires a unit for the run. The key is in the manifest first, so that a successor can release whatever came of it.
 * With a `signal`, it waits for a sequencer's decision.
 */
export async function acquire(run: Run, unit: string, signal?: AbortSignal, triesLeft = LATE_GRANTS): Promise<Held> {
  const { ports, manifest, config, id } = run;
  const key = [ports.id(), ports.id(), ports.id()].join("");
  manifest.setKey(unit, key);
  const metadata = { run: id, host: ports.host.name };
  const agent = ports.host.agent ?? `drover@${ports.host.name}`;
  try {
    const request = { unit, agent, key, ttlMs: config.driverTtlMs, metadata };
    let held = await holdLease(ports.leases, request, ports.clock);
    while (held.outcome === "pending" && signal && !signal.aborted) {
      await ports.clock.sleep(Math.min(config.pollEveryMs, SEQUENCER_POLL_MS), signal);
      held = await holdLease(ports.leases, request, ports.clock);
    }
    if (held.outcome === "conflict" || held.outcome === "denied") manifest.setKey(unit, null);
    return held;
  } catch (error) {
    // A machine that slept through its grant asks again.
    if (!(error instanceof LateGrantError) || triesLeft === 1) throw error;
    await ports.leases.release({ unit, key, reason: "LOST" });
    return acquire(run, unit, signal, triesLeft - 1);
  }
}

export async function release(run: Run, held: HeldLease, reason: string): Promise<void> {
  await held.release(reason);
  run.manifest.setKey(held.lease.unit, null);
}

/** The facts about a lease that the journal records when a run takes an epic or a ticket. */
export async function claimOf(
  run: Run,
  held: HeldLease,
): Promise<Record<"run" | "host" | "leaseId" | "storeId", string> & { token: number }> {
  const { leaseId, token } = held.lease;
  const storeId = grantedBy.get(held) ?? (await run.ports.leases.storeId());
  grantedBy.set(held, storeId);
  return { run: run.id, host: run.ports.host.name, leaseId, token, storeId };
}
