// The real store, on a model of git and on virtual time. The same seed gives the same races on any machine.
import { expect, onTestFinished, test, vi } from "vitest";
import type { Leases } from "../../../src/leases/index.js";
import { Branches } from "../../../src/leases/stores/git/branches.js";
import { seededRandom } from "../../support/random.js";
import { granted } from "../conformance/suite.js";
import { ModelRemote } from "./model-remote.js";
import { client } from "./remote.js";

const DELAY_MS = 100;
const CALL_MS = DELAY_MS + 30;

async function world(seed: number, clients: number, { skewMs = 0, workMs = 30 } = {}) {
  const random = seededRandom(seed);
  const remote = new ModelRemote(random, DELAY_MS, workMs);
  const calls = ["fetch", "push", "write", "readFiles"] as const;
  const spies = calls.map((name) =>
    vi.spyOn(Branches.prototype, name).mockImplementation(remote.branches[name] as never),
  );
  spies.push(vi.spyOn(Math, "random").mockImplementation(random) as never);
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
  });
  const connect = () => client("git+file:///model", { create: true, clock: remote.clock(skewMs * (2 * random() - 1)) });
  const all: Leases[] = [];
  while (all.length < clients) all.push(await remote.run(connect()));
  const newcomer = await remote.run(connect());

  /** Each client acquires and releases for as long as `goesOn` says. The result is each one's number of operations. */
  function crowd(goesOn: () => boolean) {
    return Promise.all(
      all.map(async (leases, index) => {
        let operations = 0;
        while (goesOn()) {
          const unit = `unit-${index}-${operations}`;
          const { key } = granted(await leases.acquire({ unit, agent: `agent-${index}` }));
          if (goesOn()) operations++;
          expect(await leases.release({ unit, key })).toMatchObject({ outcome: "released" });
          if (goesOn()) operations++;
        }
        return operations;
      }),
    );
  }

  /** Runs `work` once a line has formed. The crowd goes on until it is done. */
  async function inCrowd<T>(work: () => Promise<T>) {
    let isDone = false;
    const worked = remote
      .clock()
      .sleep(30_000)
      .then(work)
      .finally(() => (isDone = true));
    return (await remote.run(Promise.all([worked, crowd(() => !isDone)])))[0];
  }

  async function msTaken(work: () => Promise<unknown>) {
    const start = remote.elapsedMs;
    await work();
    return remote.elapsedMs - start;
  }

  return { remote, newcomer, crowd, inCrowd, msTaken };
}

test.each([
  { seed: 1, workMs: 30, skewMs: 0 },
  { seed: 2, workMs: 65, skewMs: 0 },
  { seed: 3, workMs: 30, skewMs: 2000 },
])("32 writers on one branch each get at least a quarter of an equal share: %o", async ({ seed, ...machine }) => {
  const { remote, crowd } = await world(seed, 32, machine);
  const end = remote.elapsedMs + 60_000;
  const counts = await remote.run(crowd(() => remote.elapsedMs < end));
  const total = counts.reduce((sum, count) => sum + count);
  expect(Math.min(...counts) / (total / 32)).toBeGreaterThanOrEqual(0.25);
  // Fairness is not bought with an idle branch: it takes over 40% of the commits that a lone writer could push.
  expect(total).toBeGreaterThan((0.4 * 60_000) / (DELAY_MS + machine.workMs));
});

test("a holder whose lease is shorter than the line still renews it in time", async () => {
  const { remote, newcomer, inCrowd } = await world(4, 32);
  await inCrowd(async () => {
    const { key } = granted(await newcomer.acquire({ unit: "short", agent: "ada", ttlMs: 10_000 }));
    for (let renewals = 0; renewals < 4; renewals++) {
      await remote.clock().sleep(3000);
      expect(await newcomer.renew({ unit: "short", key })).toMatchObject({ outcome: "renewed" });
    }
  });
});

test("writers that have long stood in line still wait for a change of settings", async () => {
  const { remote, newcomer, inCrowd } = await world(5, 32);
  const grantsMeanwhile = await inCrowd(async () => {
    const { sleep, now } = remote.clock();
    remote.rewrite("head.json", (head) => ({ ...head, quietUntil: now() + 10_000 }));
    const before = await newcomer.list();
    await sleep(8000);
    return { before: before.leases, after: (await newcomer.list()).leases };
  });
  expect(grantsMeanwhile.after).toEqual(grantsMeanwhile.before);
});

test.each([20_000, 2 ** 50, -1, "soon"])(
  "a recorded wait of %o with nobody in line costs one look, once",
  async (waitMs) => {
    const { remote, newcomer, msTaken } = await world(6, 0);
    remote.rewrite("head.json", (head) => ({ ...head, waitMs }));
    const acquire = (unit: string) => remote.run(msTaken(() => newcomer.acquire({ unit, agent: "ada" }).then(granted)));
    expect(await acquire("first")).toBeLessThan(16 * CALL_MS);
    await remote.run(remote.clock().sleep(5 * CALL_MS));
    expect(await acquire("second")).toBeLessThan(3 * CALL_MS);
  },
);
