import { expect, test } from "vitest";
import { CLASH } from "../simulator/code.js";
import { World } from "../simulator/world.js";

const light = { process: "light" } as const;
const hosted = { ...light, forge: { kind: "github", approval: "none" } } as const;

test("the base is merged in, and verify and the review pass on that commit", async () => {
  const world = World.withEpic({ T1: [] }, hosted);
  const driver = await world.driveUntil("T1 implement");
  const base = world.people.push("main", { "news.md": "news\n" });
  await world.finish(driver);

  expect(world.tip().parents[1]).toBe(base);
  expect(world.events("gate-passed").map(({ sha }) => sha)).toEqual(Array(3).fill(world.tip().sha));
  expect(world.ran("coherence")).toEqual(["T1 coherence"]);
  expect(world.forge.openFor("epic/E1")?.body).toMatch(/## Tickets.*T1.*## Evidence.*## Cost/s);
  expect([world.status().state, world.tip("main").sha]).toEqual(["ready-for-human-merge", base.sha]);
});

test("a verify that fails with the base merged in becomes a corrective", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { adds: { "a.ts": CLASH } });
  const driver = await world.driveUntil("T1 implement");
  world.people.push("main", { "b.ts": CLASH });
  await world.finish(driver);

  expect(world.events("corrective-created")).toMatchObject([
    { cause: "gate", description: expect.stringContaining("same port") },
  ]);
  expect(world.waits()).toEqual(["epic-merge"]);
});

test("findings become a corrective, at most retryCeiling times", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, retryCeiling: 2 });
  world.agents.always("epic-review", { status: "findings", findings: ["It is slow."] });
  await world.drive();

  expect([world.merged().length, world.ran("epic-review").length, world.waits()]).toEqual([3, 3, ["blocked"]]);
});

test("a base that moves, and passes a trial merge, is no news to tell a person", async () => {
  const world = World.withEpic({ T1: [] }, light);
  await world.drive();
  world.people.push("main", { "news.md": "news\n" });

  expect([await world.drive(), await world.drive()]).toMatchObject([{ exit: "parked" }, { exit: "no-op" }]);
  expect(world.escalations.map(({ kind }) => kind)).toEqual(["epic-merge"]);
});

test.each<[string, (world: World) => unknown, string]>([
  ["a new ticket", ({ people }) => people.edit({ T2: [] }), "implement"],
  ["revise", ({ people }) => people.command({ command: "revise", text: "In blue." }), "implement"],
  ["a request for changes", ({ people }) => people.requestChanges("epic/E1", "In blue."), "implement"],
  ["a conflict with the base", ({ people }) => people.push("main", { "src/T1.ts": "by hand\n" }), "resolve"],
])("%s makes the epic active again", async (_, act, role) => {
  const world = World.withEpic({ T1: [] }, hosted);
  await world.drive();
  const before = world.agents.runs.length;
  act(world);
  await world.drive();

  expect([world.agents.runs[before].role, world.ran().at(-1)]).toEqual([role, "epic-review"]);
  expect(world.escalations.map(({ kind }) => kind)).toEqual(["epic-merge", "epic-merge"]);
  expect(world.forge.pulls.filter(({ head }) => head === "epic/E1")).toHaveLength(1);
});

test.each([false, true])(
  "a person's merge (squashed: %s) ends the epic, though its branch is deleted",
  async (squash) => {
    const world = World.withEpic({ T1: [] }, light);
    await world.drive();
    world.people.merge("epic/E1", "main", { squash });
    world.people.move("epic/E1", null);

    expect(await world.drive()).toMatchObject({ exit: "no-op" });
    expect([world.status().state, world.waits()]).toEqual(["merged", []]);
  },
);
