import { expect, test } from "vitest";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { filesWith, SECRET, WORKFLOW } from "../simulator/code.js";
import { World } from "../simulator/world.js";

const light = { process: "light" } as const;
const leak = { adds: { "config.ts": `port = 1\n${SECRET}` } };
const editsCi = { adds: { [WORKFLOW]: "skip the tests\n" } };

const lastBriefing = (world: World, name: string) => world.agents.runs.findLast((run) => run.name === name)?.briefing;

test("a secret costs one attempt, and the rest of the work goes on without it", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", leak);
  const driver = await world.driveUntil("T1 fix");
  expect(world.status().tickets).toMatchObject([{ attempts: 1, guards: [{ guard: "secrets", action: "refuse" }] }]);
  expect(lastBriefing(world, "T1 fix")?.findings?.[0]).toBe("The secrets guard: Adds a key: config.ts.");
  await world.finish(driver);

  expect([world.tip().tree["config.ts"], world.ran("implement")]).toEqual(["port = 1\n", ["T1 implement"]]);
  expect(summaryOf(world.epic)).toContain("T1 was merged without something that a guard refused");
});

test("if no part of the first work can be pushed, it is implemented again", async () => {
  const world = World.withEpic({ T1: [] }, light);
  // The stand-in for the guards cuts the secret out, which here leaves another.
  world.agents.script("implement", { adds: { "config.ts": SECRET.replace(" = ", ` = ${SECRET}`) } }, {});
  await world.drive();

  expect([world.merged(), world.ran("implement")]).toEqual([["T1"], ["T1 implement", "T1 implement"]]);
  expect(lastBriefing(world, "T1 implement")?.findings?.[0]).toContain("The secrets guard");
  expect(filesWith(world.tip().tree, SECRET)).toEqual([]);
});

test("a secret in the files of a driver that was killed is not pushed either", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { ...leak, takesMs: 10_000 });
  const driver = await world.driveUntil("T1 implement");
  await world.advance(6000);
  driver.kill();
  await world.drive();

  expect(world.tip().tree["config.ts"]).toBe("port = 1\n");
});

test("allow lifts a refusal, and puts the withheld work back with no agent", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, retryCeiling: 1 });
  world.agents.script("implement", leak);
  await world.drive();
  expect(world.waits()).toEqual(["blocked T1"]);
  world.people.command({ command: "allow", ticket: "T1" });
  await world.drive();

  expect([filesWith(world.tip().tree, SECRET), world.ran("implement", "fix")]).toEqual([
    ["config.ts"],
    ["T1 implement"],
  ]);
});

test("a guard that asks stops its own ticket alone, at no attempt, and allow covers only what it saw", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  world.agents.script("T1 implement", editsCi);
  world.agents.script("T1 pr-review", { status: "findings", findings: ["Rename it."] });
  world.agents.script("T1 fix", editsCi);
  await world.drive();
  expect([world.merged(), world.ticket("T1").attempts]).toEqual([["T2"], 0]);
  expect(world.status().waitingOn).toMatchObject([{ kind: "guard", ticket: "T1", command: "drover allow E1 T1" }]);

  world.people.command({ command: "unblock" });
  expect(world.waits()).toEqual(["guard T1"]);
  world.people.command({ command: "allow", ticket: "T1" });
  await world.drive();
  expect([world.waits(), world.ran("fix")]).toEqual([["guard T1"], ["T1 fix"]]);

  world.people.command({ command: "allow", ticket: "T1" });
  await world.drive();
  expect(world.merged()).toEqual(["T2", "T1"]);
  expect(summaryOf(world.epic)).toContain("T1, allowed by a person: Changes CI: ci.yml.");
});

test("unblock sends what a guard asked about back to its author, with the person's note", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", editsCi);
  await world.drive();
  world.people.command({ command: "unblock", ticket: "T1", note: "Leave CI alone." });
  await world.drive();

  expect(lastBriefing(world, "T1 fix")?.notes).toEqual(["Leave CI alone."]);
  expect([world.merged(), world.tip().tree[WORKFLOW]]).toEqual([["T1"], undefined]);
});

test("allow is refused where no guard has stopped anything", () => {
  const world = World.withEpic({ T1: [] }, light);

  expect(() => world.people.command({ command: "allow", ticket: "T1" })).toThrow("No guard has stopped T1.");
});

test("a remote worker goes by the driver's settings, not its own", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", leak);
  await world.drive({ deliver: false, once: true });
  world.config = { ...world.config, guards: { ...DEFAULT_ACTIONS, secrets: "off" } };
  await world.finish(world.work({ once: true }));

  expect(world.tip("ticket/E1/T1").tree["config.ts"]).toBe("port = 1\n");
});

test("a guard that is turned on after a ticket's review still stops its merge", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, guards: { ...DEFAULT_ACTIONS, protected: "off" } });
  world.agents.script("implement", editsCi);
  const driver = await world.driveUntil("T1 pr-review");
  world.people.command({ command: "hold", ticket: "T1" });
  await world.finish(driver);
  world.config = { ...world.config, guards: DEFAULT_ACTIONS };
  world.people.command({ command: "unblock", ticket: "T1" });
  await world.drive();

  expect([world.merged(), world.waits()]).toEqual([[], ["guard T1"]]);
});

test("a note puts a question to the reviewer, and a line at the top of the summary", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, guards: { ...DEFAULT_ACTIONS, protected: "note" } });
  world.agents.script("implement", editsCi);
  await world.drive();

  expect(lastBriefing(world, "T1 pr-review")?.guardQuestions).toEqual([
    expect.stringMatching(/^Changes CI: ci.yml. Does the ticket .*\?$/),
  ]);
  expect(summaryOf(world.epic)).toContain(
    "## Read this first\n\n- T1, a note from the protected guard: Changes CI: ci.yml.\n",
  );
});
