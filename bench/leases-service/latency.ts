import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { type Leases, openLeases } from "../../dist/leases/index.js";
import { BIN } from "../../test/support/cli.js";
import type { Postgres } from "../../test/support/postgres.js";
import { median } from "./load.js";
import { droverClient } from "./throughput.js";

const PAST_EVENTS = 100_000;
const FILLERS = 20;

let units = 0;

/** The median time of each job, taking turns. */
async function interleaved(turns: number, ...jobs: (() => unknown)[]) {
  const times = jobs.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, job] of jobs.entries()) {
      const start = performance.now();
      await job();
      times[index].push(performance.now() - start);
    }
  }
  return times.map(median);
}

const acquireAsProcess = (store: string) => () =>
  execFileSync(process.execPath, [BIN, "lease", "acquire", `cold-${units++}`, "--agent", "ada", "--store", store]);

const cycleOn = (leases: Leases) => () => droverClient(leases, "ada").cycle(`warm-${units++}`);

const row = ([baseline, measured]: number[]) => ({
  "baseline ms": +baseline.toFixed(2),
  ms: +measured.toFixed(2),
  ratio: +(measured / baseline).toFixed(2),
});

export async function afterHistory(folder: string, postgres: Postgres) {
  const pairs = {
    SQLite: [`sqlite:${join(folder, "new.db")}`, `sqlite:${join(folder, "old.db")}`],
    PostgreSQL: [await postgres.database(), await postgres.database()],
  };
  const rows: Record<string, object> = {};
  for (const [name, addresses] of Object.entries(pairs)) {
    const [fresh, old] = await Promise.all(addresses.map((address) => openLeases(address, { create: true })));
    const fill = async () => {
      for (let events = 0; events < PAST_EVENTS / FILLERS; events += 2) await cycleOn(old)();
    };
    await Promise.all(Array.from({ length: FILLERS }, fill));
    rows[`${name}, warm cycle`] = row(await interleaved(200, cycleOn(fresh), cycleOn(old)));
    await Promise.all([fresh.close(), old.close()]);
    rows[`${name}, cold acquire`] = row(await interleaved(11, ...addresses.map(acquireAsProcess)));
  }
  console.log(`After ${PAST_EVENTS} events, against a new store. Target: at most 1.5×.`);
  console.table(rows);
}

export async function wholeProcess(folder: string) {
  const store = `sqlite:${join(folder, "shell.db")}`;
  await (await openLeases(store, { create: true })).close();
  const bareNode = () => execFileSync(process.execPath, ["-e", "0"]);
  console.log("A whole process, against `node -e 0`. Target: at most 4×.");
  console.table({ "lease acquire on SQLite": row(await interleaved(31, bareNode, acquireAsProcess(store))) });
}
