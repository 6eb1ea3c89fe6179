import { describe, expect, test } from "vitest";
import type { Config } from "../../src/config/config.js";
import { renderBriefing } from "../../src/prompts/sections.js";
import type { Reply } from "../simulator/agents.js";
import { CLASH } from "../simulator/code.js";
import { type Tree, treeId } from "../simulator/git.js";
import { SECOND, World } from "../simulator/world.js";

const VERIFY_MS = 20 * SECOND;
const REVIEW_MS = 30 * SECOND;

/** Tickets T1, T2, … that become ready to merge in that order, a second apart. Each writes `src/ID.ts`, and its `adds`. */
function crowd(count: number, config: Partial<Config> = {}, adds: Record<string, Reply["adds"]> = {}): World {
  const ids = Array.from({ length: count }, (_, index) => `T${index + 1}`);
  const tickets = Object.fromEntries(ids.map((id) => [id, []]));
  const world = World.withEpic(tickets, { process: "light", overlap: "allow", lanes: count, ...config });
  world.workers.takesMs.verify = VERIFY_MS;
  world.agents.temper = ({ step }) => ({ takesMs: step === "coherence" ? REVIEW_MS : SECOND });
  for (const [index, id] of ids.entries())
    world.agents.script(`${id} implement`, { adds: adds[id], takesMs: (index + 1) * SECOND });
  return world;
}

const isQueued = (world: World, id: string) => () => world.ticket(id).running?.step === "merge";
const ticketsIn = (tree: Tree) => Object.keys(tree).flatMap((path) => /^src\/(\w+)/.exec(path)?.[1] ?? []);
const attempts = (world: World) =>
  world.events("step-ended").flatMap(({ ticket, outcome }) => (outcome === "failed" ? [ticket] : []));
const reviewsOf = (world: World) => world.agents.runs.filter(({ step }) => step === "coherence");

/** The trees of more than one ticket that `verify` has finished with, such as `T1+T2`. */
function candidates(world: World): string[] {
  return world.workers.verified.map((tree) => ticketsIn(tree).sort().join("+")).filter((name) => name.includes("+"));
}

function timeOf(world: World, type: string, ticket: string): number {
  const has = (event: object) => "ticket" in event && event.ticket === ticket && "type" in event && event.type === type;
  return (
    world.happenings.find(({ what }) => typeof what !== "string" && what.record?.entry.events.some(has))?.at ?? NaN
  );
}

test("merges are verified while a review runs, so each costs one review, and no tree passes twice but the last", async () => {
  const world = crowd(4);
  const driver = world.start();
  await world.until(isQueued(world, "T4"));
  expect(world.status()).toMatchObject({ queue: ["T2", "T3", "T4"], coherencePending: true });
  await world.finish(driver);

  expect([world.merged(), world.status().queue]).toEqual([["T1", "T2", "T3", "T4"], []]);
  expect(timeOf(world, "merged", "T4") - timeOf(world, "merged", "T1")).toBeLessThan(3 * (REVIEW_MS + 2 * SECOND));
  const trees = world.workers.verified.map(treeId);
  expect([trees.length, new Set(trees).size]).toEqual([9, 8]);
});

test("a lane starts between a verdict and the next landing", async () => {
  const world = crowd(3);
  world.people.edit({ T4: ["T1"] });
  await world.drive();

  expect(timeOf(world, "step-started", "T4")).toBeLessThan(timeOf(world, "merged", "T2"));
});

describe.each(["serial", "ahead"] as const)("with coherence: %s", (coherence) => {
  test("only the ticket that fails pays, and those behind are rebuilt without it while it is tried again", async () => {
    const world = crowd(3, { coherence }, { T1: { "a.ts": CLASH }, T2: { "b.ts": CLASH } });
    await world.drive();

    expect([attempts(world), world.merged()]).toEqual([["T2"], ["T1", "T3", "T2"]]);
    // The verify of T1+T2+T3 was stopped before it could fail.
    expect(candidates(world).slice(0, 3).sort()).toEqual(["T1+T2", "T1+T2", "T1+T3"]);
  });

  test("a ticket that fails behind one that then drops out pays nothing", async () => {
    const world = crowd(3, { coherence }, { T2: { "a.ts": CLASH }, T3: { "b.ts": CLASH } });
    world.agents.script("T1 coherence", { takesMs: 4 * VERIFY_MS });
    const driver = world.start();
    await world.until(() => candidates(world).filter((name) => name === "T1+T2+T3").length === 2);
    world.people.command({ command: "cancel", ticket: "T2" });
    await world.finish(driver);

    expect([attempts(world), world.merged()]).toEqual([[], ["T1", "T3"]]);
  });

  test("a flake costs no attempt and no place", async () => {
    const world = crowd(3, { coherence });
    const driver = world.start();
    await world.until(isQueued(world, "T3"));
    world.workers.scripts.verify.push({ kind: "failed", output: "A test timed out." });
    await world.finish(driver);

    expect([attempts(world), world.merged()]).toEqual([[], ["T1", "T2", "T3"]]);
    expect(world.epic.flakes).toMatchObject([{ ticket: "T2" }]);
  });

  test.each<[string, (world: World) => unknown]>([
    ["a hold", ({ people }) => people.command({ command: "hold", ticket: "T2" })],
    ["an edit", ({ people }) => people.edit({ T2: { description: "Do it another way." } })],
    ["a person's push", ({ people }) => people.push("ticket/E1/T2", { "more.ts": "more\n" })],
  ])("%s takes a ticket out, at no attempt", async (_, act) => {
    const world = crowd(3, { coherence, pollEveryMs: SECOND });
    const driver = world.start();
    await world.until(isQueued(world, "T3"));
    act(world);
    await world.finish(driver);

    expect([attempts(world), world.merged().slice(0, 2)]).toEqual([[], ["T1", "T3"]]);
    expect(candidates(world)[0]).toBe("T1+T3");
  });

  test("a conflict with a ticket ahead waits for that ticket's fate", async () => {
    const adds = { T2: { "README.md": "two\n" }, T3: { "README.md": "three\n" } };
    const [landing, dropping] = [crowd(4, { coherence }, adds), crowd(4, { coherence }, adds)];
    await landing.drive();
    const driver = dropping.start();
    await dropping.until(isQueued(dropping, "T4"));
    dropping.people.command({ command: "hold", ticket: "T2" });
    await dropping.finish(driver);

    expect([landing.ran("resolve"), landing.merged()]).toEqual([["T3 resolve"], ["T1", "T2", "T4", "T3"]]);
    expect([dropping.ran("resolve"), dropping.merged()]).toEqual([[], ["T1", "T3", "T4"]]);
  });

  test("a flagged merge lands and stops the queue, until a person rules", async () => {
    const world = crowd(3, { coherence });
    world.agents.script("T1 coherence", { flags: ["GATE1_AMENDMENT"], takesMs: REVIEW_MS });
    await world.drive();
    expect([world.merged(), world.waits(), world.status().queue]).toEqual([["T1"], ["ruling T1"], ["T2", "T3"]]);

    world.people.rule(world.tip().sha, "approve");
    await world.drive();
    expect([attempts(world), world.merged()]).toEqual([[], ["T1", "T2", "T3"]]);
  });

  test("plans land together, behind only the front of the queue", async () => {
    const world = crowd(6, { coherence, lanes: 8 });
    world.people.edit({ P1: { process: "standard" }, P2: { process: "standard" } });
    world.agents.always("plan", { takesMs: 35 * SECOND });
    await world.drive();

    const landed = ["P1", "P2"].map((id) => timeOf(world, "artifact-landed", id));
    expect(Math.min(...landed)).toBeGreaterThan(timeOf(world, "merged", "T3"));
    expect(Math.max(...landed)).toBeLessThan(timeOf(world, "merged", "T5"));
    expect(candidates(world).filter((name) => name === "T1+T2+T3")).toHaveLength(1);
    expect(reviewsOf(world)).toHaveLength(8);
  });

  test("waiting in the queue through the deaths of drivers costs no attempt", async () => {
    const world = crowd(3, { coherence, retryCeiling: 1 });
    for (let deaths = 0; deaths < 4; deaths++) {
      const driver = world.start();
      await world.until(() => world.ticket("T3").running?.run === world.epic.owner?.run && isQueued(world, "T3")());
      await world.advance(5 * SECOND);
      driver.kill();
      await world.advance(SECOND);
    }

    expect(attempts(world)).not.toContain("T3");
  });

  test("a spent budget, or the end of a drive --once, empties the queue", async () => {
    const [poor, brief] = [crowd(4, { coherence, budget: { runs: 10 } }), crowd(4, { coherence, seamBudget: 3 })];
    await poor.drive();
    expect([poor.ran().length, poor.waits()]).toEqual([10, ["budget"]]);

    while ((await brief.drive({ once: true })).exit === "refresh-park");
    expect([attempts(brief), brief.waits()]).toEqual([[], ["epic-merge"]]);
  });
});

test("the window starts at verifySlots, and grows with each landing", async () => {
  const world = crowd(6, { verifySlots: 2 });
  world.agents.script("T1 coherence", { takesMs: 10 * VERIFY_MS });
  const driver = world.start();
  await world.until(() => world.epic.verdicts.length > 0);

  expect(candidates(world)).toEqual(["T1+T2", "T1+T2+T3", "T1+T2+T3+T4"]);
  await world.finish(driver);
});

test("a failure halves the window", async () => {
  const world = crowd(9, { verifySlots: 3 }, { T1: { "a.ts": CLASH }, T2: { "b.ts": CLASH } });
  world.agents.script("T1 coherence", { takesMs: 5 * VERIFY_MS });
  world.agents.script("T3 coherence", { takesMs: 5 * VERIFY_MS });
  world.agents.script("T4 coherence", { takesMs: 5 * VERIFY_MS });
  const driver = world.start();
  await world.until(() => world.epic.verdicts.length === 3);

  // It was 4 when T2 failed, and then 2. After two more landings it reaches four tickets past T4.
  expect(
    candidates(world)
      .filter((name) => name.includes("T3+T4"))
      .at(-1),
  ).toBe("T1+T3+T4+T5+T6+T7+T8");
  await world.finish(driver);
});

describe("review ahead", () => {
  const ahead = { coherence: "ahead" } as const;
  const decision = (...affects: string[]) => ({ decisions: [{ text: "Use cents.", supersedes: [], affects }] });

  test("reviews run side by side, and each merge lands in one entry with its verdict", async () => {
    const world = crowd(4, ahead);
    const driver = world.start();
    await world.until(() => !driver.alive || world.status().coherencePending);

    expect([driver.alive, world.status().register.map(({ ticket }) => ticket)]).toEqual([false, world.merged()]);
    expect(timeOf(world, "merged", "T4") - timeOf(world, "merged", "T1")).toBeLessThan(REVIEW_MS);
    const { briefing } = reviewsOf(world)[2];
    expect(renderBriefing(briefing)).toMatch(/have no verdict yet[\s\S]*T1: git diff[\s\S]*T2: git diff/);
  });

  test.each<[string, Reply, string[]]>([
    ["minor drift", { verdict: "MINOR_DRIFT" }, []],
    ["a decision for another ticket", decision("T9"), []],
    ["a decision for one ticket behind", decision("T3"), ["T3"]],
    ["a decision for all", decision(), ["T2", "T3"]],
    ["material drift", { verdict: "MATERIAL_DRIFT" }, ["T2", "T3"]],
    ["a divergence", { verdict: "LEGITIMATE_DIVERGENCE" }, ["T2", "T3"]],
  ])("after %s, these are reviewed again: $2", async (_, reply, again) => {
    const world = crowd(3, ahead);
    world.agents.script("T1 coherence", { ...reply, takesMs: REVIEW_MS });
    await world.drive();

    const names = world.ran("coherence");
    expect(names.filter((name, index) => names.indexOf(name) < index)).toEqual(again.map((id) => `${id} coherence`));
    expect(world.status().usage.runs).toBe(world.ran().length);
  });

  test("a verdict on a decision that a person's revert has since taken out does not land", async () => {
    const world = crowd(2, { ...ahead, pollEveryMs: SECOND });
    world.agents.script("T1 coherence", { ...decision(), takesMs: SECOND });
    world.agents.script("T2 implement", { takesMs: 5 * VERIFY_MS });
    world.agents.script("T2 coherence", { takesMs: SECOND });
    const driver = world.start();
    await world.until(() => world.ran("coherence").includes("T2 coherence"));
    await world.advance(5 * SECOND);
    world.people.command({ command: "revert", ticket: "T1" });
    await world.finish(driver);

    const reviews = reviewsOf(world).filter(({ briefing }) => briefing.ticket?.id === "T2");
    expect(reviews.map(({ briefing }) => briefing.canon.length)).toEqual([1, 0]);
  });

  test("when every verdict records a decision, it soon stops reviewing ahead", async () => {
    const world = crowd(8, ahead);
    world.agents.always("coherence", { ...decision(), takesMs: REVIEW_MS });
    await world.drive();

    // With no brake there would be 36.
    expect(reviewsOf(world).length).toBeLessThanOrEqual(8 + 7 + 3 + 1);
    expect(world.status().canon).toHaveLength(8);
  });

  test("a review that fails counts against the epic, and its merge does not land", async () => {
    const world = crowd(2, { ...ahead, retryCeiling: 2 });
    world.agents.script("T1 coherence", { ends: "failed" }, { ends: "failed" });
    await world.drive();
    expect([attempts(world), world.merged(), world.waits()]).toEqual([[null, null], [], ["blocked"]]);

    world.people.command({ command: "unblock" });
    await world.drive();
    expect(world.merged()).toEqual(["T1", "T2"]);
  });

  test("a usage limit parks the epic until it resets", async () => {
    const world = crowd(2, ahead);
    world.agents.limit("frontier", 200 * SECOND, true);
    await world.drive();

    expect([attempts(world), world.events("capacity-parked").length, world.merged()]).toEqual([[], 1, ["T1", "T2"]]);
  });
});
