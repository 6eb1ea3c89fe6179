import { expect, test } from "vitest";
import { ticketUnit } from "../../src/epic/model/names.js";
import { MINUTE, World } from "../simulator/world.js";

const light = { process: "light" } as const;

test("a merge is judged before the next lane starts, and the epic is reviewed last", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  await world.drive();

  expect(world.events("step-started").map(({ ticket, step }) => `${ticket ?? "E1"} ${step}`)).toEqual([
    "E1 preflight",
    ...["T1 implement", "T1 verify", "T1 pr-review", "T1 merge", "E1 coherence"],
    ...["T2 implement", "T2 verify", "T2 pr-review", "T2 merge", "E1 coherence"],
    ...["E1 base-sync", "E1 epic-verify", "E1 epic-review", "E1 epic-pr"],
  ]);
});

test("ties go to priority, then the longest chain of dependents, then id", async () => {
  const world = World.withEpic(
    { T10: [], T2: [], T3: [], T4: ["T3"], T5: { priority: 2 }, T6: { priority: 1 } },
    light,
  );
  await world.drive();

  expect(world.merged()).toEqual(["T6", "T5", "T3", "T2", "T4", "T10"]);
});

test("a parked lane resumes before a more urgent one starts", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();
  world.people.edit({ T2: { priority: 1 } });
  await world.drive();

  expect(world.merged()).toEqual(["T1", "T2"]);
});

test("sprint delivers before it matures, so a spec sees its blocker's code", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { mode: "sprint" });
  await world.drive();

  expect(world.ran("assess", "spec", "implement")).toEqual(["T1 spec", "T1 implement", "T2 spec", "T2 implement"]);
  expect(world.agents.runs.find(({ name }) => name === "T2 spec")?.files).toHaveProperty(["src/T1.ts"]);
});

test("waterfall, as assess proposes it, matures everything first", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] });
  world.agents.script("assess", { mode: "waterfall" });
  await world.drive();

  expect(world.ran("spec", "implement")).toEqual(["T1 spec", "T2 spec", "T1 implement", "T2 implement"]);
  expect(world.status().notices).toMatchObject([{ kind: "MODE" }]);
});

test.each([
  { pinned: null, modes: ["waterfall", "sprint"] },
  { pinned: "waterfall", modes: ["waterfall"] },
] as const)("two plans that share no files call for sprint, when pinned is $pinned", async ({ pinned, modes }) => {
  const world = World.withEpic({ T1: { files: ["a.ts"] }, T2: { files: ["b.ts"] }, T3: [] }, { mode: pinned });
  world.agents.script("assess", { mode: "waterfall" });
  await world.drive();

  expect(world.events("mode-set").map(({ mode }) => mode)).toEqual(modes);
});

test("plans that share files call for waterfall", async () => {
  const world = World.withEpic({ T1: [], T2: [] });
  world.agents.always("plan", { files: ["lib/**"] });
  await world.drive({ until: "specs" });

  expect(world.events("mode-set").at(-1)).toMatchObject({
    mode: "waterfall",
    why: "2 of 2 planned tickets share files",
  });
});

test("two demoted tickets call for waterfall, and one that is demoted twice does not", async () => {
  const demote = { status: "demote", summary: "The spec is wrong." } as const;
  const twice = World.withEpic({ T1: [], T2: [] });
  twice.agents.script("T1 implement", demote, demote);
  await twice.drive();
  const two = World.withEpic({ T1: [], T2: [] });
  two.agents.script("T1 implement", demote);
  two.agents.script("T2 implement", demote);
  await two.drive();

  expect([twice.status().mode, two.status().mode]).toEqual(["sprint", "waterfall"]);
});

test("held and hotfix tickets are reported and never selected, and hold only their dependents", async () => {
  const world = World.withEpic({ T1: { labels: ["hold"] }, T2: ["T1"], T3: { labels: ["hotfix"] }, T4: [] }, light);
  await world.drive();
  expect([world.merged(), world.waits()]).toEqual([["T4"], ["hold T1", "hotfix T3"]]);

  world.people.command({ command: "unblock", ticket: "T1" });
  await world.drive();
  expect([world.merged(), world.waits()]).toEqual([
    ["T4", "T1", "T2"],
    ["epic-merge", "hotfix T3"],
  ]);
});

test.each(["hold", "cancel"] as const)("a %s that comes during the merge step stops the merge", async (command) => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = world.start();
  await world.until(() => world.ticket("T1").running?.step === "merge");
  world.people.command({ command, ticket: "T1" });
  await world.finish(driver);

  expect(world.merged()).toEqual([]);
});

test("a cancelled ticket's worker is stopped, its result changes nothing, and its dependents go on", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, light);
  world.agents.script("T1 implement", { takesMs: 20 * MINUTE });
  const driver = await world.driveUntil("T1 implement");
  world.people.command({ command: "cancel", ticket: "T1" });
  await world.advance(2 * MINUTE);

  expect(driver.result).toMatchObject({ exit: "parked" });
  expect(world.ticket("T1")).toMatchObject({ revision: 1, head: null, end: "cancelled" });
  expect(world.merged()).toEqual(["T2"]);
});

test("a cycle, an unknown blocker and one outside the epic each block their tickets, and say so", async () => {
  const world = new World(light);
  world.people.signOff({ T1: [], T2: ["T1"], T3: [], T4: ["X1"], T5: [] }, { outsideBlockers: ["X1"] });
  world.people.edit({ T1: ["T2"], T3: ["T9"] });
  await world.drive();

  expect(world.merged()).toEqual(["T5"]);
  expect(world.status().waitingOn.map(({ why }) => why)).toEqual([
    expect.stringMatching(/cycle of blockers: T. → T. → T./),
    expect.stringMatching(/cycle of blockers/),
    "Its blocker T9 is not in the epic.",
    "It waits for X1, outside the epic.",
  ]);
});

test("a ticket that a person has leased is skipped and reported", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  await world.leases.acquire({ unit: ticketUnit(world.epic, "T1"), agent: "ann", ttlMs: 30 * MINUTE });

  expect(await world.drive()).toMatchObject({ exit: "parked", reason: "E1 is waiting: leased by someone else." });
  expect(world.merged()).toEqual(["T2"]);
  expect(await world.drive()).toMatchObject({ exit: "no-op" });
  expect((await world.leases.list()).leases).toMatchObject([{ agent: "ann" }]);
});

test("the last review must have seen an edited description", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 pr-review");
  world.people.edit({ T1: { description: "Do it in blue." } });
  await world.finish(driver);

  const reviews = world.agents.runs.filter(({ step }) => step === "pr-review");
  expect(reviews.map(({ briefing }) => briefing.ticket?.description)).toEqual(["Do T1.", "Do it in blue."]);
});

test.each(["T1 test", "T1 pr-review"])("a person's push during %s is merged in, verified and reviewed", async (run) => {
  const world = World.withEpic({ T1: [] });
  const driver = await world.driveUntil(run);
  world.people.push("ticket/E1/T1", { "hand.ts": "by hand\n" });
  await world.finish(driver);

  expect(world.agents.runs.findLast(({ step }) => step === "pr-review")?.files).toHaveProperty(["hand.ts"]);
  expect(world.tip().tree).toHaveProperty(["hand.ts"]);
  expect(world.tip().tree).toHaveProperty(["test/T1.ts"]);
});

test("a push that a person takes back, at any moment, does no harm", async () => {
  for (let lagMs = 0; lagMs <= 800; lagMs += 40) {
    const world = World.withEpic({ T1: [] }, light);
    await world.drive({ deliver: false, once: true });
    world.people.push("ticket/E1/T1", { "hand.ts": "by hand\n" });
    const driver = world.start();
    await world.advance(lagMs);
    world.people.move("ticket/E1/T1", null);

    expect(await world.finish(driver)).toMatchObject({ reason: "E1 is ready for you to merge." });
  }
});

test("a pause lets the step in flight finish and starts no other", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  world.people.command({ command: "pause" });
  await world.finish(driver);
  expect([world.stateOf("T1"), world.waits()]).toEqual(["verifying", ["paused"]]);

  world.people.command({ command: "resume" });
  await world.drive();
  expect(world.merged()).toEqual(["T1"]);
});

test("a cycle of blockers is named even when another cycle waits on it", async () => {
  const world = World.withEpic({ T2: [], T3: [], T4: ["T2", "T3"] }, { process: "light" });
  world.people.edit({ T2: { blockedBy: ["T2"] }, T3: { blockedBy: ["T4"] } });

  expect(world.waits().sort()).toEqual(["blocked T2", "blocked T3", "blocked T4"]);
});
