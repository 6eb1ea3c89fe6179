import { execFileSync } from "node:child_process";
import { systemClock } from "../../src/clock.js";
import { openLeases } from "../../src/leases/index.js";
import { clientOf } from "./fleets.js";
import { quantile, rounded } from "./measure.js";
import { bareRemote, folder, git } from "./remote.js";

const PAST_EVENTS = 100_000;

/** The events are real, but made in batches; empty commits then give the branch the depth of one commit for each. */
async function storeWithPast(events: number, spanMs: number) {
  const remote = await bareRemote();
  const address = `git+file://${remote}`;
  let agoMs = spanMs;
  const clock = { ...systemClock, now: () => Math.round(Date.now() - agoMs) };
  const client = clientOf(await openLeases(address, { create: true, clock, stateDirectory: folder() }), "past");
  for (let made = 0; made < events; made += 2000) {
    agoMs = spanMs * (1 - made / events);
    const releases = await Promise.all(Array.from({ length: 1000 }, (_, index) => client(`past-${made + index}`)));
    await Promise.all(releases.map((release) => release()));
  }
  const ref = "refs/heads/drover/claims";
  const commit = `commit ${ref}\ncommitter Bench <bench@example.com> ${Math.floor(Date.now() / 1000)} +0000\ndata 0\n`;
  execFileSync("git", ["-C", remote, "fast-import", "--quiet"], {
    input: `${commit}from ${ref}^0\n${commit.repeat(events)}`,
  });
  await git(remote, "gc", "--quiet");
  return address;
}

export async function history() {
  const addresses = {
    "a new store": await storeWithPast(0, 0),
    "over 30 days": await storeWithPast(PAST_EVENTS, 30 * 86_400_000),
    "within the last hour": await storeWithPast(PAST_EVENTS, 3_600_000),
  };
  const stores = Object.entries(addresses).map(([name, address]) => ({
    name,
    address,
    warm: [] as number[],
    cold: [] as number[],
  }));
  for (let sample = 0; sample < 21; sample++) {
    for (const { address, warm, cold } of stores) {
      const stateDirectory = folder();
      for (const [index, times] of [cold, warm].entries()) {
        const start = performance.now();
        await clientOf(await openLeases(address, { stateDirectory }), "now")(`unit-${sample}-${index}`);
        times.push(performance.now() - start);
      }
    }
  }
  const medians = stores.map(({ warm, cold }) => [quantile(warm, 0.5), quantile(cold, 0.5)] as const);
  const [newWarm = NaN, newCold = NaN] = medians[0] ?? [];
  const rows = medians.map(([warm, cold], index) => [
    stores[index]?.name,
    rounded({ "warm ms": warm, "warm ×": warm / newWarm, "cold ms": cold, "cold ×": cold / newCold }),
  ]);
  console.log(`One acquire after ${PAST_EVENTS} events (target: at most 1.5×), with no delay added.`);
  console.log("A released key is remembered until its lease would have expired, which here is 2h.");
  console.table(Object.fromEntries(rows));
}
