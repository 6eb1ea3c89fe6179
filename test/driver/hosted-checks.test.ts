import { expect, test } from "vitest";
import type { Check } from "../../src/forges/contract.js";
import { World } from "../simulator/world.js";

const hosted = { process: "light", forge: { kind: "github", approval: "none" }, retryCeiling: 2 } as const;
const check = (name: string, state: Check["state"]): Check => ({ name, state, output: "It broke." });

function worldWith(checks: (sha: string, look: number, world: World) => Check[]) {
  const world = World.withEpic({ T1: [] }, hosted);
  let looks = 0;
  world.forge.lints = false;
  world.forge.moreChecks = (sha) => checks(sha, ++looks, world);
  return world;
}

const remarks = (world: World) =>
  world.events("step-ended").flatMap(({ step, text }) => (step === "checks" ? text : []));

test.each([
  { late: "any", required: [], appearsAt: 2 },
  { late: "a required", required: ["slow"], appearsAt: 4 },
])("a fast green status does not end the wait before $late check has had time to appear", async (scene) => {
  const world = worldWith((_, look) => [
    check("fast", "passed"),
    ...(look >= scene.appearsAt ? [check("slow", look === scene.appearsAt ? "failed" : "passed")] : []),
  ]);
  world.forge.required = scene.required;
  await world.drive();
  expect([world.ran("fix"), world.merged()]).toEqual([["T1 fix"], ["T1"]]);
});

test.each([
  { repository: "has no checks", onBase: [], required: [], remark: "It has no checks, and main has none." },
  { repository: "checks only main", onBase: ["ci"], required: [], remark: "never started on it: ci." },
  { repository: "requires a check", onBase: [], required: ["scan"], remark: "never started on it: scan." },
])("where no check appears and the repository $repository, the ticket says so", async ({ onBase, ...scene }) => {
  const world = worldWith((sha, _, world) =>
    sha === world.tip("main").sha ? onBase.map((name) => check(name, "passed")) : [],
  );
  world.forge.required = scene.required;
  await world.drive();
  expect([remarks(world), world.merged()]).toEqual([[expect.stringContaining(scene.remark)], ["T1"]]);
});

test("a check that fails on the epic's pull request is rerun, and then corrected at most retryCeiling times", async () => {
  const offered = new Set<string>();
  const world = worldWith((sha) => [check("e2e", offered.has(sha) ? "failed" : "passed")]);
  const correctives = () => world.events("corrective-created");
  world.forge.lints = true;
  await world.drive();
  offered.add(world.tip().sha);
  for (let drives = 0; drives < 5 && world.events("feedback-taken").length === 0; drives++) await world.drive();
  expect([correctives(), world.waits()]).toEqual([[], ["epic-merge"]]);

  for (let drives = 0; drives < 20; drives++) {
    await world.drive();
    offered.add(world.tip().sha);
  }
  expect(correctives()).toMatchObject(
    Array(3).fill({ cause: "gate", description: "The check e2e failed:\nIt broke." }),
  );
  expect([world.merged().length, world.waits()]).toEqual([3, [`blocked ${correctives()[2].ticket}`]]);
});
