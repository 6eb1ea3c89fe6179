import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { soak } from "./soak.js";

const { values } = parseArgs({
  options: { kills: { type: "string" }, jobs: { type: "string" }, seed: { type: "string" } },
});
const kills = Number(values.kills ?? 200);
const jobs = Number(values.jobs ?? 1);
const seed = Number(values.seed ?? randomInt(1, 2 ** 31));
if (![kills, jobs, seed].every((count) => Number.isInteger(count) && count > 0)) {
  console.error("--kills, --seed and --jobs (the epics that run at once) each take a whole number of 1 or more.");
  process.exit(2);
}

// An exit unmounts the small disks, and death by a signal would not.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

const { recoveriesMs, faults, ...counts } = await soak(kills, seed, jobs, (tally) => {
  console.error(`${tally.kills} of ${kills} kills, ${tally.epics} epics, ${tally.faults.length} faults`);
});
const sorted = recoveriesMs.map(Math.round).sort((a, b) => a - b);
const at = (share: number) => sorted[Math.floor((sorted.length - 1) * share)];
const recoveryMs = { samples: sorted.length, median: at(0.5), p95: at(0.95), max: at(1) };
console.log(JSON.stringify({ seed, ...counts, recoveryMs, faults }, null, 2));
process.exitCode = faults.length > 0 ? 1 : 0;
