import { expect, test } from "vitest";
import { BUG, CLASH, LINT } from "../simulator/code.js";
import { SECOND, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const findings = { status: "findings" as const, findings: ["Rename it."] };
const lastBriefing = (world: World, name: string) => world.agents.runs.findLast((run) => run.name === name)?.briefing;

test("the full process takes eleven agent runs for a ticket, each on its tier", async () => {
  const world = World.withEpic({ T1: [] }, { mode: "sprint" });
  await world.drive();

  expect(world.agents.runs.map(({ step, tier }) => `${step} ${tier}`)).toEqual([
    ...["spec frontier", "spec-review frontier", "plan frontier", "plan-review frontier"],
    ...["implement standard", "review capable", "final-review frontier", "test standard", "docs fast"],
    ...["pr-review capable", "coherence frontier", "epic-review frontier"],
  ]);
  expect(lastBriefing(world, "T1 implement")?.artifacts?.map(({ path }) => path)).toEqual([
    "docs/epics/E1/T1.spec.md",
    "docs/epics/E1/T1.plan.md",
  ]);
  expect(world.tip()).toMatchObject({ ticket: "T1", parents: [{}, { sha: world.ticket("T1").verified }] });
});

test.each([
  { reviewer: "spec-review", author: "spec", state: "needs-human-spec" },
  { reviewer: "plan-review", author: "plan", state: "needs-human-spec" },
  { reviewer: "review", author: "fix", state: "blocked" },
  { reviewer: "final-review", author: "fix", state: "blocked" },
  { reviewer: "pr-review", author: "fix", state: "blocked" },
])("findings of $reviewer go to $author, for five rounds", async ({ reviewer, author, state }) => {
  const world = World.withEpic({ T1: [] });
  world.agents.always(reviewer, findings);
  await world.drive();

  expect(world.ran(reviewer)).toHaveLength(5);
  expect(lastBriefing(world, `T1 ${author}`)?.findings).toEqual(["Rename it."]);
  expect([world.stateOf("T1"), world.ticket("T1").attempts]).toEqual([state, 0]);
});

test("a fix after the last review returns to verify", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("pr-review", findings);
  await world.drive();

  const steps = world.events("step-started").flatMap(({ ticket, step }) => (ticket ? [step] : []));
  expect(steps).toEqual(["implement", "verify", "pr-review", "fix", "verify", "pr-review", "merge"]);
});

test("questions wait for an answer, and then the same step runs with it", async () => {
  const world = World.withEpic({ T1: [] });
  world.agents.script("plan", { status: "questions", questions: ["Which colour?"] });
  await world.drive();
  expect([world.stateOf("T1"), world.waits()]).toEqual(["needs-human-spec", ["questions T1"]]);

  world.people.command({ command: "answer", ticket: "T1", text: "Blue." });
  await world.drive();
  expect(world.ran("spec", "plan")).toEqual(["T1 spec", "T1 plan", "T1 plan"]);
  expect(lastBriefing(world, "T1 plan")?.notes).toEqual(["Asked: Which colour?\nAnswer: Blue."]);
});

test("a demotion goes back to the spec with its reason, keeps the branch, and is one attempt", async () => {
  const world = World.withEpic({ T1: [] }, { mode: "sprint" });
  world.agents.always("review", { status: "demote", summary: "The spec is wrong." });
  await world.drive();

  expect(world.ran("spec")).toHaveLength(3);
  expect(lastBriefing(world, "T1 spec")?.notes?.[0]).toBe("Sent back: The spec is wrong.");
  expect(world.tip("ticket/E1/T1").tree["src/T1.ts"].match(/implement/g)).toHaveLength(3);
  expect([world.stateOf("T1"), world.ticket("T1").revision]).toEqual(["blocked", 3]);
});

test("a failure is one attempt and keeps what was written; the ceiling blocks, until a person unblocks", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const crash = { ends: "failed", adds: { "half.ts": "half\n" } } as const;
  world.agents.script("implement", crash, crash, crash);
  await world.drive();
  await world.drive();

  expect(world.ran()).toHaveLength(3);
  expect(world.agents.runs[2].files["half.ts"]).toBe("half\nhalf\n");
  expect(world.escalations).toMatchObject([{ kind: "blocked", why: expect.stringContaining("The agent crashed") }]);

  world.people.command({ command: "unblock", ticket: "T1", note: "Try again." });
  await world.drive();
  expect(world.merged()).toEqual(["T1"]);
});

test("reaching a new state resets the attempts", async () => {
  const world = World.withEpic({ T1: [] }, light);
  for (const step of ["implement", "pr-review"]) world.agents.script(step, { ends: "failed" }, { ends: "failed" });
  await world.drive();

  expect(world.merged()).toEqual(["T1"]);
});

test.each(["spec", "implement"])("saying done without doing the %s is a failed attempt", async (step) => {
  const world = World.withEpic({ T1: [] });
  world.agents.always(step, { idle: true });
  await world.drive();

  expect([world.ran(step).length, world.stateOf("T1")]).toEqual([3, "blocked"]);
});

test("a verify that fails twice is one attempt, then fix with the output", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { adds: { "a.ts": BUG } });
  const driver = await world.driveUntil("T1 fix");

  expect(world.ticket("T1").attempts).toBe(1);
  expect(lastBriefing(world, "T1 fix")?.lastFailure).toContain("a.ts does not compile");
  await world.finish(driver);
  expect(world.merged()).toEqual(["T1"]);
});

test("a verify that fails once is a flake", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  world.workers.scripts.verify.push({ kind: "failed", output: "A test timed out." });
  await world.finish(driver);

  expect([world.ran("fix"), world.epic.flakes]).toMatchObject([[], [{ ticket: "T1" }]]);
});

test("a driver's death costs no attempt, until the third in the same step", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const attempts = [];
  for (let deaths = 0; deaths < 4; deaths++) {
    (await world.driveUntil("T1 implement")).kill();
    attempts.push(world.ticket("T1").attempts);
  }

  expect(attempts).toEqual([0, 0, 0, 1]);
});

test("a logged-out agent costs no attempt, is escalated once, and is tried again at each drive", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, retryCeiling: 1 });
  world.agents.script("implement", { ends: "environment" }, { ends: "environment" });
  await world.drive();
  await world.drive();
  expect([world.ran().length, world.waits()]).toEqual([2, ["environment"]]);

  await world.drive();
  expect(world.escalations.map(({ kind }) => kind)).toEqual(["environment", "epic-merge"]);
});

test("a setup that fails on the epic branch, or a full disk, parks as environment", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, setup: "setup" });
  const driver = world.start();
  await world.until(() => world.epic.head !== null);
  world.workers.scripts.setup.push({ kind: "failed", output: "No network (simulated)." });
  await world.finish(driver);
  expect([world.ran(), world.waits()]).toEqual([[], ["environment"]]);

  const next = await world.driveUntil("T1 implement");
  world.faults = { ...world.faults, fullDisk: 1 };
  await world.finish(next);
  expect([world.ticket("T1").attempts, world.waits()]).toEqual([0, ["environment"]]);

  world.faults = { ...world.faults, fullDisk: 0 };
  await world.drive();
  expect(world.tip().tree["src/T1.ts"].match(/implement/g)).toHaveLength(2);
});

test.each(["assess", "coherence", "epic-review"])("%s counts attempts too, and then the epic waits", async (step) => {
  const world = World.withEpic({ T1: [] });
  world.agents.script(step, { ends: "failed" }, { ends: "failed" }, { ends: "failed" });
  await world.drive();
  expect(world.status().waitingOn).toMatchObject([{ kind: "blocked", command: "drover unblock E1" }]);

  world.people.command({ command: "unblock" });
  await world.drive();
  expect([world.ran(step).length, world.waits()]).toEqual([4, ["epic-merge"]]);
});

test("on a hosted forge a red check and a person's review each go to fix, and an approval is awaited", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, forge: { kind: "github", approval: "required" } });
  world.agents.script("implement", { adds: { "a.ts": LINT } });
  await world.drive();
  expect(lastBriefing(world, "T1 fix")?.lastFailure).toContain("The check lint failed");
  expect(world.waits()).toEqual(["review T1"]);

  world.people.requestChanges("ticket/E1/T1", "Rename it.");
  await world.drive();
  expect(lastBriefing(world, "T1 fix")?.findings).toEqual(["ann: Rename it."]);

  world.people.approve("ticket/E1/T1");
  await world.drive();
  expect(world.merged()).toEqual(["T1"]);
});

const apart = { T1: { files: ["a.ts"] }, T2: { files: ["b.ts"] } };

test.each([
  { why: "share no files", tickets: { ...apart, T3: { files: ["c.ts"] } }, atOnce: ["T1", "T2"] },
  { why: "overlap", tickets: { T1: { files: ["lib/**"] }, T2: { files: ["lib/a.ts"] } }, atOnce: ["T1"] },
  { why: "start with unknown files", tickets: { T0: [], ...apart }, atOnce: ["T0"] },
  { why: "end with unknown files", tickets: { T1: apart.T1, T2: [] }, atOnce: ["T1"] },
])("on two lanes, of tickets that $why, $atOnce run at once", async ({ tickets, atOnce }) => {
  const world = World.withEpic(tickets, { ...light, lanes: 2 });
  world.agents.always("implement", { takesMs: 20 * SECOND });
  const driver = world.start();
  await world.advance(15 * SECOND);
  expect(world.ran()).toEqual(atOnce.map((id) => `${id} implement`));

  await world.finish(driver);
  expect(world.merged().sort()).toEqual(Object.keys(tickets));
});

test("a clean merge of the epic branch needs verify again, and no review", async () => {
  const world = World.withEpic(apart, { ...light, lanes: 2 });
  await world.drive();

  expect(world.events("verified").filter(({ ticket }) => ticket === world.merged()[1])).toHaveLength(2);
  expect(world.ran("pr-review")).toHaveLength(2);
});

test("two tickets that pass alone and fail together are caught before the second merge", async () => {
  const world = World.withEpic(apart, { ...light, lanes: 2 });
  world.agents.script("T1 implement", { adds: { "a.ts": CLASH }, takesMs: 2 * SECOND });
  world.agents.script("T2 implement", { adds: { "b.ts": CLASH }, takesMs: 20 * SECOND });
  const driver = await world.driveUntil("T2 fix");

  expect(world.merged()).toEqual(["T1"]);
  expect(lastBriefing(world, "T2 fix")?.lastFailure).toContain("want the same port");
  await world.finish(driver);
  expect(world.merged()).toEqual(["T1", "T2"]);
});

test("an unforeseen conflict goes to resolve, and markers left behind are a failure", async () => {
  const world = World.withEpic(apart, { ...light, lanes: 2 });
  world.agents.script("T1 implement", { adds: { "README.md": "one\n" }, takesMs: 2 * SECOND });
  world.agents.script("T2 implement", { adds: { "README.md": "two\n" }, takesMs: 20 * SECOND });
  world.agents.script("resolve", { idle: true });
  await world.drive();

  expect(lastBriefing(world, "T2 resolve")).toMatchObject({
    conflicts: ["README.md"],
    lastFailure: "Conflict markers are left in README.md.",
  });
  expect(world.ran("resolve", "pr-review").slice(-3)).toEqual(["T2 resolve", "T2 resolve", "T2 pr-review"]);
  expect(world.tip().tree["README.md"]).toBe("A project.\ntwo\none\n");
});
