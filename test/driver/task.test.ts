import { expect, test } from "vitest";
import { goesOnWith, taskId } from "../../src/epic/rules/task.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { checkId } from "../../src/trackers/graph.js";
import { BUG, LINT } from "../simulator/code.js";
import { MINUTE, World } from "../simulator/world.js";

const READY = "ready-for-human-merge";
const TEXT = "Fix the typo";
const ID = taskId(TEXT, 1);

function withTask(config: Partial<World["config"]> = {}): World {
  const world = new World(config);
  world.people.do(TEXT);
  world.focus = ID;
  return world;
}

test("a task takes two agent runs whatever the settings, and ends in one pull request", async () => {
  const world = withTask({
    process: "full",
    coherence: "ahead",
    lanes: 2,
    forge: { kind: "github", approval: "required" },
  });
  await world.drive({ epic: ID });

  expect(world.ran()).toEqual(["T1 implement", "T1 pr-review"]);
  expect(world.forge.pulls.map(({ head }) => head)).toEqual([`epic/${ID}`]);
  world.referee.ready(ID);
  world.check();
  expect(summaryOf(world.epic)).not.toMatch(/epic's review|verdict/);
});

test("with no drover.yaml, a task is driven only by the commands that it was given", async () => {
  const world = withTask();
  const [later, foreign] = [world.people.do("A later task"), world.people.do("A task of another clone")];
  const { verify } = world.config;
  const given = new Map([
    [ID, { verify: "lint" }],
    [later, { verify }],
  ]);
  world.commandsOf = (task) => given.get(task);
  world.people.push("main", { "style.ts": LINT });
  await world.drive();
  const waits = [ID, later, foreign].map((id) => world.status(id).waitingOn.map(({ why }) => why));
  expect(waits).toEqual([
    [expect.stringContaining("The linter objects")],
    [expect.stringContaining("is verified")],
    [],
  ]);
  expect(await world.drive({ epic: foreign })).toMatchObject({
    reason: expect.stringContaining("not started in this"),
  });

  world.config = { ...world.config, verify: "a newer guess" };
  expect(await world.drive({ epic: later })).toMatchObject({ exit: "no-op" });
});

test("a driver that leaves the building to remote workers leaves a task alone", async () => {
  const world = withTask();

  expect(await world.drive({ deliver: false })).toMatchObject({ exit: "no-op" });
  await world.drive({ epic: ID });
  expect(world.status(ID).state).toBe(READY);
});

test("a task runs beside the one active epic, and neither waits for the other", async () => {
  const world = World.withEpic({ U1: [] }, { process: "light" });
  world.agents.script("U1 implement", { takesMs: 5 * MINUTE });
  const driver = await world.driveUntil("U1 implement");
  world.people.do(TEXT);
  await world.drive({ epic: ID });

  expect([world.status(ID).state, driver.alive]).toEqual([READY, true]);
  await world.finish(driver);
  expect(world.ran("implement")).toEqual(["U1 implement", "T1 implement"]);
  expect(world.escalations.map(({ kind }) => kind)).toEqual(["epic-merge", "epic-merge"]);
  expect(world.epic.hasOwnLease).toBe(false);
});

test.each(["merges", "linear"] as const)(
  "a task's commit that a person picks onto an epic's branch does not finish that epic's T1: %s",
  async (history) => {
    const world = World.withEpic({ T1: { files: ["own.ts"] }, T2: [] }, { process: "light", history });
    world.people.command({ command: "hold", ticket: "T1" });
    await world.drive();
    world.people.do(TEXT);
    await world.drive({ epic: ID });

    const { tree, message, ticket } = world.tip(world.status(ID).branch);
    expect(ticket).toBe("T1");
    world.people.move("epic/E1", world.git.commit({ ...tree, ...world.tip().tree }, [world.tip()], message, "person"));
    await world.drive();
    expect([world.ticket("T1").end, world.epic.head]).toEqual([null, world.tip().sha]);
  },
);

test("a task that dies before any one of its effects goes on under a plain drive, and repeats at most a step", async () => {
  const calm = withTask();
  await calm.drive({ epic: ID });

  for (let effect = 0; effect < calm.processes[0].effects; effect += 2) {
    const world = withTask();
    const doomed = world.start({ epic: ID });
    doomed.diesAt = Math.max(effect, doomed.effects);
    await world.finish(doomed);
    await world.advance(1000);
    await world.drive();

    expect([world.status().state, world.merged()], world.transcript()).toEqual([READY, ["T1"]]);
    expect(world.ran().length).toBeLessThanOrEqual(3);
  }
});

test("on a red base a task pays no agent, until it is said to fix the base", async () => {
  const world = withTask();
  world.people.push("main", { "broken.ts": BUG });
  await world.drive();
  expect(world.status().waitingOn).toMatchObject([{ why: expect.stringContaining("--fixes-base") }]);
  expect(world.ran()).toEqual([]);

  world.people.do(TEXT, true);
  await world.drive();
  expect(world.status().state).toBe(READY);
});

test("what its review never saw gets the epic's review: a resolved conflict, or a person's commit", async () => {
  const conflicted = withTask();
  const driver = await conflicted.driveUntil("T1 pr-review");
  conflicted.people.push("main", { "src/T1.ts": "theirs\n" });
  await conflicted.finish(driver);
  expect(conflicted.ran().slice(2)).toEqual(["base-sync", "epic-review"]);

  const pushed = withTask();
  await pushed.drive();
  pushed.people.push(`epic/${ID}`, { "notes.md": "mine\n" });
  await pushed.drive();
  expect(pushed.ran().slice(2)).toEqual(["coherence", "epic-review"]);
});

test("a revision takes two more runs; the same text means this task until it is merged", async () => {
  const world = withTask();
  await world.drive();
  world.people.command({ command: "revise", text: "And the other one." });
  await world.drive();
  expect(world.ran().slice(2)).toEqual(["revise-1 implement", "revise-1 pr-review"]);
  expect(goesOnWith(world.epic, TEXT)).toBe(true);

  world.people.merge(`epic/${ID}`, "main", { squash: true });
  await world.drive();
  expect([world.status().state, goesOnWith(world.epic, TEXT)]).toEqual(["merged", false]);
});

test.each(["--force", "../../x.lock", "修复问候语", "$(rm -rf .) `x` @{u}", "🙂", `${"a".repeat(10)} `.repeat(999)])(
  "any text gives an id that can name a branch (%#)",
  (text) => {
    expect(taskId(text, 12)).toMatch(/^do(-[a-z]+)*-[\da-f]{6}-12$/);
    expect(() => checkId(taskId(text, 12), "id")).not.toThrow();
  },
);
