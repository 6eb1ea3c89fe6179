import type { Lease } from "../../leases/contract.js";
import type { Ports } from "../ports.js";
import { releaseUnlistedRun } from "../reconcile/unlisted-runs.js";

/** The lease on the unit, unless this host can prove its run dead, in which case it is released. */
export async function liveLease(ports: Ports, unit: string): Promise<Lease | undefined> {
  const { leases, host } = ports;
  const [lease] = (await leases.inspect(unit)).leases;
  if (!lease) return undefined;
  const corpse = host.manifests().find(({ run, dead }) => dead && run === lease.metadata.run);
  const key = corpse?.keys.find((held) => held.unit === unit)?.key;
  if (key && (await leases.release({ unit, key, reason: "DEAD" })).outcome === "released") return undefined;
  if (lease.metadata.run && (await releaseUnlistedRun(ports, lease.metadata.run))) return undefined;
  return lease;
}
