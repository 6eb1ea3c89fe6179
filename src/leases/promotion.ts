import type { Leases } from "./leases.js";
import type { Roster } from "./rules/roster.js";

const MERGED_UNITS = 3;

/** The active trial agents that have released enough units as `merged`. It is their own word, so only a suggestion. */
export async function promotable(roster: Roster | null, leases: Pick<Leases, "events">): Promise<string[]> {
  const onTrial = roster?.members.filter(({ tier, status }) => tier === "trial" && status === "active") ?? [];
  if (onTrial.length === 0) return [];
  const merged = new Map<string | null, Set<string | null>>(onTrial.map(({ agent }) => [agent, new Set()]));
  for await (const { event_type, reason, agent_id, work_unit_id } of leases.events()) {
    if (event_type === "released" && /^merged\b/i.test(reason ?? "")) merged.get(agent_id)?.add(work_unit_id);
  }
  return onTrial.map(({ agent }) => agent).filter((agent) => (merged.get(agent)?.size ?? 0) >= MERGED_UNITS);
}
