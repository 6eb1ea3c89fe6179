// What each step for forks saves, in a seeded simulation. The figures do not depend on the machine.
import { DEFAULT_CHOICE_SHARDS } from "../src/leases/forks/shard.js";
import { MODEL, type Strategy, simulate } from "./volunteers/swarm.js";

const SEED = 1;

const STRATEGIES: Record<string, Strategy> = {
  claimless: { shards: 1 },
  [`sharded, K = ${DEFAULT_CHOICE_SHARDS}`]: { shards: DEFAULT_CHOICE_SHARDS },
  "sharded, K = 256": { shards: 256 },
  [`leased by a sequencer, K = ${DEFAULT_CHOICE_SHARDS}`]: { shards: DEFAULT_CHOICE_SHARDS, decidedEveryMinutes: 5 },
  "leased by a sequencer, K = 256": { shards: 256, decidedEveryMinutes: 5 },
  "leased at a service": { shards: DEFAULT_CHOICE_SHARDS, decidedEveryMinutes: 0 },
};

export async function run() {
  console.log("A verifier run is wasted if a rival merged the unit first. The sequencer runs every 5 minutes.", MODEL);
  for (const volunteers of [3, 20, 200]) {
    const rows: Record<string, object> = {};
    for (const [name, strategy] of Object.entries(STRATEGIES)) {
      const { merged, verifierRuns, wastedRuns, workMinutes, wastedMinutes } = await simulate(
        volunteers,
        strategy,
        SEED,
      );
      rows[name] = {
        merged,
        "verifier runs": verifierRuns,
        "wasted runs": wastedRuns,
        "share of runs wasted": +(wastedRuns / verifierRuns).toFixed(2),
        "share of work wasted": +(wastedMinutes / workMinutes).toFixed(2),
      };
    }
    console.log(`${volunteers} volunteers`);
    console.table(rows);
  }
}
