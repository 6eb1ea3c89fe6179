import type { LeaseEvent } from "../rules/events.js";
import { type Caps, isDriverUnit, unitCapOf } from "../rules/settings.js";

/** Each lease that has not ended, with its expiry. */
type Open = Map<string, string>;

/** Replays events against the contract. It never calls `decide`, so it can catch a fault in the rules too. */
export class Replay {
  private readonly seen = new Set<string>();
  private readonly tokens = new Map<string, number>();
  private readonly byUnit = new Map<string, Open>();
  private readonly byAgent = new Map<string, Open>();

  /** Unless the events are `fromTheStart` of their store, a lease may have been granted before them. */
  constructor(
    private caps: Caps,
    private readonly fromTheStart: boolean,
  ) {}

  /** What is wrong with the next event. */
  check(event: LeaseEvent): string[] {
    if (this.seen.has(event.event_id)) return [`the event ${event.event_id} is repeated`];
    this.seen.add(event.event_id);
    if (event.caps) this.caps = event.caps.after;
    if (event.event_type === "configured" || event.event_type === "denied") return [];

    const { lease_id: id, work_unit_id: unit, agent_id: agent, expires_at: expiresAt } = event;
    if (id === null || unit === null || agent === null || expiresAt === null) return ["the event names no lease"];
    const onUnit = openIn(this.byUnit, unit);
    const ofAgent: Open = isDriverUnit(unit) ? new Map() : openIn(this.byAgent, agent);
    const faults = [
      ...(event.event_type === "acquired"
        ? this.grantFaults(event, unit, onUnit, ofAgent)
        : this.useFaults(event, id, onUnit)),
    ];
    for (const open of [onUnit, ofAgent]) {
      if (event.event_type === "acquired" || event.event_type === "renewed") open.set(id, expiresAt);
      else open.delete(id);
    }
    return faults;
  }

  private *grantFaults(event: LeaseEvent, unit: string, onUnit: Open, ofAgent: Open): Iterable<string> {
    const isFull = (open: Open, cap: number): boolean =>
      open.size >= cap && [...open.values()].filter((expiresAt) => event.occurred_at < expiresAt).length >= cap;
    const unitCap = unitCapOf(this.caps, unit);
    const { agentCap } = this.caps;
    if (isFull(onUnit, unitCap)) yield `${unit} was granted beyond its cap of ${unitCap}`;
    if (agentCap !== null && isFull(ofAgent, agentCap))
      yield `${event.agent_id} was granted beyond its cap of ${agentCap}`;
    if (event.token === null) return;
    const highest = this.tokens.get(unit) ?? 0;
    if (event.token <= highest) yield `the token ${event.token} on ${unit} is not above the earlier ${highest}`;
    this.tokens.set(unit, Math.max(highest, event.token));
  }

  private *useFaults({ event_type, occurred_at }: LeaseEvent, id: string, onUnit: Open): Iterable<string> {
    const expiresAt = onUnit.get(id);
    if (expiresAt === undefined) {
      if (this.fromTheStart) yield `the lease ${id} was ${event_type} without being held`;
    } else if (event_type === "renewed" && occurred_at >= expiresAt)
      yield `the lease ${id} was renewed after it ran out`;
    else if (event_type === "expired" && occurred_at < expiresAt) yield `the lease ${id} was expired while it was live`;
  }
}

function openIn(index: Map<string, Open>, name: string): Open {
  const open = index.get(name) ?? new Map();
  index.set(name, open);
  return open;
}
