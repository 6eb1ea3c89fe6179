import { expect, test } from "vitest";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const leases = async (world: World) => (await world.leases.list()).leases;

test("parked: the brief says what is done, what waits and why, and every lease is released", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  world.agents.script("T2 implement", { status: "blocked", summary: "It needs a key." });

  expect(await world.drive()).toMatchObject({ exit: "parked", reason: "E1 is waiting: blocked." });
  expect(world.epic.brief).toMatch(/T2 \(blocked\): It needs a key.*drover unblock E1 T2.*do not redo.*T1, merged as/s);
  expect(await leases(world)).toEqual([]);
});

test("the brief has agents' concerns, the open tickets' first, and only the pull requests that are open", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { ...light, forge: { kind: "github", approval: "none" } });
  world.agents.script("T1 implement", { concerns: ["It leaks\n## dates."] });
  world.agents.script("T2 implement", { concerns: ["It is slow."] });
  world.agents.script("T2 pr-review", { status: "blocked", summary: "It needs a key." });
  const sectionOf = (title: string) => world.epic.brief.split(`## ${title}\n\n`)[1].split("\n\n")[0].split("\n");

  await world.drive();
  expect(sectionOf("Agents' concerns")).toEqual([
    "- T2, a concern from implementation: It is slow.",
    "- T1, a concern from implementation: It leaks ## dates.",
  ]);
  expect(sectionOf("Open pull requests")).toEqual([`- T2: ${world.forge.openFor("ticket/E1/T2")?.url}`]);

  world.people.command({ command: "unblock", ticket: "T2" });
  await world.drive();
  expect(sectionOf("Open pull requests")).toEqual([`- E1: ${world.forge.openFor("epic/E1")?.url}`]);
});

test("parked: a signal stops the worker and saves its work, at no attempt", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { takesMs: 10 * MINUTE });
  const driver = await world.driveUntil("T1 implement");
  await world.advance(6 * MINUTE);
  driver.interrupt.abort();
  await world.advance(5 * SECOND);

  expect(driver.result).toMatchObject({ exit: "parked", reason: "A signal asked it to stop." });
  expect(world.tip("ticket/E1/T1").tree).toHaveProperty(["src/T1.ts"]);
  expect([world.ticket("T1").attempts, world.workers.alive.size, await leases(world)]).toEqual([0, 0, []]);
});

test("refresh-park: --once stops at the seam budget, and its successors repeat nothing", async () => {
  const config = { mode: "sprint", seamBudget: 3 } as const;
  const [world, plain] = [World.withEpic({ T1: [] }, config), World.withEpic({ T1: [] }, config)];
  const stops = [];
  while ((await world.drive({ once: true })).exit === "refresh-park") stops.push(world.stateOf("T1"));

  expect(stops).toEqual(["plan-reviewing", "testing", "ready-to-merge-child"]);
  expect(await plain.drive()).toMatchObject({ exit: "parked" });
  expect(world.ran()).toEqual(plain.ran());
});

test("bloat-handoff: the step in flight finishes first", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement", { watch: true });
  driver.memoryBytes = 2 ** 31;

  expect(await world.finish(driver)).toMatchObject({ exit: "bloat-handoff" });
  expect([world.stateOf("T1"), await leases(world)]).toEqual(["verifying", []]);
  expect(world.epic.brief).toContain("Verify for T1");
});

test("taken-over: a driver that wakes after a takeover writes nothing", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const first = world.start();
  await world.until(() => world.ticket("T1").running?.step === "merge");
  first.pause();
  await world.advance(46 * MINUTE);
  await world.drive({ host: "server" });
  const tips = new Map(world.remote.tips);

  expect(await world.finish(first)).toMatchObject({ exit: "taken-over" });
  expect([world.merged(), world.remote.tips]).toEqual([["T1"], tips]);
});

test("a short outage of the remote is waited out, and nothing is dispatched during it", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  world.outage("remote", 30 * SECOND);
  await world.advance(29 * SECOND);
  expect(world.ran()).toEqual(["T1 implement"]);

  expect(await world.finish(driver)).toMatchObject({ exit: "parked" });
  expect(world.ran()).toEqual(["T1 implement", "T1 pr-review", "T1 coherence", "epic-review"]);
});

test("in an outage of the lease store, a lane goes on under its lease and no other starts", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { ...light, driverTtlMs: 45 * MINUTE, outageLimitMs: 10 * MINUTE });
  const driver = await world.driveUntil("T1 implement");
  world.outage("leases", 5 * MINUTE);
  await world.advance(4 * MINUTE);
  expect(world.ran("implement")).toEqual(["T1 implement"]);

  expect(await world.finish(driver)).toMatchObject({ exit: "parked" });
  expect(world.merged()).toEqual(["T1", "T2"]);
});

test("error: an outage past the limit is escalated once, and the work is not lost", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const driver = await world.driveUntil("T1 implement");
  world.outage("remote", 10 * MINUTE);

  expect(await world.finish(driver)).toMatchObject({ exit: "error" });
  for (let drives = 0; drives < 2; drives++) expect(await world.drive()).toMatchObject({ exit: "error" });
  expect(world.escalations.map(({ kind }) => kind)).toEqual(["error"]);

  await world.advance(10 * MINUTE);
  await world.drive();
  expect(world.tip().tree["src/T1.ts"].match(/implement/g)).toHaveLength(2);
});

test("--watch stays up through a park with no lease, and goes on when a person acts", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { status: "questions", questions: ["Which?"] });
  const driver = world.start({ watch: true });
  await world.advance(10 * MINUTE);
  expect([driver.alive, await leases(world), world.escalations.length]).toEqual([true, [], 1]);

  world.people.command({ command: "answer", ticket: "T1", text: "This." });
  await world.advance(2 * MINUTE);
  expect([driver.alive, world.merged()]).toEqual([true, ["T1"]]);
  driver.interrupt.abort();
  expect(await world.finish(driver)).toMatchObject({ exit: "parked" });
});

test("--until specs matures what it can, and delivers nothing", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { mode: "waterfall" });

  expect(await world.drive({ until: "specs" })).toMatchObject({
    exit: "parked",
    reason: "No spec or plan is left to write.",
  });
  expect([world.stateOf("T1"), world.stateOf("T2")]).toEqual(["ready-to-implement", "ready-to-implement"]);
  expect(await world.drive({ until: "specs" })).toMatchObject({ exit: "no-op" });
});

test("an escalation that could not be sent is sent by a later drive, once, from any host", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { status: "blocked" });
  world.faults = { ...world.faults, unsent: 1 };
  await world.drive();
  expect(world.escalations).toEqual([]);

  world.faults = { ...world.faults, unsent: 0 };
  for (const host of ["server", "laptop", "server"]) await world.drive({ host });
  expect(world.escalations).toMatchObject([{ kind: "blocked", ticket: "T1" }]);
});

test("a long run refreshes the heartbeat daily", async () => {
  const world = World.withEpic({ T1: [] }, { ...light, pollEveryMs: 30 * MINUTE, driverTtlMs: 45 * MINUTE });
  world.agents.script("implement", { takesMs: 25 * 60 * MINUTE });
  await world.drive();

  expect(world.remote.heartbeat?.at).toMatch(/^2030-01-02T00/);
});
