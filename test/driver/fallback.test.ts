import { expect, test } from "vitest";
import { describe } from "../../src/epic/views/describe-event.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { MAIN, SPARE } from "../simulator/agents.js";
import { BUG } from "../simulator/code.js";
import { FALLBACK, MINUTE, World } from "../simulator/world.js";

const light = { process: "light", pollEveryMs: MINUTE, driverTtlMs: 45 * MINUTE } as const;
const spared = { ...light, fallback: FALLBACK, retryCeiling: 1 };
const capacity = { status: "capacity" } as const;

/** Each agent run so far, as its step and its agent. */
const runsOf = (world: World) =>
  world.agents.runs.map(({ step, agent }) => `${step} ${agent?.name === MAIN ? "main" : "spare"}`);
const tiersOf = (world: World, step: string) => world.agents.runs.filter((run) => run.step === step).map((r) => r.tier);

function withAnotherAgent({ config }: World) {
  return { ...config, roles: { ...config.roles, implement: { agent: { ...FALLBACK[0], run: ["another"] } } } };
}

test("at a limit the fallback takes over at no attempt, and each verdict says who gave it", async () => {
  const world = World.withEpic({ T1: [] }, spared);
  world.agents.limit(MAIN, 60 * MINUTE, true);
  await world.drive();

  const steps = ["implement", "pr-review", "coherence", "epic-review"];
  expect(runsOf(world)).toEqual(["implement main", ...steps.map((step) => `${step} spare`)]);
  expect(world.status()).toMatchObject({
    state: "ready-for-human-merge",
    register: [{ agent: `${SPARE} on frontier` }],
    limits: [{ agent: MAIN, retryAt: expect.any(String) }],
  });
  expect(world.events().map(describe)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^command is unavailable until /),
      `review for merge passed [${SPARE} on capable]`,
    ]),
  );
  expect(summaryOf(world.epic)).toContain(`fits the intent, says ${SPARE} on frontier`);
  expect(summaryOf(world.epic)).toContain(`T1 had steps taken by a fallback agent: implementation by ${SPARE}`);
});

test("the main agent comes back at its reset time, with no probe, though the driver was killed meanwhile", async () => {
  const world = World.withEpic({ T1: [] }, spared);
  world.agents.limit(MAIN, 10 * MINUTE, true);
  world.agents.script("pr-review", {}, { takesMs: 10 * MINUTE });
  (await world.driveUntil("T1 pr-review")).kill();
  await world.drive();

  expect(runsOf(world).slice(2)).toEqual(["pr-review spare", "pr-review spare", "coherence main", "epic-review main"]);
  expect(world.status()).toMatchObject({ limits: [], register: [{ agent: "command on frontier" }] });
});

test("with no reset time, it is probed once in 15 minutes until it answers", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, spared);
  world.agents.limit(MAIN, 25 * MINUTE);
  world.agents.temper = () => ({ takesMs: 8 * MINUTE });
  await world.drive();

  expect(runsOf(world)).toEqual([
    ...["implement main", "implement spare", "pr-review spare", "probe main", "coherence spare", "implement spare"],
    ...["probe main", "pr-review main", "coherence main", "epic-review main"],
  ]);
});

test("a reset time that is always past does not keep a step from the fallback", async () => {
  const world = World.withEpic({ T1: [] }, spared);
  world.agents.temper = ({ agent }) => (agent?.name === MAIN ? { ...capacity, retryAt: "2000-01-01T00:00:00Z" } : {});
  await world.drive();

  expect([world.merged(), runsOf(world).length]).toEqual([["T1"], 8]);
});

test("with every agent out, the epic parks, and goes on with the first that resets", async () => {
  const world = World.withEpic({ T1: [] }, spared);
  world.agents.limit(MAIN, 120 * MINUTE);
  world.agents.limit(SPARE, 20 * MINUTE, true);
  await world.drive();

  expect(runsOf(world).slice(0, 5)).toEqual([
    ...["implement main", "implement spare"],
    ...["probe main", "probe spare", "implement spare"],
  ]);
  expect([world.merged(), world.events("capacity-parked").length]).toEqual([["T1"], 1]);
});

test("a step that may use a lower tier does so only once every agent has refused it", async () => {
  const world = World.withEpic({ T1: [] }, { ...spared, process: "standard", mode: "sprint" });
  world.agents.script("plan", capacity, capacity);
  await world.drive();

  expect(runsOf(world).slice(0, 3)).toEqual(["plan main", "plan spare", "plan spare"]);
  expect(tiersOf(world, "plan")).toEqual(["frontier", "frontier", "capable"]);
});

test("a fallback that is added to a parked epic takes over before the reset", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.limit(MAIN, 120 * MINUTE, true);
  await world.drive({ once: true });
  world.config = { ...world.config, fallback: FALLBACK };
  await world.drive();

  expect([world.merged(), runsOf(world).filter((run) => run.endsWith("main"))]).toEqual([["T1"], ["implement main"]]);
});

test("a remote worker's limit sets its own agent aside, and not the driver's", async () => {
  const world = World.withEpic({ T1: [] }, spared);
  world.agents.script("implement", capacity);
  const driver = world.start({ deliver: false });
  world.work();
  await world.finish(driver);

  expect(runsOf(world)).toEqual([
    ...["implement main", "implement spare", "pr-review spare"],
    ...["coherence main", "epic-review main"],
  ]);
});

test("under budget.usd, a fallback that turns out to report no cost gets no second step", async () => {
  const world = World.withEpic({ T1: [] }, { ...spared, budget: { usd: 5 } });
  world.agents.script("implement", capacity, { usd: null });

  expect(await world.drive()).toMatchObject({
    exit: "error",
    reason: expect.stringContaining(`${SPARE} reports no cost`),
  });
  expect(runsOf(world)).toEqual(["implement main", "implement spare"]);
});

test("with no fallback, the probe goes to the agent that was refused, until a person says to go on", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, retryCeiling: 1 });
  const agentsOf = () => world.agents.runs.map(({ agent }) => agent?.id);
  world.agents.temper = ({ agent, ticket, step }) =>
    agent?.id === agentsOf()[0] && (step === "implement" || !ticket) ? capacity : {};
  await world.drive();
  world.config = withAnotherAgent(world);

  expect((await world.drive()).reason).toContain("drover unblock E1");
  world.people.command({ command: "unblock" });
  await world.driveUntil("T1 pr-review");
  const [refused, probed, next] = agentsOf();
  expect([world.ran().slice(0, 3), probed === refused, next === refused]).toEqual([
    ["T1 implement", "probe", "T1 implement"],
    true,
    false,
  ]);
  expect(world.events("agent-limited")).toEqual([]);
});

test.each([
  [true, ["standard", "capable", "frontier", "frontier"]],
  [false, ["standard", "standard", "standard", "standard"]],
])(
  "with stepUp: %s, attempts at one step take the tiers %j, and the next step its usual one",
  async (stepUp, tiers) => {
    const world = World.withEpic({ T1: [] }, { ...light, stepUp, retryCeiling: 4 });
    world.agents.script("implement", { ends: "failed" }, { ends: "failed" }, { ends: "failed" });
    await world.drive();

    expect([tiersOf(world, "implement"), tiersOf(world, "pr-review")]).toEqual([tiers, ["capable"]]);
  },
);

test("each failed verify raises the fix, and a review's findings do not", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, stepUp: true });
  world.agents.script("implement", { adds: { "a.ts": BUG } });
  world.agents.script("fix", { idle: true });
  world.agents.script("pr-review", { status: "findings", findings: ["Say more."] });
  await world.drive();

  expect([tiersOf(world, "fix"), world.merged()]).toEqual([["capable", "frontier", "standard"], ["T1"]]);
});

test("a step that stepped up to a frontier model which is unavailable comes down again, and parks nothing", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, stepUp: true });
  world.agents.script("pr-review", { ends: "failed" }, capacity);
  await world.drive();

  expect([tiersOf(world, "pr-review"), world.merged()]).toEqual([["capable", "frontier", "capable"], ["T1"]]);
});
