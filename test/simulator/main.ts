import { setImmediate } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ROUTES, routesIn } from "./routes.js";
import { simulate } from "./simulate.js";
import { Violation } from "./world.js";

const USAGE = "Usage: npm run simulate -- [--seeds N] [--from S] [--transcript]";
const SEEDS_FOR_EVERY_ROUTE = 1000;

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "1000" },
    from: { type: "string", default: "1" },
    transcript: { type: "boolean" },
  },
});
const [seeds, from] = [Number(values.seeds), Number(values.from)];
if (!Number.isSafeInteger(seeds) || !Number.isSafeInteger(from) || seeds < 1) {
  console.error(USAGE);
  process.exit(2);
}

// With no reason, each abort builds a DOMException and its stack: a tenth of a seed's time.
const { abort } = AbortController.prototype;
AbortController.prototype.abort = function (reason = "aborted") {
  abort.call(this, reason);
};

const unreached = new Set(ROUTES);
const failed: number[] = [];
let entries = 0;
for (let seed = from; seed < from + seeds; seed++) {
  try {
    const world = await simulate(seed);
    for (const { seq } of world.all) entries += seq;
    if (unreached.size > 0) for (const route of routesIn(world)) unreached.delete(route);
    if (values.transcript) console.log(world.transcript());
  } catch (error) {
    if (error instanceof Violation && failed.length === 0) console.error(error.transcript);
    console.error(`Seed ${seed}:`, error instanceof Violation ? error.promise : error);
    console.error(`Again: npm run simulate -- --seeds 1 --from ${seed}`);
    failed.push(seed);
  }
  if ((seed - from + 1) % 10_000 === 0) console.log(`${seed - from + 1} seeds, ${failed.length} failed`);
  await setImmediate();
}

const missed = seeds >= SEEDS_FOR_EVERY_ROUTE ? [...unreached] : [];
if (missed.length > 0) console.error(`No seed reached: ${missed.join(", ")}`);
console.log(
  `${seeds} seeds from ${from}: ${failed.length} failed, ${entries} journal entries, ${ROUTES.length - unreached.size} of ${ROUTES.length} routes reached`,
);
process.exitCode = failed.length + missed.length > 0 ? 1 : 0;
