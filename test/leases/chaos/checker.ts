import type { Lease } from "../../../src/leases/contract.js";

/** One answered grant, as its holder saw it. Every time is from the recorder's one monotonic clock. */
export interface Grant {
  lease: Lease;
  /** When the acquire was first sent, and when the grant came back. */
  sentAt: number;
  answeredAt: number;
  /** Until when the store's last answer promised it, less the skew between clocks. */
  promisedUntil: number;
  releaseSentAt?: number;
  /** When a renewal or the release came back saying that there was no such lease. */
  disownedAt?: number;
}

export interface History {
  grants: Grant[];
  caps: { unit: number; agent: number };
  /** What the store said once the faults had stopped: its live leases, and the lease of each `acquired` event. */
  end: { at: number; live: Lease[]; acquired: (string | null)[] };
}

/** Every broken promise in a recorded history. It shares no code with the stores that it judges. */
export function violations(history: History) {
  return [
    ...capsExceeded(history, "unit"),
    ...capsExceeded(history, "agent"),
    ...tokensNotRising(history),
    ...grantsLost(history),
  ];
}

const isHeld = ({ answeredAt, promisedUntil, releaseSentAt = Infinity }: Grant, time: number) =>
  answeredAt <= time && time < Math.min(promisedUntil, releaseSentAt);

function* capsExceeded({ grants, caps }: History, scope: "unit" | "agent") {
  for (const { lease, answeredAt } of grants) {
    const held = grants.filter((other) => other.lease[scope] === lease[scope] && isHeld(other, answeredAt)).length;
    if (held > caps[scope]) yield `${scope} cap: ${lease[scope]} had ${held} leases at once`;
  }
}

function* tokensNotRising({ grants }: History) {
  for (const grant of grants) {
    const { unit, token } = grant.lease;
    for (const other of grants.filter((each) => each !== grant && each.lease.unit === unit)) {
      const fell = other.answeredAt < grant.sentAt && other.lease.token > token;
      if (fell || other.lease.token === token) yield `token: ${unit} gave ${token} after ${other.lease.token}`;
    }
  }
}

function* grantsLost({ grants, end }: History) {
  for (const grant of grants) {
    const { leaseId, unit, token } = grant.lease;
    const events = end.acquired.filter((id) => id === leaseId).length;
    if (events !== 1) yield `history: the grant of ${unit} with token ${token} has ${events} events`;
    const isMissing = isHeld(grant, end.at) && !end.live.some((lease) => lease.leaseId === leaseId);
    const wasDisowned = (grant.disownedAt ?? Infinity) < grant.promisedUntil;
    if (isMissing || wasDisowned) yield `lost: ${unit} with token ${token} was gone before its time`;
  }
}
