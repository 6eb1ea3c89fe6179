import { expect, test } from "vitest";
import { estimateText, outlookText } from "../../src/cli/views/estimate.js";
import { estimate, whyLanesAreWasted } from "../../src/epic/rules/estimate.js";
import { activityOf } from "../../src/project/progress.js";
import { renderPrompt } from "../../src/prompts/render.js";
import { parseTickets } from "../../src/trackers/files-format.js";
import { MINUTE, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const stepsOf = (world: World, id: string) =>
  world.agents.runs.filter(({ name }) => name.startsWith(`${id} `)).map(({ step }) => step);

test("each ticket takes its own process", async () => {
  const world = World.withEpic({ S: { process: "light" }, M: { process: "standard" }, L: [] });
  await world.drive();

  expect(stepsOf(world, "S")).toEqual(["implement", "pr-review", "coherence"]);
  expect(stepsOf(world, "M")).toEqual(["plan", "plan-review", "implement", "pr-review", "coherence"]);
  expect(stepsOf(world, "L")).toHaveLength(11);
});

test("in the standard process, a ticket that an agent finds wrong gets a new plan", async () => {
  const world = World.withEpic({ T1: [] }, { process: "standard" });
  world.agents.script("implement", { status: "demote", summary: "The plan cannot work." });
  await world.drive();

  expect([world.ran("spec", "plan"), world.merged()]).toEqual([["T1 plan", "T1 plan"], ["T1"]]);
});

test("a ticket's file names its process in any case, and an unknown one is a warning", () => {
  const file = (id: string, process: string) => ({
    id,
    source: `${id}.md`,
    text: `---\nprocess: ${process}\n---\n# A\n`,
  });
  const { tickets, warnings } = parseTickets([file("T1", "Light"), file("T2", "kanban")]);

  expect(tickets.map(({ process }) => process)).toEqual(["light", undefined]);
  expect(warnings).toEqual([expect.stringContaining("T2 takes the project's process")]);
});

test("in the full process each review has its own question, and only there is implement told to leave work", async () => {
  const world = World.withEpic({ L: [], S: { process: "light" } });
  await world.drive();
  const prompts = new Map(world.agents.runs.map(({ name, briefing }) => [name, renderPrompt(briefing, "/none")]));

  const questions = ["L review", "L final-review", "L pr-review", "S pr-review"].map(
    (name) => /question: \*\*(.+?)\*\*/.exec(prompts.get(name) ?? "")?.[1],
  );
  expect(questions).toEqual([
    "is the code correct?",
    "is it safe to live with?",
    "is the whole ready to merge?",
    undefined,
  ]);
  expect(["L implement", "S implement"].map((name) => prompts.get(name)?.includes("Later steps add"))).toEqual([
    true,
    false,
  ]);
});

test.each([
  ["avoid", 1],
  ["allow", 3],
] as const)("with overlap: %s, tickets with no files run %i at a time, and sign-off knows", async (overlap, atOnce) => {
  const world = World.withEpic({ T1: [], T2: [], T3: [] }, { ...light, lanes: 3, overlap });
  world.agents.always("implement", { takesMs: 5 * MINUTE });
  expect(whyLanesAreWasted(world.epic, world.policy)).toEqual(
    atOnce === 1 ? expect.stringMatching(/^3 tickets list no `files`/) : undefined,
  );
  world.start();
  await world.advance(MINUTE);

  expect(world.ran("implement")).toHaveLength(atOnce);
});

test("a chain of tickets wastes no lane that it could have used", () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { ...light, lanes: 3 });

  expect(whyLanesAreWasted(world.epic, world.policy)).toBeUndefined();
});

test("an estimate from an earlier epic holds what a like epic then takes", async () => {
  const earlier = World.withEpic({ T1: [], T2: [] }, light);
  await earlier.drive();
  const world = World.withEpic({ T1: [], T2: [], T3: [], T4: [] }, light);
  expect(estimate(world.epic, world.policy, [world.epic])).toBeNull();
  const guess = estimate(world.epic, world.policy, [earlier.epic]);
  const began = world.time.now;
  await world.drive();

  // Three runs a ticket and one review of the epic, at $0.25 each.
  expect([guess?.usd, world.epic.usage.usd]).toEqual([{ low: 1.625, likely: 3.25, high: 6.5 }, 3.25]);
  expect(world.time.now - began).toBeGreaterThan(guess?.timeMs.low ?? Number.NaN);
  expect(world.time.now - began).toBeLessThan(guess?.timeMs.high ?? Number.NaN);
  expect(estimateText({ estimate: guess } as never)).toMatch(
    /^Going by 2 earlier tickets, expect about \$3\.25 \(\$1\.63 to \$6\.50\) and /,
  );
});

test("a drive shows what is spent against the budget, and the time left", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { ...light, budget: { usd: 10 } });
  await world.driveUntil("T2 implement");

  expect(outlookText(activityOf(world.epic, world.policy))).toMatch(
    /^3 agent runs, 3,000 tokens, \$0\.75 of \$10\.00 · about \d+s left$/,
  );
});
