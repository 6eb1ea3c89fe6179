import { expect, test } from "vitest";
import type { Reply } from "../simulator/agents.js";
import { SECOND, World } from "../simulator/world.js";

const decision = (text: string, supersedes: string[] = [], affects: string[] = []) => ({ text, supersedes, affects });
const canon = (world: World) => world.status().canon.map(({ text, baseline }) => (baseline ? `${text}!` : text));
const correctives = (world: World) => world.events("corrective-created");
const sentBack = (world: World) => world.events("sent-back").map(({ ticket }) => ticket);

/** Everything is planned before T1 merges and decides on tabs. T2 merges next, and gets the reply. T3 depends on it. */
async function judging(reply: Reply) {
  const world = World.withEpic({ T1: { priority: 1 }, T2: [], T3: ["T2"], T4: [], T5: [] }, { mode: "waterfall" });
  world.agents.script("T1 coherence", { decisions: [decision("tabs")] });
  world.agents.script("T2 coherence", reply);
  await world.drive();
  return world;
}

async function rule(world: World, words: string) {
  world.people.rule(world.ticket("T2").mergeSha as string, words);
  await world.drive();
  expect(world.waits()).toEqual(["epic-merge"]);
}

const change = { decisions: [decision("spaces", ["D1"])], affects: ["T1", "T4"] };

test.each(["ALIGNED", "MINOR_DRIFT"] as const)("%s adds its decisions, and later workers get them", async (verdict) => {
  const world = await judging({ verdict, ...change });

  expect([canon(world), sentBack(world), correctives(world)]).toEqual([["tabs", "spaces"], [], []]);
  expect(world.agents.runs.find(({ name }) => name === "T3 implement")?.briefing.canon).toHaveLength(2);
});

test("MATERIAL_DRIFT makes a corrective that blocks the affected tickets and the dependents", async () => {
  const world = await judging({ verdict: "MATERIAL_DRIFT", findings: ["It uses spaces."], ...change });
  const [{ ticket, blocks, description }] = correctives(world);

  expect([blocks, canon(world)]).toEqual([["T3", "T4"], ["tabs"]]);
  expect(description).toContain("- It uses spaces.");
  expect(world.ran("spec")).toContain(`${ticket} spec`);
  expect(world.merged()).toEqual(["T1", "T2", ticket, "T3", "T4", "T5"]);
});

test("LEGITIMATE_DIVERGENCE supersedes, and sends the unmerged affected tickets back", async () => {
  const world = await judging({ verdict: "LEGITIMATE_DIVERGENCE", ...change });

  expect([canon(world), sentBack(world)]).toEqual([["spaces"], ["T4"]]);
  expect(world.ran("spec").slice(5)).toEqual(["T4 spec"]);
});

test("a chain of correctives ends at the retry ceiling", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light", retryCeiling: 2 });
  world.agents.always("coherence", { verdict: "MATERIAL_DRIFT" });
  await world.drive();

  expect(world.status().tickets.map(({ state }) => state)).toEqual(["merged", "merged", "merged", "blocked"]);
});

const amendment: Reply = { verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_AMENDMENT"], ...change };
const refresh: Reply = { verdict: "ALIGNED", flags: ["GATE1_REFRESH"], decisions: [decision("commas", [], ["T4"])] };

test("an amendment holds its route and the epic, even with both flags, and is escalated once", async () => {
  const world = await judging({ ...amendment, flags: ["GATE1_REFRESH", "GATE1_AMENDMENT"] });

  expect(await world.drive()).toMatchObject({ exit: "no-op" });
  expect([canon(world), sentBack(world), world.merged()]).toEqual([["tabs"], [], ["T1", "T2"]]);
  expect([world.waits(), world.status().coherencePending]).toEqual([["ruling T2"], true]);
  expect(world.escalations).toHaveLength(1);
});

test("an approved amendment takes its route, and its decisions join the baseline", async () => {
  const world = await judging(amendment);
  await rule(world, "approve");

  expect([canon(world), sentBack(world), correctives(world)]).toEqual([["spaces!"], ["T4"], []]);
});

test.each([
  ["reject", "Scope: undo what contradicts the signed-off intent"],
  ["redirect:Keep tabs in lib.", "Scope: Keep tabs in lib."],
])("an amendment ruled %s is corrected, over the same tickets", async (words, scope) => {
  const world = await judging(amendment);
  await rule(world, words);

  expect([canon(world), sentBack(world)]).toEqual([["tabs"], []]);
  expect(correctives(world)).toMatchObject([{ blocks: ["T3", "T4"], description: expect.stringContaining(scope) }]);
});

test("a refresh takes its route at once, and approval puts the delta in the baseline", async () => {
  const world = await judging(refresh);
  expect([canon(world), world.waits()]).toEqual([["tabs", "commas"], ["ruling T2"]]);

  await rule(world, "approve");
  expect([canon(world), sentBack(world)]).toEqual([["tabs!", "commas!"], []]);
});

test.each([
  ["reject", 0],
  ["redirect:Take the commas out.", 1],
])("a refresh ruled %s withdraws the delta and sends its tickets back", async (words, count) => {
  const world = await judging(refresh);
  await rule(world, words);

  expect([canon(world), sentBack(world), correctives(world).length]).toEqual([[], ["T4"], count]);
});

test("a rejected refresh restores what the delta replaced", async () => {
  const world = await judging(amendment);
  const replacement = { decisions: [decision("both", ["D2"])], verdict: "LEGITIMATE_DIVERGENCE" } as const;
  world.agents.script("T3 coherence", { ...refresh, ...replacement });
  world.people.rule(world.ticket("T2").mergeSha as string, "approve");
  await world.drive();
  expect(canon(world)).toEqual(["both"]);

  world.people.rule(world.ticket("T3").mergeSha as string, "reject");
  expect(canon(world)).toEqual(["spaces!"]);
});

test("the same ruling again changes nothing; another, or one on a commit with no flag, is refused", async () => {
  const world = await judging(amendment);
  const [unflagged, flagged] = world.status().register.map(({ sha }) => sha);
  world.people.rule(flagged, "reject");
  const { seq } = world.epic;
  world.people.rule(flagged, "reject");

  expect(() => world.people.rule(flagged, "approve")).toThrow("was already ruled: reject");
  expect(() => world.people.rule(unflagged, "approve")).toThrow("does not wait for a ruling");
  expect(() => world.people.rule(flagged, "redirect:")).toThrow("is not a ruling");
  expect(world.epic.seq).toBe(seq);
});

test("while a ruling is due a deliver lane goes on up to its merge, and a mature lane stops", async () => {
  const ready = (file: string) => ({ files: [file], labels: ["ready-to-implement"] });
  const tickets = { T1: ready("a.ts"), T2: ready("b.ts"), T3: { files: ["c.ts"] }, T4: ["T1"] };
  const world = World.withEpic(tickets, { lanes: 3, mode: "sprint" });
  world.agents.script("T2 implement", { takesMs: 200 * SECOND });
  world.agents.script("T3 spec", { takesMs: 200 * SECOND });
  world.agents.script("T1 coherence", { flags: ["GATE1_AMENDMENT"] });
  await world.drive();

  expect(["T2", "T3", "T4"].map((id) => world.stateOf(id))).toEqual([
    "ready-to-merge-child",
    "spec-reviewing",
    "needs-spec",
  ]);
});

test("a result for an older revision changes nothing", async () => {
  const world = World.withEpic({ T1: { files: ["a.ts"] }, T2: { files: ["b.ts"] } }, { lanes: 2, mode: "sprint" });
  world.agents.script("T2 plan", { takesMs: 600 * SECOND, files: ["stale.ts"] });
  world.agents.script("T1 coherence", { verdict: "LEGITIMATE_DIVERGENCE", affects: ["T2"] });
  await world.drive();

  expect(world.ran("spec", "plan").filter((name) => name.startsWith("T2"))).toEqual([
    "T2 spec",
    "T2 plan",
    "T2 spec",
    "T2 plan",
  ]);
  expect(world.events("planned").flatMap(({ files }) => files)).toEqual([]);
});

test("a rejected refresh sends back the tickets that its own verdict named", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"], T3: { blockedBy: ["T2"], labels: ["ready-to-implement"] } });
  world.agents.script("T1 coherence", { decisions: [{ text: "Use tabs.", supersedes: [], affects: [] }] });
  world.agents.script("T2 coherence", { flags: ["GATE1_REFRESH"], affects: ["T3"] });
  await world.drive();
  world.people.rule(world.epic.verdicts[1].sha, "reject");

  expect(world.stateOf("T3")).toBe("needs-spec");
});
