import { expect, test } from "vitest";
import { describeInFull } from "../../src/epic/views/describe-event.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { inertBody, literal, MAX_BODY } from "../../src/inert.js";
import { World } from "../simulator/world.js";

const briefings = (world: World, name: string) =>
  world.agents.runs.filter((run) => run.name === name).map(({ briefing }) => briefing);

test("what agents say reaches later reviewers and the summary", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] });
  world.agents.script("T1 spec", {}, { summary: "Errors are named." });
  world.agents.script("T1 spec-review", { status: "findings", findings: ["Name the errors."] });
  world.agents.script("T1 implement", { summary: "Added the export.", concerns: ["It leaks *dates*."] });
  world.agents.script("T1 review", { status: "findings", findings: ["Name the column."] });
  world.agents.script("T1 fix", { summary: "It has a name." });
  world.agents.script("T2 coherence", { concerns: ["Two date formats."] });
  world.agents.script("epic-review", { summary: "Run the migration first." });
  await world.drive();

  expect(briefings(world, "T1 spec")[0].tickets?.map(({ id }) => id)).toEqual(["T2"]);
  expect(briefings(world, "T1 spec-review")[1].earlier).toEqual([
    { findings: ["Name the errors."], answer: "Errors are named." },
  ]);
  expect(briefings(world, "T1 review")[1]).toMatchObject({
    reports: ["implement: Added the export.", "fix: It has a name."],
    concerns: ["implement: It leaks *dates*."],
    earlier: [{ findings: ["Name the column."], answer: "It has a name." }],
  });
  expect(summaryOf(world.epic, literal)).toMatch(
    /## Read this first\n\n- T1, .*leaks \\\*dates\\\*.*- T2, .*Two date.*> Run the migration first.*## Tickets.*src\/T1.ts.*Added the export.*## Cost/s,
  );
});

test("a huge summary fits a pull request, keeps each kind of flag, and says what it cut", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  await world.drive();
  const { epic } = world;
  expect(summaryOf(epic)).toContain("## Read this first\n\nNothing was flagged.");

  const long = "<@a ".repeat(2000);
  epic.review = `${long}\n\n`.repeat(5);
  for (let n = 0; n < 400; n++)
    epic.tickets.set(`X${n}`, {
      ...world.ticket("T1"),
      id: `X${n}`,
      reports: { implement: long.slice(0, 900) },
      concerns: [{ step: "implement", text: long.slice(0, 900) }],
    });
  epic.flakes.push({ ticket: "T1", sha: "a".repeat(40) });
  const summary = summaryOf(epic, literal);

  expect(inertBody(summary, Infinity).length).toBeLessThan(MAX_BODY);
  expect(summary).toMatch(/more left out. `drover log E1` has all in full.\n- T1 had a flake/);
});

test.each(["full", "light"] as const)("work that is already there ends a ticket as done (%s)", async (process) => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { process });
  world.agents.script("T1 implement", { status: "already-done", idle: true, summary: "See src/a.ts." });
  await world.drive();

  expect(world.status()).toMatchObject({
    state: "ready-for-human-merge",
    tickets: [{ state: "cancelled", closedAs: "done" }, { state: "merged" }],
  });
  expect(briefings(world, "T1 pr-review")).toMatchObject([
    { alreadyDone: true, reports: ["implement: See src/a.ts."] },
  ]);
  expect(summaryOf(world.epic)).toContain("T1 was already done, as a reviewer confirmed. See src/a.ts.");
});

test("a reviewer who disagrees sends it back, and with a diff already-done means done", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("T1 implement", { status: "already-done", idle: true }, { status: "already-done" });
  world.agents.script("T1 pr-review", { status: "findings", findings: ["The export is missing."] });
  await world.drive();

  expect(briefings(world, "T1 implement")[1].findings).toEqual(["The export is missing."]);
  expect(world.ran("fix")).toEqual([]);
  expect(world.merged()).toEqual(["T1"]);
});

test("a claim that no reviewer believes ends in a block", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.always("implement", { status: "already-done", idle: true });
  world.agents.always("pr-review", { status: "findings", findings: ["It is not."] });
  await world.drive();

  expect(world.waits()).toEqual(["blocked T1"]);
});

test("the log cuts nothing, and passes no control character on", () => {
  const why = `${"long ".repeat(100)}end\r\n\x1b[31mthe last line\x07`;
  expect(describeInFull({ type: "blocked", ticket: "T1", why })).toEqual([
    `blocked: ${"long ".repeat(100)}end`,
    "the last line",
  ]);
});
