import { expect, test } from "vitest";
import { versionFor } from "../../src/epic/model/events.js";
import { choicesFor } from "../../src/epic/views/choices.js";
import { spentBranches } from "../../src/epic/views/health.js";
import { BUG } from "../simulator/code.js";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const BRANCH = "ticket/E1/T1";
const SPEC = "docs/epics/E1/T1.spec.md";
const DAY = 24 * 60 * MINUTE;

const runsOf = (world: World, name: string) => world.agents.runs.filter((run) => run.name === name);
const outcomes = (world: World, step: string) =>
  world.events("step-ended").flatMap((event) => (event.step === step ? event.outcome : []));

/** T1's implementer has written some of its work, and is far from done. With one attempt, any failure would block it. */
async function midway() {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { process: "light", retryCeiling: 1 });
  world.agents.script("T1 implement", { takesMs: 10 * MINUTE, adds: { "half.ts": "Half.\n" } });
  const driver = await world.driveUntil("T1 implement");
  await world.advance(6 * MINUTE);
  return { world, driver };
}

test("a button says what its note would do to the step in flight", async () => {
  const { world } = await midway();
  const effects = (ticket: string) =>
    choicesFor(world.epic, world.policy, { kind: "steer", ticket, why: "", command: "" }).map(({ effect }) => effect);
  const next = "The next step gets the note.";
  expect(effects("T1")).toEqual([next, expect.stringContaining("Restarts the step in flight")]);
  expect(effects("T2")).toEqual([next, next]);
  await world.reach("T1 pr-review");
  expect(effects("T1")).toEqual(Array(2).fill(expect.stringContaining("is reviewed again")));
});

test("a note leaves the running agent alone, and reaches every later one on that ticket", async () => {
  const { world, driver } = await midway();
  world.people.command({ command: "tell", ticket: "T1", text: "Use UTC." });
  await world.finish(driver);

  expect(outcomes(world, "implement")).toEqual(["passed", "passed"]);
  const told = world.agents.runs.filter(({ briefing }) => briefing.notes?.includes("Use UTC."));
  expect(told.map(({ name }) => name)).toEqual(["T1 pr-review"]);
});

test("a note for now restarts the agent on its work so far, at no attempt", async () => {
  const { world, driver } = await midway();
  world.people.command({ command: "tell", ticket: "T1", text: "Use UTC.", now: true });
  await world.advance(MINUTE);
  expect(runsOf(world, "T1 implement")[1]).toMatchObject({
    briefing: { notes: ["Use UTC."] },
    files: { "half.ts": "Half.\n" },
  });

  await world.finish(driver);
  expect([outcomes(world, "implement"), world.waits()]).toEqual([["stopped", "passed", "passed"], ["epic-merge"]]);
});

test.each(["spec", "implement", "review"])("a %s that ends before its driver has heard runs again", async (step) => {
  const world = World.withEpic({ T1: [] }, { pollEveryMs: 60 * MINUTE, retryCeiling: 1 });
  const driver = await world.driveUntil(`T1 ${step}`);
  world.people.command({ command: "tell", ticket: "T1", text: "Use UTC.", now: true });
  await world.finish(driver);

  expect(runsOf(world, `T1 ${step}`).map(({ briefing }) => briefing.notes)).toEqual([[], ["Use UTC."]]);
  expect(world.waits()).toEqual(["epic-merge"]);
});

test("an agent that says the work is already there runs again too", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light", pollEveryMs: 60 * MINUTE });
  world.agents.script("T1 implement", { idle: true, status: "already-done" });
  const driver = await world.driveUntil("T1 implement");
  world.people.command({ command: "tell", ticket: "T1", text: "It is not there.", now: true });
  await world.finish(driver);
  expect([outcomes(world, "implement"), world.merged()]).toEqual([["stopped", "passed"], ["T1"]]);
});

test("a note that comes after the last review has that review done again", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  const driver = world.start();
  await world.until(() => world.ticket("T1").step === "merge");
  world.people.command({ command: "tell", ticket: "T1", text: "Use UTC." });
  await world.finish(driver);

  expect(runsOf(world, "T1 pr-review").map(({ briefing }) => briefing.notes)).toEqual([[], ["Use UTC."]]);
  expect(() => world.people.command({ command: "tell", ticket: "T1", text: "Late." })).toThrow("already merged");
});

test("a ticket that is taken keeps its agent's work, and what is handed back is only verified and reviewed", async () => {
  const { world, driver } = await midway();
  world.people.command({ command: "take", ticket: "T1" });
  await world.finish(driver);
  expect(world.tip(BRANCH).tree["half.ts"]).toBe("Half.\n");
  expect(world.status().waitingOn).toMatchObject([{ kind: "taken", command: "drover hand-back E1 T1" }]);

  world.people.push(BRANCH, { "rest.ts": "The rest.\n" });
  expect((await world.drive()).exit).toBe("no-op");
  world.people.command({ command: "hand-back", ticket: "T1" });
  await world.drive();

  expect(world.ran().filter((name) => name.startsWith("T1"))).toEqual(["T1 implement", "T1 pr-review", "T1 coherence"]);
  expect(world.tip().tree).toMatchObject({ "half.ts": "Half.\n", "rest.ts": "The rest.\n" });
  expect(world.waits()).toEqual(["epic-merge"]);
});

test("work by hand from before the first drive needs no spec, and is fixed if it fails", async () => {
  const world = World.withEpic({ T1: [] }, { mode: "sprint" });
  world.people.command({ command: "take", ticket: "T1" });
  world.people.push(BRANCH, { "mine.ts": `Mine.\n${BUG}` });
  world.people.command({ command: "hand-back", ticket: "T1" });
  await world.drive();

  expect(world.ran()).toEqual(["T1 fix", "T1 pr-review", "T1 coherence", "epic-review"]);
  expect(world.tip().tree["mine.ts"]).toBe("Mine.\n");
});

test("a blocked ticket that a person finishes is blocked no more", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.always("T1 implement", { adds: { "bad.ts": BUG } });
  world.agents.always("T1 fix", { idle: true });
  await world.drive();
  expect(world.waits()).toEqual(["blocked T1"]);

  const before = world.ran().length;
  world.people.command({ command: "take", ticket: "T1" });
  world.people.mend(BRANCH);
  world.people.command({ command: "hand-back", ticket: "T1" });
  await world.drive();
  expect(world.ran().slice(before)).toEqual(["T1 pr-review", "T1 coherence", "epic-review"]);
});

test.each([
  ["with nothing pushed", false],
  ["as unfinished", true],
])("a ticket that is handed back %s goes on with agents", async (_, unfinished) => {
  const { world, driver } = await midway();
  expect(() => world.people.command({ command: "hand-back", ticket: "T1" })).toThrow("Nobody has taken T1.");
  world.people.command({ command: "take", ticket: "T1" });
  await world.finish(driver);
  if (unfinished) world.people.push(BRANCH, { "more.ts": "More.\n" });
  world.people.command({ command: "hand-back", ticket: "T1", unfinished });
  await world.drive();

  expect(runsOf(world, "T1 implement")[1].files["more.ts"]).toBe(unfinished ? "More.\n" : undefined);
  expect(world.waits()).toEqual(["epic-merge"]);
});

test("a spec that a person edits stays as they left it, and has its plan redone", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { mode: "waterfall" });
  await world.drive({ until: "specs" });
  const edited = world.people.push("epic/E1", { [SPEC]: "In UTC.\n" });
  await world.drive();

  expect(world.ran("spec", "plan")).toEqual(["T1 spec", "T1 plan", "T2 spec", "T2 plan", "T1 plan"]);
  expect(runsOf(world, "T1 plan")[1].briefing.artifacts?.[0].text).toContain("In UTC.");
  expect(world.tip().tree[SPEC]).toBe(edited.tree[SPEC]);
  expect(versionFor(world.events())).toBe(1);
});

test("a spec that is edited during the work stops it, and a plan that is edited with it is only reviewed", async () => {
  const world = World.withEpic({ T1: [] });
  const driver = await world.driveUntil("T1 review");
  world.people.push("epic/E1", { [SPEC]: "In UTC.\n", "docs/epics/E1/T1.plan.md": "Use Intl.\n" });
  await world.finish(driver);

  expect(world.ran("plan", "plan-review", "implement").slice(3)).toEqual(["T1 plan-review", "T1 implement"]);
  expect(runsOf(world, "T1 implement")[1].files[SPEC]).toContain("In UTC.");
});

test("closing an epic stops its agents, keeps their work, and lets the next epic run", async () => {
  const { world, driver } = await midway();
  world.people.signOff({ A: [] }, { id: "E2" });
  world.people.command({ command: "close" });
  await world.advance(30 * SECOND);
  expect(driver.result).toMatchObject({ exit: "parked", reason: "E1 is closed." });
  expect(world.status()).toMatchObject({ state: "closed", waitingOn: [] });
  expect(world.tip(BRANCH).tree["half.ts"]).toBe("Half.\n");
  expect(() => world.people.command({ command: "resume" })).toThrow("E1 is closed.");

  await world.drive();
  expect(world.merged("E2")).toEqual(["A"]);
});

test("a closed epic's branches are spent after 14 days, but for one that a person has pushed to", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { process: "light" });
  await world.drive();
  world.people.command({ command: "close" });
  world.people.push("ticket/E1/T2", { "mine.ts": "Mine.\n" });
  const spent = (days: number) =>
    spentBranches(world.epic, world.remote.tips, world.time.now + days * DAY).map(({ branch }) => branch);
  expect([spent(13.9), spent(14.1)]).toEqual([[], ["epic/E1", BRANCH]]);

  for (const branch of spent(15)) world.people.move(branch, null);
  expect((await world.drive()).exit).toBe("no-op");
});

test("status names the tickets at the root of each wait", async () => {
  const world = World.withEpic({ A: [], B: [], C: ["A", "B"], D: ["C"], E: ["D", "A"], X: ["Y"], Y: ["X"], Z: ["X"] });
  const roots = () => Object.fromEntries(world.status().tickets.map(({ id, waitsFor }) => [id, waitsFor.join("")]));
  expect(roots()).toEqual({ A: "", B: "", C: "AB", D: "AB", E: "AB", X: "Y", Y: "X", Z: "X" });

  world.people.command({ command: "cancel", ticket: "A" });
  world.people.command({ command: "cancel", ticket: "B" });
  expect(roots()).toMatchObject({ C: "", D: "C", E: "C" });
});

test("a plan gives up on landing when a person has pushed to the epic branch and closed the epic", async () => {
  const world = World.withEpic({ T1: [] }, { process: "standard" });
  const driver = await world.driveUntil("T1 plan");
  world.people.push("epic/E1", { "notes.md": "By hand.\n" });
  const pushed = world.tip();
  world.people.command({ command: "close" });
  await world.finish(driver);

  expect([world.status().state, world.tip()]).toEqual(["closed", pushed]);
});
