import { type Member, type Owner, type Roster, withEntries } from "./roster.js";

export interface Caps {
  unitCap: number;
  /** The first pattern that matches overrides `unitCap`. In a pattern, `*` stands for any text. */
  unitCaps: { pattern: string; cap: number }[];
  agentCap: number | null;
}

/** They live in the store, so that clients cannot disagree. */
export interface Settings extends Caps {
  storeId: string;
  /** Rises with each change. */
  revision: number;
  /** Only git stores use more than one. */
  shards: number;
  minTtlMs: number;
  maxTtlMs: number;
  /** The emergency pause: no new grants, and no admissions. */
  paused: boolean;
  /** Agents and owners who get nothing. */
  denylist: string[];
  roster: Roster | null;
}

export interface SettingsChange extends Partial<Omit<Settings, "storeId" | "revision" | "roster">> {
  /** Adds this agent to the roster, or replaces its entry. */
  member?: Member;
  /** The same for an owner. */
  owner?: Owner;
  /** Refuse the change unless the settings are still at this revision. */
  ifRevision?: number;
}

export const DEFAULT_TTL_MS = 7_200_000;

export function initialSettings(storeId: string, change: SettingsChange = {}): Settings {
  const defaults: Settings = {
    storeId,
    revision: 1,
    shards: 1,
    unitCap: 1,
    unitCaps: [],
    agentCap: null,
    minTtlMs: 1000,
    maxTtlMs: 86_400_000,
    paused: false,
    denylist: [],
    roster: null,
  };
  return changed(defaults, change);
}

export function changed(settings: Settings, { member, owner, ifRevision, ...plain }: SettingsChange): Settings {
  const roster = member || owner ? withEntries(settings.roster, member, owner) : settings.roster;
  const given = Object.entries(plain).filter(([, value]) => value !== undefined);
  return { ...settings, ...Object.fromEntries(given), roster };
}

export function capsOf({ unitCap, unitCaps, agentCap }: Caps): Caps {
  return { unitCap, unitCaps, agentCap };
}

/** The driver's units always have cap 1, count toward no agent cap, and take the driver's TTL. */
export function isDriverUnit(unit: string): boolean {
  return unit.startsWith("driver:") || unit.startsWith("ticket:");
}

export function unitCapOf(caps: Caps, unit: string): number {
  if (isDriverUnit(unit)) return 1;
  return caps.unitCaps.find(({ pattern }) => matches(pattern, unit))?.cap ?? caps.unitCap;
}

/** Whether a decision can depend on the other leases of an agent. */
export function countsAgents(settings: Settings): boolean {
  return settings.agentCap !== null || settings.roster !== null;
}

// Not a regular expression: a pattern with many stars would backtrack for ever.
function matches(pattern: string, unit: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return unit === first;
  let position = first.length;
  for (const part of middle) {
    const found = unit.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return unit.startsWith(first) && unit.slice(position).endsWith(last);
}
