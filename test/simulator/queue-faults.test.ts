import { expect, test, vi } from "vitest";
import type { Config } from "../../src/config/config.js";
import { CLASH } from "./code.js";
import { SECOND, World } from "./world.js";

const planted = vi.hoisted(() => ({ fault: "" }));

vi.mock("../../src/epic/rules/queue.js", async (original) => {
  const rules = await original<typeof import("../../src/epic/rules/queue.js")>();
  const isAtFault: typeof rules.isAtFault = (footing) => planted.fault === "blame" || rules.isAtFault(footing);
  const stands: typeof rules.stands = (...given) => planted.fault === "verdict" || rules.stands(...given);
  return { ...rules, isAtFault, stands };
});

vi.mock("../../src/driver/queue/candidate.js", async (original) => {
  const candidates = await original<typeof import("../../src/driver/queue/candidate.js")>();
  const builtBefore = new WeakSet<object>();
  const build: typeof candidates.build = async (run, ticket, base) => {
    const built = await candidates.build(run, ticket, base);
    const keepsOldPass = planted.fault === "candidate" && builtBefore.has(ticket);
    builtBefore.add(ticket);
    return keepsOldPass && built.kind === "built" ? { ...built, isProved: true } : built;
  };
  return { ...candidates, build };
});

/** T3 fails behind T2, and T4 passes. While T1 is still being reviewed, a person cancels T2. */
async function dropOut(coherence: Config["coherence"]): Promise<World> {
  const tickets = { T1: [], T2: [], T3: [], T4: [] };
  const world = World.withEpic(tickets, { process: "light", overlap: "allow", lanes: 4, coherence });
  world.agents.temper = () => ({ takesMs: SECOND });
  world.agents.script("T2 implement", { adds: { "a.ts": CLASH }, takesMs: 10 * SECOND });
  world.agents.script("T3 implement", { adds: { "b.ts": CLASH }, takesMs: 20 * SECOND });
  world.agents.script("T4 implement", { takesMs: 30 * SECOND });
  world.agents.script("T1 coherence", { takesMs: 120 * SECOND });
  const driver = world.start();
  await world.advance(80 * SECOND);
  world.people.command({ command: "cancel", ticket: "T2" });
  await world.finish(driver);
  return world;
}

test.each([
  {
    what: "landing on a stale candidate's pass",
    fault: "candidate",
    mode: "serial",
    broken: /tree that was not verified/,
  },
  { what: "blaming the wrong ticket", fault: "blame", mode: "serial", broken: /T3 was blamed for a failure/ },
  { what: "keeping a stale verdict", fault: "verdict", mode: "ahead", broken: /landed with a stale verdict/ },
] as const)("the referee catches $what", async ({ fault, mode, broken }) => {
  planted.fault = "";
  expect((await dropOut(mode)).merged()).toEqual(["T1", "T3", "T4"]);

  planted.fault = fault;
  await expect(dropOut(mode)).rejects.toThrow(broken);
});
