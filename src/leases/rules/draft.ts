import type { Lease } from "../contract.js";
import { type LeaseCommand, signerOf } from "./commands.js";
import { type EventFields, eventOf, type LeaseEvent } from "./events.js";
import type { Settings } from "./settings.js";
import { type Grant, leaseOf, type Mark, type State } from "./state.js";

/** What a store must write, all or nothing, before it answers. */
export interface Changes {
  /** Present if they changed. */
  settings?: Settings;
  token: number;
  /** New or renewed grants, to be stored by `leaseId`. */
  put: Grant[];
  /** Grants that ended, perhaps in the batch that made them. None is also in `put`. */
  remove: Grant[];
  marks: Mark[];
  events: LeaseEvent[];
}

/** A private copy of the state, in which each command of a batch sees what the ones before it did. */
export class Draft {
  settings: Settings;
  token: number;
  private readonly byUnit = new Map<string, Map<string, Grant>>();
  private readonly byAgent = new Map<string, Map<string, Grant>>();
  private readonly byTopic = new Map<string, number[]>();
  private readonly written = new Map<string, Grant>();
  private readonly removed: Grant[] = [];
  private readonly marks: Mark[] = [];
  private readonly events: LeaseEvent[] = [];

  constructor(
    private readonly state: State,
    readonly now: number,
  ) {
    this.settings = state.settings;
    this.token = state.token;
    for (const grant of state.grants) this.index(grant);
    for (const mark of state.marks) this.indexMark(mark);
  }

  isLive = (grant: Grant): boolean => this.now < grant.expiresAt;

  leaseOf = (grant: Grant): Lease => leaseOf(grant, this.state.substrate);

  onUnit(unit: string): Grant[] {
    return [...(this.byUnit.get(unit)?.values() ?? [])].sort((a, b) => a.token - b.token);
  }

  heldBy(agent: string): Grant[] {
    return [...(this.byAgent.get(agent)?.values() ?? [])].sort((a, b) => (a.leaseId < b.leaseId ? -1 : 1));
  }

  all(): Grant[] {
    return [...this.byUnit.keys()].sort().flatMap((unit) => this.onUnit(unit));
  }

  /** The `until` of each mark on the topic that still matters. */
  marked(topic: string): readonly number[] {
    return this.byTopic.get(topic) ?? [];
  }

  put(grant: Grant): void {
    this.index(grant);
    this.written.set(grant.leaseId, grant);
  }

  remove(grant: Grant): void {
    this.byUnit.get(grant.unit)?.delete(grant.leaseId);
    this.byAgent.get(grant.agent)?.delete(grant.leaseId);
    this.written.delete(grant.leaseId);
    this.removed.push(grant);
  }

  mark(topic: string, until: number): void {
    if (this.indexMark({ topic, until })) this.marks.push({ topic, until });
  }

  record(fields: EventFields, cause?: LeaseCommand): void {
    const signer = cause && signerOf(cause);
    this.events.push(eventOf(signer ? { ...fields, signed_by: signer } : fields, this.state.substrate, this.now));
  }

  /** Undefined if there is nothing to write. */
  changes(): Changes | undefined {
    if (this.events.length === 0 && this.marks.length === 0) return undefined;
    const { token, marks, events } = this;
    const settings = this.settings === this.state.settings ? undefined : this.settings;
    return { settings, token, put: [...this.written.values()], remove: this.removed, marks, events };
  }

  private index(grant: Grant): void {
    this.byUnit.set(grant.unit, (this.byUnit.get(grant.unit) ?? new Map()).set(grant.leaseId, grant));
    this.byAgent.set(grant.agent, (this.byAgent.get(grant.agent) ?? new Map()).set(grant.leaseId, grant));
  }

  private indexMark({ topic, until }: Mark): boolean {
    if (until <= this.now) return false;
    const untils = this.byTopic.get(topic) ?? [];
    untils.push(until);
    this.byTopic.set(topic, untils);
    return true;
  }
}
