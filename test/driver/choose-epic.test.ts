import { expect, test } from "vitest";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const light = { process: "light" } as const;

test("nothing runs before a sign-off, and the heartbeat says so", async () => {
  const world = new World();

  expect(await world.drive()).toMatchObject({ exit: "no-op", reason: "No epic is signed off." });
  expect(world.remote.heartbeat).toMatchObject({ host: "laptop", outcome: "no-op: No epic is signed off." });
});

test("with no action to take, a drive takes no lease, runs no agent and writes nothing", async () => {
  const world = World.withEpic({ T1: [] }, light);
  await world.drive();
  const grants = async () => (await world.leases.history()[Symbol.asyncIterator]().next()).value.events.length;
  const before = [world.epic.seq, world.ran(), await grants()];

  expect(await world.drive()).toMatchObject({ exit: "no-op" });
  expect([world.epic.seq, world.ran(), await grants()]).toEqual(before);
});

test("a live driver makes another a no-op, and of two that start together one drives", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const racers = [world.start(), world.start({ host: "server" })];
  await world.reach("T1 implement");

  expect((await world.drive({ host: "third" })).reason).toMatch(/^A driver is live/);
  for (const racer of racers) await world.finish(racer);
  expect(racers.map(({ result }) => result?.exit).sort()).toEqual(["no-op", "parked"]);
  expect(world.ran("implement")).toEqual(["T1 implement"]);
});

test("a second epic is escalated once, and waits until the first is at Gate 2", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("T1 implement", { status: "blocked" });
  await world.drive();
  world.people.signOff({ U1: [] }, { id: "E2" });
  await world.drive();
  await world.drive({ epic: "E2" });

  expect(world.ran()).toEqual(["T1 implement"]);
  expect(world.escalations.filter(({ kind }) => kind === "second-epic")).toMatchObject([{ epic: "E2" }]);

  world.people.command({ command: "unblock" });
  await world.drive();
  await world.drive();
  expect([world.merged("E1"), world.merged("E2")]).toEqual([["T1"], ["U1"]]);
});

test("of two epics that have not started, only a named one starts; a paused one is not active", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.people.signOff({ U1: [] }, { id: "E2" });
  world.agents.script("U1 implement", { status: "blocked" });

  expect((await world.drive()).reason).toMatch(/name the one to start/);
  await world.drive({ epic: "E2" });
  expect(world.ran()).toEqual(["U1 implement"]);

  world.people.command({ command: "pause" }, "E2");
  await world.drive();
  expect(world.merged()).toEqual(["T1"]);
});

test("on the same host a dead driver is succeeded at once: its worker is stopped and its files are kept", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("T1 implement", { adds: { "half.ts": "half\n" }, takesMs: 10 * SECOND });
  const first = await world.driveUntil("T1 implement");
  await world.advance(6 * SECOND);
  first.kill();
  const killedAt = world.time.now;
  await world.driveUntil("T1 implement");

  expect(world.time.now - killedAt).toBeLessThan(5 * SECOND);
  expect(world.agents.runs[1].files["half.ts"]).toBe("half\n");
  expect([...world.workers.alive.values()].map(({ parent }) => parent.alive)).toEqual([true]);
  expect(world.epic.owner?.tookOverFrom).toBe(world.events("run-started")[0].run);
  expect(world.ticket("T1").attempts).toBe(0);
});

test("another host waits for a dead driver's lease to expire", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();

  expect(await world.drive({ host: "server" })).toMatchObject({ exit: "no-op" });
  await world.advance(2 * MINUTE);
  await world.drive({ host: "server" });
  expect(world.ran()).toEqual(["T1 implement", "T1 pr-review", "T1 pr-review", "T1 coherence", "epic-review"]);
});

test("a driver that wakes with its lease expired and no successor goes on", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  driver.pause(true);
  await world.advance(46 * MINUTE);

  expect(await world.finish(driver)).toMatchObject({ exit: "parked" });
  expect(world.ran("implement")).toHaveLength(1);
  expect(world.merged()).toEqual(["T1"]);
});

test("a driver that hears of a successor while it gives up a lapsed lease does not start again", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("T1 implement", { takesMs: 5 * MINUTE });
  const driver = await world.driveUntil("T1 implement");
  const { release } = world.leases;
  world.leases.release = async (request) => {
    world.leases.release = release;
    await new Promise<void>((resolve) => world.time.after(10 * MINUTE, resolve));
    return release(request);
  };
  driver.pause();
  await world.advance(2 * MINUTE);
  driver.resume();
  await world.advance(5 * SECOND);
  await world.drive({ host: "server" });

  expect(await world.finish(driver)).toMatchObject({ exit: "taken-over" });
  expect(world.events("run-started")).toHaveLength(2);
  expect(world.merged()).toEqual(["T1"]);
});

test("a driver that sleeps through a grant asks for it again", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const { acquire } = world.leases;
  const driver = world.start();
  world.leases.acquire = (request) => {
    world.leases.acquire = acquire;
    driver.pause();
    return acquire(request);
  };
  await world.advance(5 * MINUTE);

  expect(await world.finish(driver)).toMatchObject({ exit: "parked" });
  expect(world.merged()).toEqual(["T1"]);
});

test("a person's commit on the epic branch is work, and gets a verdict", async () => {
  const world = World.withEpic({ T1: [] }, light);
  await world.drive();
  const { sha } = world.people.push("epic/E1", { "notes.md": "by hand\n" });
  await world.drive();

  expect(world.status().register).toMatchObject([{ ticket: "T1" }, { sha, ticket: null, verdict: "ALIGNED" }]);
  expect(world.ran("epic-review")).toHaveLength(2);
});

test("a ticket that a person merged by hand is never run again", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();
  world.people.merge("ticket/E1/T1", "epic/E1");
  await world.drive();

  expect(world.ran()).toEqual(["T1 implement", "T1 pr-review", "T1 coherence", "epic-review"]);
});

test("a cancelled ticket that a person merges by hand counts as merged, for as long as that merge stands", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();
  world.people.command({ command: "cancel", ticket: "T1" });
  const merge = world.people.merge("ticket/E1/T1", "epic/E1");
  await world.drive();

  expect(world.status().tickets).toMatchObject([{ state: "merged", mergeSha: merge?.sha }]);

  world.people.move("epic/E1", merge?.parents[0] ?? null);
  await world.drive({ takeOver: true });
  expect(world.status().tickets).toMatchObject([{ state: "cancelled", mergeSha: null }]);
});

test("a rewritten epic branch is not offered for merging, until it is restored or taken over", async () => {
  const world = World.withEpic({ T1: [] }, light);
  await world.drive();
  const head = world.tip();
  world.people.move("epic/E1", head.parents[0]);
  await world.drive();
  expect(world.status().waitingOn).toMatchObject([{ kind: "environment", command: "drover drive E1 --take-over" }]);

  world.people.move("epic/E1", head);
  await world.drive();
  expect(world.waits()).toEqual(["epic-merge"]);

  world.people.move("epic/E1", head.parents[0]);
  await world.drive({ takeOver: true });
  expect([world.merged(), world.waits()]).toEqual([[], ["blocked T1"]]);

  world.people.command({ command: "unblock", ticket: "T1" });
  await world.drive();
  expect([world.merged(), world.waits(), world.ran("implement")]).toEqual([["T1"], ["epic-merge"], ["T1 implement"]]);
});

test("a host that never had the lost commits can take a rewritten branch over, even in a capacity park", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.limit("frontier", 10 * MINUTE);
  await world.drive();
  world.people.move("epic/E1", world.tip().parents[0]);
  world.people.push("ticket/E1/T1", { "notes.md": "by hand\n" });

  expect(await world.drive({ host: "server", takeOver: true })).toMatchObject({ exit: "parked" });
  await world.advance(10 * MINUTE);
  world.people.command({ command: "unblock", ticket: "T1" });
  await world.drive({ host: "server" });
  expect(world.waits()).toEqual(["epic-merge"]);
});

test("a ticket whose merge by hand is lost goes on from where its lane stood", async () => {
  const world = World.withEpic({ T1: [] });
  (await world.driveUntil("T1 plan")).kill();
  world.people.push("ticket/E1/T1", { "hand.ts": "by hand\n" });
  const merge = world.people.merge("ticket/E1/T1", "epic/E1", { message: "Drover-Ticket: T1" });
  await world.drive();
  world.people.move("epic/E1", merge?.parents[0] ?? null);
  await world.drive({ takeOver: true });
  world.people.command({ command: "unblock", ticket: "T1" });
  await world.drive();

  expect(world.ran("spec", "plan", "implement")).toEqual(["T1 spec", "T1 plan", "T1 plan", "T1 implement"]);
});

test("a host cleans up after its dead run though the ticket went on elsewhere, and its branch is gone", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 implement")).kill();
  await world.advance(2 * MINUTE);
  (await world.driveUntil("T1 pr-review", { host: "server" })).kill();
  world.people.move("ticket/E1/T1", null);
  await world.advance(2 * MINUTE);

  expect(await world.drive()).toMatchObject({ reason: "E1 is ready for you to merge." });
});

test("a driver and a worker that clean up after the same dead run do not trip each other", async () => {
  for (let lagMs = 0; lagMs <= 600; lagMs += 50) {
    const world = World.withEpic({ T1: [] }, light);
    await world.drive({ deliver: false, once: true });
    const doomed = world.work({ host: "laptop" });
    await world.reach("T1 implement");
    doomed.kill();
    const driver = world.start();
    await world.advance(lagMs);
    const worker = world.work({ host: "laptop" });

    expect([await world.finish(driver), await world.finish(worker)]).toMatchObject([
      { exit: "parked" },
      { exit: "parked" },
    ]);
  }
});

test("a branch that is already red parks as environment before any spend, on each host", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.people.push("main", { "a.ts": "BUG\n" });
  await world.drive();
  expect([world.ran(), world.waits()]).toEqual([[], ["environment"]]);

  world.people.mend("main");
  (await world.driveUntil("T1 implement")).kill();
  await world.advance(2 * MINUTE);
  await world.drive({ host: "server" });
  expect(world.events("green").map(({ host }) => host)).toEqual(["laptop", "server"]);
});

test("a take-over that sleeps at any point of its boot does not depose a driver that came after it", async () => {
  for (let effects = 1; effects < 25; effects++) {
    const world = World.withEpic({ T1: [] }, light);
    const sleeper = world.start({ takeOver: true });
    while (sleeper.effects < effects) await world.advance(5);
    sleeper.pause();
    await world.advance(2 * MINUTE);
    await world.drive({ host: "server" });
    const { owner } = structuredClone(world.epic);
    sleeper.resume();
    await world.finish(sleeper);

    expect(world.epic.owner?.token).toBeGreaterThanOrEqual(owner?.token ?? Number.NaN);
    expect(world.merged()).toEqual(["T1"]);
  }
});
