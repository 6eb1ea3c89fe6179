import { expect, test } from "vitest";
import type { Config } from "../../src/config/config.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { CLASH } from "../simulator/code.js";
import type { Tickets } from "../simulator/people.js";
import { MINUTE, World } from "../simulator/world.js";

const decides = (text: string, supersedes: string[] = []) => ({
  verdict: "LEGITIMATE_DIVERGENCE" as const,
  decisions: [{ text, supersedes, affects: [] }],
});
const canon = (world: World) => world.status().canon.map(({ text }) => text);
const ends = (world: World) => world.status().tickets.map(({ id, state, closedAs }) => `${id} ${closedAs ?? state}`);
const mergeOf = (world: World, ticket: string) => world.git.get(world.ticket(ticket).mergeSha as string);
const revert = (world: World, ticket: string) => world.people.command({ command: "revert", ticket });

/** T1 decides on tabs, and T2 replaces that with spaces. */
async function driven(tickets: Tickets = { T1: [], T2: [] }, config: Partial<Config> = {}): Promise<World> {
  const world = World.withEpic(tickets, { process: "light", ...config });
  world.agents.script("T1 coherence", decides("tabs"));
  world.agents.script("T2 coherence", decides("spaces", ["D1"]));
  await world.drive();
  return world;
}

test("a revert of a ready epic's ticket is verified and lands, with no agent to write it", async () => {
  const world = await driven(undefined, { process: "full" });
  const before = world.ran().length;
  revert(world, "T2");
  revert(world, "T2");
  expect([world.status().state, ends(world)]).toEqual([
    "active",
    ["T1 merged", "T2 merged", "revert-T2 ready-to-implement"],
  ]);
  await world.drive();

  world.referee.ready("E1");
  expect(ends(world)).toEqual(["T1 merged", "T2 reverted", "revert-T2 merged"]);
  expect(Object.keys(world.tip().tree).filter((path) => path.endsWith(".ts"))).toEqual(["src/T1.ts", "test/T1.ts"]);
  expect(world.ran().slice(before)).toEqual(["revert-T2 pr-review", "revert-T2 coherence", "epic-review"]);
  for (const { briefing } of world.agents.runs.slice(before)) {
    expect(briefing.canon.map(({ text }) => text)).toEqual(["tabs"]);
    expect(briefing.notes).toEqual([expect.stringContaining("A person has reverted T2")]);
  }
  expect(() => revert(world, "revert-T2")).toThrow("itself a revert");
});

test("unmerged dependents are held, even behind a merged one, and merged ones are named", async () => {
  const world = await driven({ T1: [], T2: ["T1"] });
  world.people.edit({ T3: ["T1"], T4: ["T2"], T5: ["T3"], T6: [] });
  expect(() => revert(world, "T3")).toThrow("T3 is not merged");
  revert(world, "T1");
  await world.drive();
  expect([world.waits(), world.merged()]).toEqual([
    ["hold T3", "hold T4"],
    ["T1", "T2", "revert-T1", "T6"],
  ]);
  expect(world.status().waitingOn[0].why).toContain("It builds on T1");
  expect(canon(world)).toEqual(["spaces"]);

  world.people.command({ command: "unblock", ticket: "T3" });
  world.people.command({ command: "cancel", ticket: "T4" });
  await world.drive();
  expect(summaryOf(world.epic)).toMatch(/T1 was merged and then reverted.* stay: T2, T3, T5\./);
});

test.each(["ordered", "landed"])("a ticket that comes to build on a revert that is %s is held", async (stage) => {
  const world = await driven({ T1: [], T2: ["T1"] });
  world.people.edit({ T3: [], T4: { blockedBy: ["T1"], state: "cancelled" }, T5: ["T1"], T6: ["T5"] });
  world.people.command({ command: "take", ticket: "T3" });
  revert(world, "T1");
  if (stage === "landed") await world.drive();
  world.people.edit({ T3: ["T1"], T4: { state: "open" }, T7: ["T1"], T8: ["T2"], T9: [] });
  world.people.command({ command: "cancel", ticket: "T5" });
  await world.drive();
  const held = [...world.epic.tickets.values()].filter(({ end, held }) => !end && held?.builtOn === "T1");
  expect(held.map(({ id }) => id).sort()).toEqual(["T3", "T4", "T6", "T7", "T8"]);
  expect(world.merged()).toEqual(["T1", "T2", "revert-T1", "T9"]);

  // A person's word outlasts an edit.
  world.people.command({ command: "unblock", ticket: "T7" });
  world.people.edit({ T7: { title: "Another title" } });
  await world.drive();
  expect(world.merged()).toContain("T7");
  expect(world.tip().tree).not.toHaveProperty(["src/T1.ts"]);
});

test("a revert that conflicts with later work goes to an agent, and one that fails verify is fixed", async () => {
  const world = await driven({ T1: { files: ["a.ts"] }, T2: { files: ["a.ts"] } });
  world.agents.script("revert-T1 resolve", { adds: { "b.ts": CLASH, "c.ts": CLASH } });
  const before = world.ran().length;
  revert(world, "T1");
  await world.drive();

  const steps = world.agents.runs.slice(before).map(({ step }) => step);
  expect(steps).toEqual(["resolve", "fix", "pr-review", "coherence", "epic-review"]);
  expect(world.agents.runs[before].briefing.conflicts).toEqual(["a.ts"]);
  expect(ends(world)).toContain("T1 reverted");
  expect(world.tip().tree["a.ts"]).not.toContain(world.git.get(world.events("merged")[0].sha).tree["a.ts"]);
});

test("a conflict that is resolved by keeping everything reverts nothing", async () => {
  const world = await driven({ T1: { files: ["a.ts"] }, T2: { files: ["a.ts"] } });
  revert(world, "T1");
  const driver = await world.driveUntil("revert-T1 resolve");
  world.people.command({ command: "take", ticket: "revert-T1" });
  await world.finish(driver);
  const branch = "ticket/E1/revert-T1";
  world.people.move(branch, world.git.commit(world.tip().tree, [world.tip(branch)], "Keep it all", "person"));
  world.people.command({ command: "hand-back", ticket: "revert-T1" });
  await world.drive();
  expect(ends(world)).toEqual(["T1 merged", "T2 merged", "revert-T1 blocked"]);
  expect(world.status().waitingOn[0].why).toContain("Cancel this revert if nothing of T1 is left to take out");
});

test("a revert that changes only other files reverts nothing, until it is unblocked", async () => {
  const world = await driven();
  revert(world, "T1");
  world.people.command({ command: "take", ticket: "revert-T1" });
  const tree = { ...world.tip().tree, "other.ts": "other" };
  world.people.move("ticket/E1/revert-T1", world.git.commit(tree, [world.tip()], "Other work", "person"));
  world.people.command({ command: "hand-back", ticket: "revert-T1" });
  await world.drive();
  expect(ends(world)).toEqual(["T1 merged", "T2 merged", "revert-T1 blocked"]);
  expect(world.status().waitingOn[0].why).toContain("takes nothing of T1 out");

  world.people.command({ command: "unblock", ticket: "revert-T1" });
  await world.drive();
  expect(ends(world)).toContain("T1 reverted");
  expect(world.tip().tree).not.toHaveProperty(["src/T1.ts"]);
});

test("a revert that is blocked leaves its ticket merged, and one that is cancelled gives the decisions back", async () => {
  const world = await driven();
  world.agents.always("revert-T2 pr-review", { status: "blocked" });
  revert(world, "T2");
  await world.drive();
  expect([ends(world), canon(world)]).toEqual([["T1 merged", "T2 merged", "revert-T2 blocked"], ["tabs"]]);

  world.people.command({ command: "cancel", ticket: "revert-T2" });
  expect(canon(world)).toEqual(["spaces"]);
  revert(world, "T2");
  await world.drive();
  expect(ends(world)).toEqual(["T1 merged", "T2 reverted", "revert-T2 cancelled", "revert-T2-2 merged"]);
});

test("to revert a merge answers the ruling on it, and holds its corrective", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("T1 coherence", { verdict: "MATERIAL_DRIFT", flags: ["GATE1_REFRESH"] });
  await world.drive();
  expect(world.waits()).toEqual(["ruling T1"]);
  revert(world, "T1");
  await world.drive();
  expect([world.merged(), world.waits()]).toEqual([["T1", "revert-T1"], [expect.stringMatching(/^hold drift-/)]]);
});

test("a verdict that comes after the order brings no decision into force", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("T1 coherence", decides("tabs"));
  const driver = await world.driveUntil("T1 coherence");
  revert(world, "T1");
  await world.finish(driver);
  expect([world.epic.decisions.length, canon(world)]).toEqual([1, []]);
});

test("a corrective that comes after the order is held", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("T1 coherence", { verdict: "MATERIAL_DRIFT" });
  const driver = await world.driveUntil("T1 coherence");
  revert(world, "T1");
  await world.finish(driver);
  expect([world.merged(), world.waits()]).toEqual([["T1", "revert-T1"], [expect.stringMatching(/^hold drift-/)]]);
});

test("a driver that dies on the way reverts the ticket once", async () => {
  for (let effect = 0, last = 1; effect < last; effect += 3) {
    const world = await driven({ T1: [] });
    revert(world, "T1");
    const doomed = world.start();
    if (effect > 0) doomed.diesAt = Math.max(effect, doomed.effects);
    await world.finish(doomed);
    if (effect === 0) last = doomed.effects;
    await world.advance(2 * MINUTE);
    await world.drive({ host: effect % 2 === 0 ? "server" : "laptop" });
    expect([world.merged(), ends(world)]).toEqual([
      ["T1", "revert-T1"],
      ["T1 reverted", "revert-T1 merged"],
    ]);
  }
});

test.each([undefined, "Drop it"])("a person's own revert is recognised, with the message %s", async (message) => {
  const world = await driven();
  world.people.edit({ T3: ["T2"] });
  const undone = world.people.revert(mergeOf(world, "T2"), "epic/E1", message);
  await world.drive();
  expect([ends(world), canon(world), world.waits()]).toEqual([
    ["T1 merged", "T2 reverted", "T3 ready-to-implement"],
    ["tabs"],
    ["hold T3"],
  ]);

  world.people.revert(undone ?? world.tip());
  await world.drive();
  expect([ends(world)[1], canon(world)]).toEqual(["T2 merged", ["spaces"]]);
});

test("a person's commit that only changes a ticket's files, or takes a part of them out, reverts nothing", async () => {
  const world = await driven({ T1: [] }, { process: "full" });
  const { "test/T1.ts": _, ...rest } = world.people.push("epic/E1", { "src/T1.ts": "More.\n" }).tree;
  world.people.move("epic/E1", world.git.commit(rest, [world.tip()], "Drop the test", "person"));
  await world.drive();
  expect(ends(world)).toEqual(["T1 merged"]);
});

/** A person has moved the epic branch to the tip of T1's, which has two commits. */
async function fastForwarded(): Promise<World> {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.always("T1 pr-review", { status: "blocked" });
  await world.drive();
  world.people.push("ticket/E1/T1", { "more.ts": "More.\n" });
  await world.drive();
  world.referee.ledger("E1").ticket("T1").mergedByHand = true;
  world.people.move("epic/E1", world.tip("ticket/E1/T1"));
  await world.drive();
  return world;
}

test("a ticket that a person merged by a fast-forward is reverted whole", async () => {
  const world = await fastForwarded();
  revert(world, "T1");
  await world.drive();
  expect([ends(world)[0], Object.keys(world.tip().tree)]).toEqual(["T1 reverted", ["README.md"]]);
});

test("a person's revert of the last commit of a fast-forward leaves its ticket merged", async () => {
  const world = await fastForwarded();
  world.people.revert(world.tip());
  await world.drive();
  expect(ends(world)).toEqual(["T1 merged"]);
});

test.each(["merges", "linear"] as const)(
  "a revert counts though the person merges the epic before any drive has seen it: %s",
  async (history) => {
    const world = await driven(undefined, { history });
    const { branch } = world.status();
    const [first, second] = world.git.since(world.tip("main"), world.tip(branch));
    world.people.revert(second, branch);
    // This one is put back.
    world.people.revert(world.people.revert(first, branch) ?? first, branch);
    world.people.merge(branch, "main");
    await world.drive();
    expect([world.status().state, ends(world)]).toEqual(["merged", ["T1 merged", "T2 reverted"]]);
  },
);

test.each([
  ["merges", "merge"],
  ["merges", "squash"],
  ["merges", "fast-forward"],
  ["linear", "squash"],
  ["linear", "fast-forward"],
] as const)("a revert counts though the merged branch is gone: %s, by a %s", async (history, way) => {
  const world = await driven({ T1: [], T2: [], T3: [] }, { history });
  const { branch } = world.status();
  const [first, second] = world.git.since(world.tip("main"), world.tip(branch));
  world.people.revert(second, branch, way === "merge" ? "Drop it" : undefined);
  world.people.revert(world.people.revert(first, branch) ?? first, branch);
  if (way === "fast-forward") world.people.move("main", world.tip(branch));
  else world.people.merge(branch, "main", { squash: way === "squash" });
  world.people.move(branch, null);
  world.people.push("main", { "src/T3.ts": "Later work.\n" });
  if (way === "squash") world.people.revert(world.tip("main"), "main");
  await world.drive();
  expect([world.status().state, ends(world)]).toEqual(["merged", ["T1 merged", "T2 reverted", "T3 merged"]]);
});

test("a squash lacks each of the reverted tickets that changed one file", async () => {
  const files = ["a.ts"];
  const world = await driven({ T1: { files }, T2: { files }, T3: { files } });
  for (const ticket of ["T3", "T2"]) world.people.revert(mergeOf(world, ticket));
  world.people.merge("epic/E1", "main", { squash: true });
  world.people.move("epic/E1", null);
  await world.drive();
  expect([world.status().state, ends(world)]).toEqual(["merged", ["T1 merged", "T2 reverted", "T3 reverted"]]);
});

test("a revert that was merged and never pushed to the epic branch counts", async () => {
  const world = await driven();
  const tip = world.tip();
  world.people.revert(mergeOf(world, "T2"));
  world.people.merge("epic/E1", "main");
  world.people.move("epic/E1", tip);
  await world.drive();
  expect([world.status().state, ends(world)]).toEqual(["merged", ["T1 merged", "T2 reverted"]]);
});

test("a branch that is only deleted is not taken for merged without its tickets", async () => {
  const world = await driven();
  world.people.move("epic/E1", null);
  world.people.push("main", { "news.md": "News.\n" });
  await world.drive();
  expect([world.status().state, ends(world)]).toEqual(["active", ["T1 merged", "T2 merged"]]);
});

test("a revert that comes after the epic's merge, and is not in the base, does not count", async () => {
  const world = await driven();
  world.people.merge("epic/E1", "main");
  world.people.revert(mergeOf(world, "T2"));
  await world.drive();
  expect([world.status().state, ends(world)]).toEqual(["merged", ["T1 merged", "T2 merged"]]);
});

test("a person's revert makes one that was ordered needless", async () => {
  const world = await driven();
  revert(world, "T1");
  world.people.revert(mergeOf(world, "T1"));
  await world.drive();
  expect(ends(world)).toEqual(["T1 reverted", "T2 merged", "revert-T1 cancelled"]);
});

test("a ticket is merged again if a rewrite takes its revert away", async () => {
  const world = await driven();
  const before = world.tip();
  world.people.revert(mergeOf(world, "T2"));
  await world.drive();
  world.people.move("epic/E1", before);
  await world.drive({ takeOver: true });
  expect([ends(world), canon(world)]).toEqual([["T1 merged", "T2 merged"], ["spaces"]]);
});

test("a revert is blocked, and not dropped, if a rewrite has kept the ticket's work without its merge", async () => {
  const world = await driven();
  revert(world, "T1");
  world.people.purge("src/T2.ts");
  await world.drive({ takeOver: true });
  expect(ends(world)).toEqual(["T1 merged", "T2 blocked", "revert-T1 blocked"]);
});

test("with linear history a revert is one more commit, and a person's revert there is recognised", async () => {
  const world = await driven({ T1: [], T2: [], T3: [] }, { history: "linear" });
  world.team.refusesForce = true;
  const offered = () => world.git.since(world.tip("main"), world.tip(world.team.offered));
  revert(world, "T1");
  await world.drive();
  expect(offered().map(({ ticket }) => ticket)).toEqual(["T1", "T2", "T3", "revert-T1"]);

  world.people.revert(offered()[1], world.team.offered);
  await world.drive();
  world.referee.ready("E1");
  expect(ends(world)).toEqual(["T1 reverted", "T2 reverted", "T3 merged", "revert-T1 merged"]);
  expect(Object.keys(world.tip(world.team.offered).tree)).toEqual(["README.md", "src/T3.ts"]);
});

test.each(["merges", "linear"] as const)(
  "an epic whose work is all reverted does not pass for merged: %s",
  async (history) => {
    const world = await driven({ T1: [] }, { history });
    revert(world, "T1");
    expect(await world.drive()).toMatchObject({ reason: "E1 is finished, with nothing to merge." });
    world.people.push("main", { "news.md": "News.\n" });
    await world.drive();
    expect(world.status()).toMatchObject({
      state: "ready-for-human-merge",
      nothingToMerge: true,
      waitingOn: [{ why: expect.stringContaining("has nothing that main lacks"), command: "drover close E1" }],
    });
  },
);

test("specs and plans alone are nothing to merge, and get no pull request until there is more", async () => {
  const world = World.withEpic({ T1: [] }, { process: "full", forge: { kind: "github", approval: "none" } });
  world.agents.always("T1 implement", { status: "blocked" });
  await world.drive();
  world.people.command({ command: "cancel", ticket: "T1" });
  expect(await world.drive()).toMatchObject({ reason: "E1 is finished, with nothing to merge." });
  expect([world.epic.artifacts.length, world.forge.pulls]).toEqual([2, []]);
  expect(summaryOf(world.epic)).toContain("There is nothing to merge");

  world.people.edit({ T2: [] });
  expect(world.status().nothingToMerge).toBe(false);
  expect(await world.drive()).toMatchObject({ reason: "E1 is ready for you to merge." });
  expect(world.epic.pullRequest).not.toBeNull();
});
