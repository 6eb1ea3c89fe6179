import { afterEach, expect, test, vi } from "vitest";
import { entrySchema } from "../../src/epic/model/events.js";
import { simulate } from "./simulate.js";
import { MINUTE, World } from "./world.js";

test("a seed tells the same story each time, in entries that fit the journal's format", async () => {
  for (let seed = 1; seed <= 10; seed++) {
    const { happenings, remote } = await simulate(seed);
    const entries = remote.entries(remote.tips.get("drover/journal/E1") ?? null, null) ?? [];

    expect((await simulate(seed)).happenings).toEqual(happenings);
    expect(entries.map((entry) => entrySchema.parse(JSON.parse(JSON.stringify(entry))))).toEqual(entries);
  }
});

test.each([
  [86494, "a janitor saves a dead run's work after another has deleted the closed epic's branch"],
  [92164, "a late push makes a deleted branch again"],
])("seed %i, in which %s, keeps every promise", async (seed) => {
  await expect(simulate(seed)).resolves.toBeDefined();
});

test("a driver that dies before any one of its effects costs at most the step that it was in", async () => {
  const newWorld = () => World.withEpic({ T1: [], T2: ["T1"] }, { process: "light", setup: "setup" });
  const calm = newWorld();
  await calm.drive();

  for (let effect = 0; effect < calm.processes[0].effects; effect++) {
    const world = newWorld();
    const doomed = world.start();
    doomed.diesAt = Math.max(effect, doomed.effects);
    await world.finish(doomed);
    const elsewhere = effect % 2 === 0;
    await world.advance(elsewhere ? 2 * MINUTE : 1000);
    await world.drive({ host: elsewhere ? "server" : "laptop" });

    expect(world.waits(), world.transcript()).toEqual(["epic-merge"]);
    expect(world.merged()).toEqual(["T1", "T2"]);
    expect(world.ran().length).toBeLessThanOrEqual(calm.ran().length + 1);
  }
});

const SAFEGUARDS = [
  {
    name: "the fence",
    path: "../../src/epic/rules/fence.js",
    without: { admits: () => true, whyNotOwner: () => undefined },
    broken: /A deposed driver moved a ref/,
  },
  {
    name: "the hold check",
    path: "../../src/epic/rules/ticket-state.js",
    without: { isSetAside: () => false },
    broken: /while it was held/,
  },
  {
    name: "the reaping of workers",
    path: "../../src/driver/reconcile/dead-runs.js",
    without: { reap: async () => undefined },
    broken: /survived its successor's boot/,
  },
];

const AUDIT = "../../src/driver/reconcile/epic-branch.js";

afterEach(() => {
  for (const path of [AUDIT, ...SAFEGUARDS.map((safeguard) => safeguard.path)]) vi.doUnmock(path);
});

test.each(SAFEGUARDS)("without $name, a seed fails and shows why", async ({ path, without, broken }) => {
  vi.resetModules();
  vi.doMock(path, async (original) => ({ ...(await original<object>()), ...without }));
  const weakened = await import("./simulate.js");

  let caught = "";
  for (let seed = 1; seed <= 200 && !broken.test(caught); seed++)
    await weakened.simulate(seed).catch((error: Error) => (caught = error.message));

  expect(caught).toMatch(broken);
  expect(caught).toMatch(/person +E1: signed off, against main/);
});

// Not by seeds: without the audit, most of them retry a merge until the simulator gives up, which is slow.
test("without the audit, the referee finds a person's commit that has no verdict", async () => {
  vi.resetModules();
  vi.doMock(AUDIT, async (original) => ({ ...(await original<object>()), audit: async () => undefined }));
  const weakened = await import("./world.js");
  const world = weakened.World.withEpic({ T1: [] }, { process: "light" });
  await world.drive();
  world.people.push("epic/E1", { "notes.md": "By hand.\n" });
  await world.drive();

  expect(world.status().state).toBe("ready-for-human-merge");
  world.referee.ready("E1");
  expect(() => world.check()).toThrow(/had no verdict/);
});
