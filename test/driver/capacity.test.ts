import { expect, test } from "vitest";
import { MINUTE, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const capacity = { status: "capacity" } as const;
const tiersOf = (world: World, step: string) => world.agents.runs.filter((run) => run.step === step).map((r) => r.tier);

test.each(["spec", "spec-review", "coherence", "epic-review", "review", "implement", "test", "docs"])(
  "%s parks when its model is unavailable, at no attempt, and runs first after a probe of that model",
  async (step) => {
    const world = World.withEpic({ T1: [] }, { retryCeiling: 1 });
    world.agents.script(step, capacity);
    await world.drive();
    expect(world.status().waitingOn).toMatchObject([{ kind: "capacity" }]);
    expect(world.status().notices.at(-1)).toMatchObject({ kind: "CAPACITY_PARK" });

    const parked = world.agents.runs.length - 1;
    await world.drive();
    const [{ tier }, ...next] = world.agents.runs.slice(parked, parked + 3);
    expect(next).toMatchObject([
      { step: "probe", tier },
      { step, tier },
    ]);
    expect(world.waits()).toEqual(["epic-merge"]);
  },
);

test.each(["assess", "plan", "plan-review"])("%s falls back to the capable tier, and owes nothing", async (step) => {
  const world = World.withEpic({ T1: [] });
  world.agents.script(step, capacity);
  await world.drive();

  expect(tiersOf(world, step)).toEqual(["frontier", "capable"]);
  expect(world.events("tier-lowered")).toMatchObject([{ step, makeup: false }]);
  expect(tiersOf(world, "final-review")).toEqual(["frontier"]);
});

test("the final review falls back and owes a make-up, which the epic's review pays once", async () => {
  const world = World.withEpic({ T1: [], T2: [] });
  world.agents.script("T1 final-review", capacity);
  await world.drive();
  world.people.command({ command: "revise", text: "One more thing." });
  await world.drive();

  expect(tiersOf(world, "final-review").slice(0, 3)).toEqual(["frontier", "capable", "frontier"]);
  expect(world.status().notices.at(-1)).toMatchObject({ kind: "FABLE_MAKEUP", ticket: "T1" });
  const reviews = world.agents.runs.filter(({ step }) => step === "epic-review");
  expect(reviews.map(({ briefing }) => briefing.makeups)).toEqual([
    [{ ticket: "T1", sha: world.ticket("T1").mergeSha }],
    [],
  ]);
});

test("a plan can ask for the capable tier, and the operator can choose a role's", async () => {
  const world = World.withEpic({ T1: [] });
  const { roles } = world.config;
  world.config.roles = { ...roles, spec: { ...roles.spec, tier: "standard" } };
  world.agents.script("plan", { needsCapable: true });
  await world.drive();

  expect(["spec", "implement", "docs"].flatMap((step) => tiersOf(world, step))).toEqual([
    "standard",
    "capable",
    "fast",
  ]);
});

test("a probe that fails leaves the epic parked, and the journal as it was", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.limit("standard", 60 * MINUTE);
  await world.drive();
  const { seq } = world.epic;

  expect(await world.drive()).toMatchObject({ exit: "parked", reason: "The standard model is still unavailable." });
  expect([world.ran(), world.epic.seq]).toEqual([["T1 implement", "probe"], seq]);
});

test("no probe is sent before a known reset: --once exits, and a plain drive waits it out with no lease", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.limit("standard", 10 * MINUTE, true);
  await world.drive({ once: true });
  await world.drive({ once: true });
  const driver = world.start();
  await world.advance(9 * MINUTE);
  expect([world.ran(), (await world.leases.list()).leases]).toEqual([["T1 implement"], []]);

  await world.finish(driver);
  expect([world.ran("probe").length, world.merged()]).toEqual([1, ["T1"]]);
});

test("flapping between a good probe and a refused step ends at the ceiling", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.always("implement", capacity);
  for (let drives = 0; drives < 8; drives++) await world.drive();

  expect([world.ran("implement").length, world.waits()]).toEqual([4, ["blocked T1"]]);
});

test.each([{ runs: 2 }, { tokens: 2000 }, { usd: 0.5 }])(
  "a budget of %o parks before the next agent",
  async (budget) => {
    const world = World.withEpic({ T1: [], T2: [] }, { ...light, budget });
    await world.drive();
    await world.drive();
    expect([world.ran().length, world.waits(), world.escalations.length]).toEqual([2, ["budget"], 1]);

    world.config = { ...world.config, budget: {} };
    await world.drive();
    expect(world.merged()).toEqual(["T1", "T2"]);
  },
);

test("side by side, lanes do not overshoot a budget of runs", async () => {
  const tickets = { T1: { files: ["a.ts"] }, T2: { files: ["b.ts"] }, T3: { files: ["c.ts"] } };
  const world = World.withEpic(tickets, { ...light, lanes: 3, budget: { runs: 2 } });
  await world.drive();

  expect(world.ran()).toHaveLength(2);
});

test("a spent budget also stops the agent that would resolve a conflict with the base", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, budget: { runs: 3 } });
  const driver = await world.driveUntil("T1 implement");
  world.people.push("main", { "src/T1.ts": "by hand\n" });
  await world.finish(driver);

  expect([world.ran().length, world.waits()]).toEqual([3, ["budget"]]);
});

test("a budget in dollars, with an agent that reports no cost, is a config error", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, budget: { usd: 5 } });
  world.agents.always("implement", { usd: null });

  expect(await world.drive()).toMatchObject({ exit: "error", error: { code: "usage" } });
  expect(world.ran()).toHaveLength(1);
});

test("the park of a ticket that was cancelled does not keep a ready epic from a stricter verify", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  await world.drive();
  world.people.command({ command: "revise", text: "One more thing." });
  world.agents.script("revise-1 implement", capacity);
  await world.drive();
  world.people.command({ command: "cancel", ticket: "revise-1" });
  world.config = { ...world.config, verify: "verify more" };
  await world.drive();

  expect(world.referee.isGreen(world.tip(), "verify more")).toBe(true);
  expect(world.waits()).toEqual(["epic-merge"]);
});
