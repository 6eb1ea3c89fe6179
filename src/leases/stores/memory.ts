import type { LeaseCommand } from "../rules/commands.js";
import { type Decision, decide } from "../rules/decide.js";
import { needsOf } from "../rules/needs.js";
import type { Settings } from "../rules/settings.js";
import type { Grant, Mark } from "../rules/state.js";

/** A whole store's state in memory, for replaying commands. Like any store, it shows `decide` only what is needed. */
export class MemoryState {
  token = 0;
  readonly grants = new Map<string, Grant>();
  private readonly marks = new Map<string, Mark[]>();

  constructor(
    public settings: Settings,
    private readonly substrate: string,
  ) {}

  apply(commands: readonly LeaseCommand[], now: number): Decision {
    const { settings, substrate, token } = this;
    const { units, agents, topics, allGrants } = needsOf(settings, commands);
    const grants = [...this.grants.values()].filter(
      ({ unit, agent }) => allGrants || units.has(unit) || agents.has(agent),
    );
    const marks = [...topics].flatMap((topic) => this.marks.get(topic) ?? []);
    const decision = decide({ settings, substrate, token, grants, marks }, commands, now);
    const { changes } = decision;
    if (!changes) return decision;
    this.settings = changes.settings ?? settings;
    this.token = changes.token;
    for (const { leaseId } of changes.remove) this.grants.delete(leaseId);
    for (const grant of changes.put) this.grants.set(grant.leaseId, grant);
    for (const mark of changes.marks) {
      this.marks.set(mark.topic, [...(this.marks.get(mark.topic) ?? []).filter(({ until }) => until > now), mark]);
    }
    return decision;
  }
}
