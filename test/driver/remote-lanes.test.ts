import { expect, test, vi } from "vitest";
import { landingOrder } from "../../src/epic/rules/select.js";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const hostsOf = (world: World, step: string) => world.agents.runs.filter((r) => r.step === step).map((r) => r.host);

test("workers deliver side by side, and the driver verifies again and merges", async () => {
  const world = World.withEpic({ T1: { files: ["a.ts"] }, T2: { files: ["b.ts"] } }, light);
  world.agents.always("implement", { takesMs: MINUTE });
  const workers = [world.work({ host: "east" }), world.work({ host: "west" })];
  await world.drive({ deliver: false });

  expect(hostsOf(world, "implement").sort()).toEqual(["east", "west"]);
  expect([hostsOf(world, "coherence"), world.waits()]).toEqual([["laptop", "laptop"], ["epic-merge"]]);
  for (const worker of workers) expect(await world.finish(worker)).toMatchObject({ exit: "parked" });
});

test("a worker that wakes after its ticket went to another moves no ref", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = world.start({ deliver: false });
  const sleeper = world.work({ host: "east" });
  await world.reach("T1 implement");
  sleeper.pause();
  world.work({ host: "west" });
  await world.finish(driver);
  const tips = new Map(world.remote.tips);
  await world.finish(sleeper);

  expect([hostsOf(world, "implement"), world.merged()]).toEqual([["east", "west"], ["T1"]]);
  expect(world.remote.tips).toEqual(tips);
});

test("a killed worker's files reach its successor on the same machine", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { adds: { "half.ts": "half\n" }, takesMs: 10 * SECOND });
  const driver = world.start({ deliver: false });
  const doomed = world.work();
  await world.reach("T1 implement");
  await world.advance(6 * SECOND);
  doomed.kill();
  world.work();
  await world.finish(driver);

  expect(world.tip().tree["half.ts"]).toBe("half\n");
});

test.each(["environment", "capacity"])("a drive that leaves delivery to others lifts a park for %s", async (kind) => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("implement", kind === "capacity" ? { status: "capacity" } : { ends: "environment" });
  await world.drive();
  expect(world.waits()).toEqual([expect.stringContaining(kind)]);

  await world.drive({ deliver: false, once: true });
  expect(world.waits()).toEqual([]);
});

test("a fleet asks the lease store for few tickets that others have, and every worker gets its share", async () => {
  const tickets = Object.fromEntries(Array.from({ length: 48 }, (_, n) => [`T${n + 1}`, []]));
  const world = World.withEpic(tickets, { ...light, overlap: "allow" });
  world.agents.always("implement", { takesMs: MINUTE });
  const { acquire } = world.leases;
  let conflicts = 0;
  world.leases.acquire = async (request) => {
    const answer = await acquire.call(world.leases, request);
    if (answer.outcome === "conflict") conflicts++;
    return answer;
  };
  const hosts = Array.from({ length: 16 }, (_, n) => `host-${n}`);
  for (const host of hosts) world.work({ host });
  await world.drive({ deliver: false });

  const shares = hosts.map((host) => hostsOf(world, "implement").filter((other) => other === host).length);
  expect(Math.min(...shares)).toBeGreaterThanOrEqual(2);
  expect(conflicts).toBeLessThan(2 * 48);
});

test("a worker with no lane free stops its agent within seconds of a cancellation", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.always("implement", { takesMs: 10 * MINUTE });
  world.start({ deliver: false });
  const worker = world.work({ host: "east" });
  const agents = () => [...world.workers.alive.values()].filter(({ parent }) => parent === worker);
  await world.reach("T1 implement");
  await world.advance(2 * SECOND);
  expect(agents()).toHaveLength(1);
  world.people.command({ command: "cancel", ticket: "T1" });
  await world.advance(10 * SECOND);

  expect(agents()).toEqual([]);
});

test("tickets that are delivered together join the merge queue in one entry, and land by urgency", async () => {
  const tickets = { T1: { priority: 3 }, T2: { priority: 1 }, T3: { priority: 2 } };
  const world = World.withEpic(tickets, { ...light, overlap: "allow", coherence: "ahead", lanes: 3 });
  await world.drive({ deliver: false, once: true });
  await world.finish(world.work({ once: true }));
  const driver = world.start({ deliver: false });
  await world.until(() => world.ticket("T1").running?.step === "merge");
  const seqs = ["T1", "T2", "T3"].map((id) => world.ticket(id).running?.seq);
  const foretold = landingOrder(world.epic, world.policy);
  await world.finish(driver);

  expect(new Set(seqs).size).toBe(1);
  expect([foretold, world.merged()]).toEqual([["T2", "T3", "T1"], foretold]);
});

test("a crowd of busy workers looks at the remote about as often as a few would", async () => {
  const tickets = Object.fromEntries(Array.from({ length: 24 }, (_, n) => [`T${n + 1}`, []]));
  const world = World.withEpic(tickets, { ...light, overlap: "allow", driverTtlMs: 45 * MINUTE, pollEveryMs: MINUTE });
  world.agents.always("implement", { takesMs: 10 * MINUTE });
  const workers = Array.from({ length: 24 }, (_, n) => world.work({ host: `host-${n}` }));
  world.start({ deliver: false });
  await world.until(() => world.ran("implement").length === 24);
  await world.advance(MINUTE);
  const requests = workers.map((worker) => vi.spyOn(worker, "request"));
  await world.advance(MINUTE);

  // A look every five seconds would be 288.
  expect(requests.flatMap(({ mock }) => mock.calls).length).toBeLessThan(200);
});
