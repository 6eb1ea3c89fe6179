import type { Denied } from "../../leases/contract.js";
import { type Held, type HeldLease, holdLease, LateGrantError } from "../../leases/hold.js";
import type { Run } from "../run/run.js";

const LATE_GRANTS = 3;

/** The store of each lease. Asking for it is a request, so that is done once. */
const grantedBy = new WeakMap<HeldLease, string>();

/**
 * Acquires a unit for the run. The key is in the manifest first, so that a successor can release whatever came of it.
 * While a sequencer has yet to decide, it asks again for as long as `patience` resolves true.
 */
export async function acquire(
  run: Run,
  unit: string,
  patience?: () => Promise<boolean>,
  triesLeft = LATE_GRANTS,
): Promise<Held> {
  const { ports, manifest, config, id } = run;
  const key = [ports.id(), ports.id(), ports.id()].join("");
  manifest.setKey(unit, key);
  const metadata = { run: id, host: ports.host.name };
  const agent = ports.host.agent ?? `drover@${ports.host.name}`;
  try {
    const request = { unit, agent, key, ttlMs: config.driverTtlMs, metadata };
    let held = await holdLease(ports.leases, request, ports.clock);
    while (held.outcome === "pending" && (await patience?.()))
      held = await holdLease(ports.leases, request, ports.clock);
    // Or the sequencer would grant it later, to nobody. The key stays in the manifest, in case it is doing so now.
    if (held.outcome === "pending" && patience) await ports.leases.release({ unit, key, reason: "RESUMABLE" });
    if (held.outcome === "conflict" || held.outcome === "denied") manifest.setKey(unit, null);
    return held;
  } catch (error) {
    // A machine that slept through its grant asks again.
    if (!(error instanceof LateGrantError) || triesLeft === 1) throw error;
    await ports.leases.release({ unit, key, reason: "LOST" });
    return acquire(run, unit, patience, triesLeft - 1);
  }
}

/** Why a ticket cannot be had, as a part of a sentence. */
export function denialText({ reason, detail }: Denied): string {
  return `the lease store denies it (${reason})${detail ? `: ${detail.replace(/\.$/, "")}` : ""}`;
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
