import { expect, test } from "vitest";
import { NO_FAULTS } from "../simulator/process.js";
import { MINUTE, World } from "../simulator/world.js";

const light = { process: "light" } as const;

test.each(["done", "blocked", "questions"] as const)(
  "under budget.usd, a run that says %s and reports no cost is recorded, and no other follows until a person acts",
  async (status) => {
    const world = World.withEpic({ T1: [], T2: [] }, { ...light, budget: { usd: 5 } });
    world.agents.script("implement", { status, usd: null });
    for (let drives = 0; drives < 3; drives++) await world.drive();
    expect([world.ran(), world.epic.usage.runs]).toEqual([["T1 implement"], 1]);
    expect(world.status().waitingOn[0]).toMatchObject({ kind: "budget", command: "drover unblock E1" });

    world.people.command({ command: "unblock" });
    await world.drive();
    expect(world.merged()).toContain("T2");
  },
);

test("with budget.usd taken out, an epic goes on from the work of the run that reported no cost", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, budget: { usd: 5 } });
  world.agents.always("implement", { usd: null });
  await world.drive();
  world.config = { ...world.config, budget: {} };
  await world.drive();

  expect([world.merged(), world.ran("implement")]).toEqual([["T1"], ["T1 implement"]]);
});

test("a run is recorded though its step then breaks off", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  world.faults = { ...NO_FAULTS, fullDisk: 1 };
  await world.finish(driver);

  expect([world.waits(), world.epic.usage]).toEqual([["environment"], { runs: 1, tokens: 1000, usd: 0.25 }]);
});

test("a run that cost something before its login lapsed is recorded, and so is a failed probe that did", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { ends: "environment" }, { status: "capacity" });
  world.agents.script("probe", { ends: "failed" });
  for (let drives = 0; drives < 3; drives++) await world.drive();

  expect([world.ran(), world.epic.usage.runs]).toEqual([["T1 implement", "T1 implement", "probe"], 3]);
});

test("an absurd count of tokens is recorded as a large number, which spends the budget", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, budget: { tokens: 10_000 } });
  world.agents.script("implement", { tokens: 1e308 + 1e308 });
  await world.drive();

  expect([world.epic.usage.tokens, world.waits()]).toEqual([1e12, ["budget"]]);
});

test("no agent starts for a ticket that was cancelled while the reply to its dispatch was lost", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = world.start();
  await world.until(() => world.epic.head !== null);
  world.faults = { ...NO_FAULTS, lostReply: 0.5 };
  world.onLostPush = () => {
    if (world.ticket("T1").running?.step === "implement") world.people.command({ command: "cancel", ticket: "T1" });
  };
  await world.finish(driver);

  expect([world.stateOf("T1"), world.ran("implement")]).toEqual(["cancelled", []]);
});

test("the janitor stops a dead driver's agent, and leaves its work for the next drive", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { takesMs: 10 * MINUTE, adds: { "half.ts": "half\n" } });
  const driver = await world.driveUntil("T1 implement");
  await world.advance(6 * MINUTE);
  driver.kill();
  await world.finish(world.janitor());
  expect(world.workers.alive.size).toBe(0);

  await world.drive();
  expect(world.tip().tree).toHaveProperty(["half.ts"]);
});

test("a deposed driver that wakes, at any point of a step's start, leaves no worker beside its successor's", async () => {
  for (let lagMs = 0; lagMs <= 300; lagMs += 20) {
    const world = World.withEpic({ T1: [] }, light);
    world.agents.always("implement", { takesMs: 10 * MINUTE });
    const sleeper = world.start();
    await world.until(() => world.ticket("T1").running !== null);
    await world.advance(lagMs);
    sleeper.pause();
    await world.advance(2 * MINUTE);
    const successor = await world.driveUntil("T1 implement");
    sleeper.diesAtNextWorker = true;
    await world.finish(sleeper);

    expect([...world.workers.alive.values()].map(({ parent }) => parent.name)).toEqual([successor.name]);
  }
});
