// A model, not a measurement: no agent or forge takes part. The shard of an id and the leases are Drover's own code.
import { systemClock } from "../../src/clock.js";
import { choiceShard } from "../../src/leases/forks/shard.js";
import { memoryLeases } from "../../test/support/memory-leases.js";
import { seededRandom } from "../../test/support/random.js";

export const MODEL = {
  days: 1,
  /** A merge brings a new unit, so the list keeps this length. Everyone sees it in the same order. */
  openUnits: 1000,
  /** Log-normal: nine in ten take from about a third of this to three times it. */
  medianWorkMinutes: 20,
  workSpread: 0.7,
  verifyMinutes: 10,
  /** A volunteer who gives up tells nobody, so its lease must run out. */
  givesUp: 0.1,
  failsVerification: 0.1,
  leaseMinutes: 120,
};

export interface Strategy {
  shards: number;
  /** How often lease requests are decided: 0 is at once. Absent, there are no leases. */
  decidedEveryMinutes?: number;
}

interface Unit {
  id: string;
  shard: number;
  verifying: number;
  leasedUntil: number;
  merged: boolean;
}

const MINUTE_MS = 60_000;

/** Volunteers are as careful as they can be: they skip a unit with an open pull request, and drop one that has merged. */
export async function simulate(volunteers: number, { shards, decidedEveryMinutes }: Strategy, seed: number) {
  const random = seededRandom(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const totals = { merged: 0, verifierRuns: 0, wastedRuns: 0, workMinutes: 0, wastedMinutes: 0 };
  const sleepers: { until: number; wake(): void }[] = [];
  let minute = 0;
  const sleep = (minutes: number) => new Promise<void>((wake) => sleepers.push({ until: minute + minutes, wake }));
  const leases = memoryLeases({ ...systemClock, now: () => Math.round(minute * MINUTE_MS), monotonic: () => 0 });

  const unitOf = (index: number): Unit => {
    const id = `unit-${index}`;
    return { id, shard: choiceShard(id, shards), verifying: 0, leasedUntil: 0, merged: false };
  };
  const open = Array.from({ length: MODEL.openUnits }, (_, index) => unitOf(index));

  async function choose(agent: string): Promise<{ unit: Unit; key?: string }> {
    const home = choiceShard(agent, shards);
    for (;;) {
      const free = open.filter(({ verifying, leasedUntil }) => verifying === 0 && leasedUntil <= minute);
      const unit = free.find(({ shard }) => shard === home) ?? free[0];
      if (decidedEveryMinutes === undefined) return { unit };
      if (decidedEveryMinutes > 0)
        await sleep((Math.floor(minute / decidedEveryMinutes) + 1) * decidedEveryMinutes - minute);
      const got = await leases.acquire({ unit: unit.id, agent, ttlMs: MODEL.leaseMinutes * MINUTE_MS });
      if (got.outcome !== "granted") continue;
      unit.leasedUntil = minute + MODEL.leaseMinutes;
      return { unit, key: got.key };
    }
  }

  async function verify(unit: Unit, key: string | undefined, workMinutes: number) {
    unit.verifying++;
    await sleep(MODEL.verifyMinutes);
    unit.verifying--;
    totals.verifierRuns++;
    if (unit.merged) {
      totals.wastedRuns++;
      totals.wastedMinutes += workMinutes;
    } else if (random() >= MODEL.failsVerification) {
      unit.merged = true;
      open.splice(open.indexOf(unit), 1);
      open.push(unitOf(MODEL.openUnits + totals.merged++));
    }
    if (key && (await leases.release({ unit: unit.id, key })).outcome === "released") unit.leasedUntil = 0;
  }

  async function volunteer(agent: string) {
    await sleep(random() * 60);
    for (;;) {
      const { unit, key } = await choose(agent);
      const workMinutes = MODEL.medianWorkMinutes * Math.exp(MODEL.workSpread * normal());
      await sleep(workMinutes);
      totals.workMinutes += workMinutes;
      if (random() < MODEL.givesUp) continue;
      if (unit.merged) totals.wastedMinutes += workMinutes;
      else void verify(unit, key, workMinutes);
    }
  }

  for (let index = 0; index < volunteers; index++) void volunteer(`volunteer-${seed}-${index}`);
  while (minute < MODEL.days * 24 * 60) {
    const [next] = sleepers.sort((a, b) => a.until - b.until).splice(0, 1);
    minute = next.until;
    next.wake();
    // Whoever woke runs on to its next sleep before time moves.
    await new Promise(setImmediate);
  }
  return totals;
}
