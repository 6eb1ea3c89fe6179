import { driverUnit, placeUnit } from "../../epic/model/names.js";
import { isOver } from "../../epic/model/state.js";
import type { Journal } from "../../journal/journal.js";
import type { HeldLease } from "../../leases/hold.js";
import type { Ports } from "../ports.js";
import type { Run } from "../run/run.js";
import { acquire } from "./acquire.js";
import { liveLease } from "./live-lease.js";

/** Puts an epic under a lease of its own, for good. It waits for a driver that has the epic under the repository's. */
export async function separateLease(ports: Ports, journal: Journal): Promise<void> {
  const { hasOwnLease, owner } = journal.epic;
  if (hasOwnLease || isOver(journal.epic)) return;
  if (owner?.exit === null && (await liveLease(ports, driverUnit(journal.epic)))?.metadata.run === owner.run) return;
  await journal.append({ kind: "observer", name: ports.host.name }, (epic) =>
    epic.hasOwnLease || epic.owner?.leaseId !== owner?.leaseId ? [] : [{ type: "lease-separated" }],
  );
}

/** Leases one of the `maxEpics` places, if one is free. Journals alone could let in too many epics that start at once. */
export async function takePlace(run: Run): Promise<HeldLease | undefined> {
  for (let place = 1; place <= run.policy.maxEpics; place++) {
    const unit = placeUnit(run.journal.epic, place);
    if (await liveLease(run.ports, unit)) continue;
    const held = await acquire(run, unit);
    if (held.outcome === "granted") return held;
  }
  return undefined;
}
