import { expect, test } from "vitest";
import { describe } from "../../src/epic/views/describe-event.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { PROCESSES } from "../../src/modes.js";
import { DRAFT } from "../simulator/code.js";
import { MINUTE, World } from "../simulator/world.js";

const drafts = { name: "drafts", run: "no-drafts" };
const security = { name: "security", prompt: "Look for injection." };
const light = { process: "light" as const, checks: [drafts, security] };

/** The ticket's steps that have ended, each with its check, and with its outcome unless it passed. */
const stepsOf = (world: World, id = "T1") =>
  world
    .events("step-ended")
    .filter(({ ticket }) => ticket === id)
    .map(({ step, check, outcome }) => `${check?.name ?? step}${outcome === "passed" ? "" : ` ${outcome}`}`);

const ROUND = ["verify", "drafts", "security", "pr-review"];

test.each(PROCESSES)("in the %s process, the checks run between verify and the last review", async (process) => {
  const world = World.withEpic({ T1: [] }, { ...light, process });
  await world.drive();

  expect(stepsOf(world).slice(-5)).toEqual([...ROUND, "merge"]);
  expect(world.agents.runs.filter(({ role }) => role === "check")).toMatchObject([
    { tier: "capable", briefing: { check: security, diff: { to: world.ticket("T1").head } } },
  ]);
});

test("a command that fails goes to fix with its output, and costs attempts up to the ceiling", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { ...light, retryCeiling: 2 });
  world.agents.always("implement", { adds: { "notes.md": DRAFT } });
  world.agents.always("T2 fix", { idle: true });
  await world.drive();

  expect(stepsOf(world)).toEqual(["implement", "verify", "drafts failed", "fix", ...ROUND, "merge"]);
  expect(world.agents.runs.find(({ step }) => step === "fix")?.briefing).toMatchObject({
    lastFailure: expect.stringContaining("The check drafts failed:\nnotes.md is a draft"),
    commands: [drafts],
  });
  expect([world.merged(), world.waits(), world.ran("fix")]).toEqual([["T1"], ["blocked T2"], ["T1 fix", "T2 fix"]]);
});

test("findings go to fix under the check's name, and endless ones block the ticket", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.always("team-check", { status: "findings", findings: ["It trusts its input."] });
  await world.drive();

  expect(world.agents.runs[2].briefing.findings).toEqual(["The check security: It trusts its input."]);
  expect([world.ran("team-check").length, world.ran("pr-review"), world.waits()]).toEqual([5, [], ["blocked T1"]]);
});

test("code that a fix writes after the checks passed is checked again", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("pr-review", { status: "findings", findings: ["Say more."] });
  world.agents.script("fix", { adds: { "notes.md": DRAFT } });
  await world.drive();

  expect(stepsOf(world).slice(4)).toEqual([
    ...["pr-review findings", "fix", "verify", "drafts failed", "fix"],
    ...[...ROUND, "merge"],
  ]);
});

test("so is what a person pushes during the last review", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 pr-review");
  world.people.push("ticket/E1/T1", { "notes.md": DRAFT });
  await world.finish(driver);

  expect(stepsOf(world)).toContain("drafts failed");
  expect([world.merged(), world.tip().tree["notes.md"]]).toEqual([["T1"], ""]);
});

test("a check that is added or changed later is due even after the last review, and no other is", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 pr-review");
  world.people.command({ command: "pause" });
  await world.finish(driver);
  world.people.command({ command: "resume" });
  world.config = { ...world.config, checks: [{ ...drafts, run: "stricter" }, security, { name: "new", run: "new" }] };
  await world.drive();

  expect(stepsOf(world)).toEqual(["implement", ...ROUND, "drafts", "new", "merge"]);
});

test("`when` limits a check to its paths, and the journal, the status and the summary tell each by name", async () => {
  const checks = [drafts, { ...security, tier: "frontier" as const, when: ["api/**"] }];
  const world = World.withEpic({ T1: { files: ["api/a.ts"] }, T2: { files: ["cli/b.ts"] } }, { ...light, checks });
  await world.drive();

  expect(world.agents.runs.filter(({ role }) => role === "check")).toMatchObject([{ ticket: "T1", tier: "frontier" }]);
  expect(world.events("step-ended").map(describe)).toEqual(
    expect.arrayContaining(["check security passed", "check drafts passed (Skipped for their paths: security)"]),
  );
  expect(world.status()).toMatchObject({
    tickets: [
      { checks: [{ outcome: "passed" }, { name: "security", outcome: "passed" }] },
      { checks: [{ name: "security", outcome: "skipped" }, { outcome: "passed" }] },
    ],
    usageByCheck: [{ name: "security", usage: { runs: 1, usd: 0.25 } }],
  });
  expect(summaryOf(world.epic)).toContain(
    "- The check drafts passed on T1, T2.\n- The check security passed on T1; does not apply to T2.",
  );
  expect(summaryOf(world.epic)).toMatch(/Of that, the check security: .*\$0\.25/);
});

test("the summary claims no pass for a ticket that a person merged", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  const driver = await world.driveUntil("T2 pr-review");
  world.people.merge("ticket/E1/T2", "epic/E1");
  await world.finish(driver);

  expect(summaryOf(world.epic)).toContain("The check drafts did not run on T2; passed on T1.");
});

test("after kill -9 in one check, that one runs again, and the one before it does not", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 team-check")).kill();
  await world.drive();

  expect(stepsOf(world)).toEqual([
    "implement",
    "verify",
    "drafts",
    "team-check crashed",
    "security",
    "pr-review",
    "merge",
  ]);
  expect(world.workers.checks).toEqual(["drafts on laptop"]);
});

test.each([
  ["the same checks", light.checks, ["drafts on worker", "drafts on laptop"], "worker"],
  ["no checks", [], ["drafts on laptop"], "laptop"],
  ["a check of its own", [{ name: "mine", run: "mine" }], ["mine on worker", "drafts on laptop"], "laptop"],
])("with a remote worker that has %s, each command passes on the driver's machine", async (_, checks, ran, host) => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = world.start({ deliver: false });
  await world.advance(MINUTE);
  world.config = { ...world.config, checks };
  world.work();
  world.config = { ...world.config, ...light };
  await world.finish(driver);

  expect([world.merged(), world.workers.checks]).toEqual([["T1"], ran]);
  expect(world.agents.runs.filter(({ role }) => role === "check")).toMatchObject([{ host }]);
});

test("only a journal with a check in it is closed to the first release", async () => {
  const versionsIn = async (checks: typeof light.checks) => {
    const world = World.withEpic({ T1: [] }, { ...light, checks });
    await world.drive();
    const versions = world.happenings.map(({ what }) => typeof what !== "string" && what.record?.entry.version);
    return Math.max(...versions.map((version) => version || 0));
  };
  expect([await versionsIn([]), await versionsIn([drafts])]).toEqual([1, 2]);
});
