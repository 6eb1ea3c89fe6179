import type { Acquired } from "./contract.js";
import { ownShardFirst } from "./forks/shard.js";
import type { Leases } from "./leases.js";
import { unitCapOf } from "./rules/settings.js";

interface Choice {
  units: readonly string[];
  agent: string;
  choiceShards?: number;
  /** The key may have been used before, so a unit that the agent already holds may be this request's own. */
  mayRepeat: boolean;
}

export type Taken = Pick<Acquired, "outcome"> & { reason?: string };

const ONLY_THIS_UNIT = ["released", "key-in-use"];

/** Takes the first free unit, the agent's own shard first. One read passes over those that are plainly taken. */
export async function takeNext<T extends Taken>(
  leases: Leases,
  { units, agent, choiceShards, mayRepeat }: Choice,
  take: (unit: string) => Promise<T>,
): Promise<T | { outcome: "none-free" }> {
  const [settings, live] = await Promise.all([leases.settings(), leases.list()]);
  const holders = new Map<string, number>();
  for (const { unit } of live.leases) holders.set(unit, (holders.get(unit) ?? 0) + 1);
  const own = new Set(live.leases.filter((lease) => lease.agent === agent).map(({ unit }) => unit));
  const ordered = ownShardFirst(units, agent, choiceShards);
  const free = ordered.filter((unit) => !own.has(unit) && (holders.get(unit) ?? 0) < unitCapOf(settings, unit));
  const repeats = mayRepeat ? ordered.filter((unit) => own.has(unit)) : [];

  for (const unit of [...repeats, ...free]) {
    const got = await take(unit);
    const isElsewhere = got.outcome === "denied" && (own.has(unit) || ONLY_THIS_UNIT.includes(got.reason ?? ""));
    if (got.outcome !== "conflict" && !isElsewhere) return got;
  }
  return { outcome: "none-free" };
}
