import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { Git } from "../../../src/git/git.js";
import { advise } from "../../../src/leases/stats.js";
import { Pace } from "../../../src/leases/stores/git/pace.js";
import { git, scratch } from "../../support/repository.js";
import { racers } from "../conformance/race.js";
import { eventsOf, granted } from "../conformance/suite.js";
import { bareRemote, client, remoteFrom } from "./remote.js";

const units = (count: number) => Array.from({ length: count }, (_, index) => `T${index}`);

function gitCommands() {
  const spy = vi.spyOn(Git.prototype, "attempt");
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([args]) => args[0]);
}

test("a warm client pushes without fetching, and its callers share one push across all shards", async () => {
  const leases = await client(bareRemote().address, { create: { shards: 4 } });
  const commands = gitCommands();
  const got = await Promise.all(units(40).map((unit) => leases.acquire({ unit, agent: "ada" })));
  await Promise.all(got.map(granted).map(({ lease, key }) => leases.release({ unit: lease.unit, key })));
  expect(commands()).toEqual(["push", "push"]);
});

test("a cold client downloads one commit, however long the history", async () => {
  const { address, directory } = bareRemote();
  const leases = await client(address, { create: true });
  for (const unit of units(3)) await leases.acquire({ unit, agent: "ada" });
  const stateDirectory = scratch();
  await (await client(address, { stateDirectory })).list();
  const [objects] = readdirSync(stateDirectory, { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith("objects"),
  );
  const listing = await new Git(directory).run(["cat-file", "--batch-all-objects", "--batch-check"], {
    env: { GIT_OBJECT_DIRECTORY: `${stateDirectory}/${objects}` },
  });
  expect(listing.match(/ commit /g)).toHaveLength(1);
});

test("resharding keeps leases, released keys, caps and rising tokens, and a stale client follows it", async () => {
  const { address, directory } = bareRemote();
  const leases = await client(address, { create: { agentCap: 6 } });
  const stale = await client(address);
  const held = (await Promise.all(units(6).map((unit) => stale.acquire({ unit, agent: "ada" })))).map(granted);
  const spent = { unit: "spent", agent: "bob", key: "a-key-of-my-own-making" };
  let { token } = granted(await leases.acquire(spent)).lease;
  await leases.release(spent);

  for (const shards of [8, 2, 5]) {
    await leases.configure({ shards });
    expect(await stale.acquire(spent)).toMatchObject({ reason: "released" });
    expect(await stale.acquire({ unit: "one-more", agent: "ada" })).toMatchObject({ reason: "agent-cap" });
    const renewals = await Promise.all(held.map(({ lease, key }) => stale.renew({ unit: lease.unit, key })));
    expect(renewals).toMatchObject(held.map(({ lease }) => ({ lease: { token: lease.token } })));
    const again = granted(await stale.acquire({ unit: "spent", agent: "bob" }));
    expect(again.lease.token).toBeGreaterThan(token);
    token = again.lease.token;
    await stale.release({ unit: "spent", key: again.key });
  }
  expect(git(directory, "ls-tree", "--name-only", "drover/claims-7")).toBe("head.json\nstore.json");
  expect((await eventsOf(leases)).filter((event) => event.event_type === "renewed")).toHaveLength(18);
});

test("under a reshard, batches from rival clients still give each unit to one of them", async () => {
  const { address } = bareRemote();
  const operator = await client(address, { create: { shards: 3 } });
  const rivals = await Promise.all([0, 1, 2, 3].map(() => client(address)));
  const batches = rivals.flatMap((rival, n) => units(12).map((unit) => rival.acquire({ unit, agent: `a${n}` })));
  const [answers] = await Promise.all([Promise.all(batches), operator.configure({ shards: 7 })]);
  const winners = answers.flatMap((got) => (got.outcome === "granted" ? got.lease : []));
  expect(winners).toHaveLength(12);
  expect((await operator.list()).leases).toEqual(expect.arrayContaining(winners));
});

test("processes that share one cache all get their units, and the store counts their retries", async () => {
  const { address } = bareRemote();
  const leases = await client(address, { create: true });
  const start = await racers(address, 4, { DROVER_STATE_DIR: scratch() });
  for (const got of await start((index) => ({ unit: `T${index}`, agent: "ada" }))) granted(got);
  // This client's cache is from before all that, so its first push must lose.
  granted(await leases.acquire({ unit: "last", agent: "bob" }));
  const stats = await leases.stats();
  expect(stats).toMatchObject({ live: 5, attempts: 5, liveByAgent: [{ agent: "ada", leases: 4 }, { agent: "bob" }] });
  expect(stats.retries).toBeGreaterThan(0);
});

test("clients that race to make a store end up with the same one", async () => {
  const { address } = bareRemote();
  const all = await Promise.all([1, 2, 3].map((shards) => client(address, { create: { shards } })));
  expect(new Set(await Promise.all(all.map((leases) => leases.storeId()))).size).toBe(1);
});

test("a writer that keeps winning steps aside, and sooner once it has seen a rival", async () => {
  const sleep = vi.fn(async () => undefined);
  const pace = new Pace({ ...systemClock, monotonic: () => 0, sleep });
  const winsBeforePause = async () => {
    sleep.mockClear();
    for (let wins = 1; ; wins++) {
      pace.won([0], 100);
      await pace.giveWay([0]);
      if (sleep.mock.calls.length > 0) return wins;
    }
  };
  expect(await winsBeforePause()).toBe(16);
  pace.sawCache([0], true);
  expect(await winsBeforePause()).toBe(2);
  expect(sleep).toHaveBeenCalledWith(300);
});

test("stats advise shards above one retry per operation, and the service when shards do not help", () => {
  expect([advise(1, 1), advise(1.1, 1), advise(1.1, 64)].map(({ store }) => store)).toEqual([
    "keep",
    "shards",
    "service",
  ]);
});

test("a store of format 1 is still read and written", async () => {
  const clock = { ...systemClock, now: () => Date.parse("2026-01-01T00:30:00Z") };
  const leases = await client(remoteFrom("lease-store-v1.fast-export").address, { clock });
  const key = "a-key-of-my-own-making";
  expect(await leases.renew({ unit: "held", key })).toMatchObject({ lease: { agent: "ada", metadata: { host: "a" } } });
  expect(await leases.acquire({ unit: "spent", agent: "bob", key })).toMatchObject({ reason: "released" });
  expect(await leases.acquire({ unit: "other", agent: "ada" })).toMatchObject({ reason: "agent-cap" });
  expect(await eventsOf(leases)).toHaveLength(5);
});
