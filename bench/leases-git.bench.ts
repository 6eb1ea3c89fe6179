// The git lease store against the classic claim loop, against bare pushes, and against itself with a long history.
// BENCH_ROWS names the rows to run, such as `pushes,shards`. BENCH_SECONDS sets the length of every timed window.
import { openLeases } from "../src/leases/index.js";
import { barePushFleet, CLIENTS, classicFleet, droverFleet } from "./leases-git/fleets.js";
import { history } from "./leases-git/history.js";
import { type MakeFleet, measure, rounded } from "./leases-git/measure.js";
import { releasedOpenLeases } from "./leases-git/released.js";
import { DELAY_MS, withSlowRemotes } from "./leases-git/remote.js";

/** A window is long enough for each client to have several turns, or its share would be mostly luck. */
const ROWS: Record<string, { seconds: number; fleet: MakeFleet }> = {
  classic: { seconds: 15, fleet: ({ isOver }) => classicFleet(isOver) },
  released: { seconds: 60, fleet: async () => droverFleet(1, true, [await releasedOpenLeases()]) },
  branch: { seconds: 60, fleet: () => droverFleet(1, true) },
  mixed: { seconds: 30, fleet: async () => droverFleet(1, true, [await releasedOpenLeases(), openLeases]) },
  pushes: { seconds: 15, fleet: ({ windowMs }) => barePushFleet(windowMs) },
  fetches: { seconds: 15, fleet: ({ windowMs }) => barePushFleet(windowMs, true) },
  shards: { seconds: 30, fleet: () => droverFleet(64, true) },
  process: { seconds: 15, fleet: () => droverFleet(1, false) },
};

/** If each operation took only the delay. */
const MOST_CYCLES_A_SECOND = (CLIENTS * 1000) / DELAY_MS / 2;

const LEGEND = `${CLIENTS} clients on distinct units, ${DELAY_MS} ms added to each fetch and push.
  classic   A clone each: fetch, commit, push, and try again
  released  Independent clients of the last release, one branch
  branch    Independent clients, one branch (targets: 100% of released, and a share of 0.25)
  mixed     The same, but every other client is of the last release
  pushes    Bare \`git push\` of ready commits, a branch each
  fetches   The same, with one bare \`git fetch\` in each cycle
  shards    Independent clients, 64 shards (targets: 75% of pushes, and a share of 0.7)
  process   Callers in one process, one branch (target: 75% of the ${MOST_CYCLES_A_SECOND} cycles/s that the delay allows)
A share of 1 is an equal share. Unfinished requests were still open when the window closed.`;

async function contention(names: string[]) {
  const rates: Record<string, number> = {};
  const table: Record<string, object> = {};
  for (const [name, row] of Object.entries(ROWS).filter(([name]) => names.includes(name))) {
    const seconds = Number(process.env.BENCH_SECONDS ?? row.seconds);
    const figures = await measure(row.fleet, seconds * 1000);
    const rate = figures["cycles/s"];
    rates[name] = rate;
    const baseline = {
      branch: rates.released,
      mixed: rates.released,
      fetches: rates.pushes,
      shards: rates.pushes,
      process: MOST_CYCLES_A_SECOND,
    }[name];
    table[name] = rounded({
      seconds,
      ...figures,
      ...(rates.classic ? { "× classic": rate / rates.classic } : {}),
      ...(baseline ? { "% of baseline": (100 * rate) / baseline } : {}),
    });
  }
  if (Object.keys(table).length === 0) return;
  console.log(LEGEND);
  console.table(table);
}

export async function run() {
  const all = [...Object.keys(ROWS), "history"];
  const names = process.env.BENCH_ROWS?.split(",") ?? all;
  const unknown = names.find((name) => !all.includes(name));
  if (unknown !== undefined) throw new Error(`BENCH_ROWS names no row "${unknown}". There are: ${all.join(", ")}.`);
  await withSlowRemotes(async () => {
    await contention(names);
    if (names.includes("history")) await history();
  });
}
