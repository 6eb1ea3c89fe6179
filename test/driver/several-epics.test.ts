import { expect, test } from "vitest";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const READY = "ready-for-human-merge";

/** E1 has T1 and T2, E2 has U1 and U2, E3 has V1 and V2. They are signed off under the repository's lease. */
function withEpics(count: number, config: Partial<World["config"]> = {}): World {
  const world = new World({ process: "light", maxEpics: 2, lanes: 2, ...config });
  for (const [index, letter] of [..."TUV"].slice(0, count).entries()) {
    const tickets = [1, 2].map((n) => [`${letter}${n}`, { files: [`src/${letter}${n}.ts`] }]);
    world.people.signOff(Object.fromEntries(tickets), { id: `E${index + 1}` });
  }
  return world;
}

const statesOf = (world: World, ...epics: string[]) => epics.map((id) => world.status(id).state);

/** Lets every process end, and gives the most that `count` was meanwhile. */
async function peak(world: World, count: (agents: { epic: string }[]) => number): Promise<number> {
  let most = 0;
  await world.until(() => {
    const agents = [...world.workers.alive.values()].filter(({ run }) => run?.ticket).map(({ posting }) => posting);
    most = Math.max(most, count(agents));
    return world.processes.every(({ alive }) => !alive);
  });
  return most;
}

const epicsAmong = (agents: { epic: string }[]) => new Set(agents.map(({ epic }) => epic)).size;

test.each([1, 2, 3])("a drive with no name serves both epics in turns, within %i lanes", async (lanes) => {
  const world = withEpics(2, { lanes });
  world.agents.always("implement", { takesMs: MINUTE });
  const driver = world.start();

  expect(await peak(world, (agents) => agents.length)).toBe(lanes);
  expect(driver.result?.each?.map(({ exit }) => exit)).toEqual(["parked", "parked"]);
  expect(statesOf(world, "E1", "E2")).toEqual([READY, READY]);
  const order = world.ran("implement").map((name) => name[0]);
  expect(order).toHaveLength(4);
  expect(order.slice(0, 3)).toEqual(expect.arrayContaining(["T", "U"]));
});

test("a third epic is told why it waits, and starts in the same drive when there is room", async () => {
  const world = withEpics(3, { lanes: 6 });
  world.start();

  expect(await peak(world, epicsAmong)).toBe(2);
  expect(statesOf(world, "E1", "E2", "E3")).toEqual([READY, READY, READY]);
  expect(world.escalations.filter(({ kind }) => kind === "second-epic")).toMatchObject([
    { epic: "E3", why: "E3 waits, because E1, E2 are active and maxEpics is 2." },
  ]);
});

test("of three epics that are started by name in the same instant, two run", async () => {
  const world = withEpics(3);
  const drivers = ["E1", "E2", "E3"].map((epic) => world.start({ epic, host: epic }));

  expect(await peak(world, epicsAmong)).toBe(2);
  expect(drivers.map(({ result }) => result?.exit).sort()).toEqual(["no-op", "parked", "parked"]);
});

test("a drive takes up an epic that is signed off, or answered, while it works on another", async () => {
  const world = withEpics(1, { lanes: 3 });
  world.agents.script("T1 implement", { takesMs: 9 * MINUTE });
  world.agents.script("U1 implement", { status: "questions", questions: ["Which?"] });
  const driver = await world.driveUntil("T1 implement");
  world.people.signOff({ U1: [] }, { id: "E2" });
  await world.advance(2 * MINUTE);
  world.people.command({ command: "answer", ticket: "U1", text: "That." }, "E2");
  await world.advance(2 * MINUTE);

  expect(statesOf(world, "E1", "E2")).toEqual(["active", READY]);
  await world.finish(driver);
  expect(statesOf(world, "E1")).toEqual([READY]);
});

test("a dead driver's agent is stopped by another epic's driver, and its work is left for its own", async () => {
  const world = withEpics(2, { lanes: 1 });
  world.agents.script("T1 implement", { adds: { "half.ts": "half\n" }, takesMs: 10 * MINUTE });
  const doomed = await world.driveUntil("T1 implement", { epic: "E1" });
  await world.advance(6 * MINUTE);
  doomed.kill();
  await world.drive({ epic: "E2" });
  expect(world.workers.alive.size).toBe(0);

  await world.drive();
  expect(world.agents.runs.filter(({ name }) => name === "T1 implement")[1].files["half.ts"]).toBe("half\n");
  expect(statesOf(world, "E1", "E2")).toEqual([READY, READY]);
});

test("raising maxEpics leaves a live driver its epic, and counts it", async () => {
  const world = withEpics(3, { maxEpics: 1 });
  world.agents.script("T1 implement", { takesMs: 9 * MINUTE });
  const first = await world.driveUntil("T1 implement", { epic: "E1" });
  world.config = { ...world.config, maxEpics: 2 };
  world.start();

  expect(await peak(world, epicsAmong)).toBe(2);
  expect(first.result?.exit).toBe("parked");
  expect(world.ran("implement")).toHaveLength(6);
  expect(statesOf(world, "E1", "E2", "E3")).toEqual([READY, READY, READY]);
});

test("with maxEpics back at 1, epics that have their own leases run one at a time", async () => {
  const world = withEpics(2);
  await world.drive({ once: true, until: "specs" });
  world.config = { ...world.config, maxEpics: 1 };
  for (const epic of ["E1", "E2"]) world.start({ epic });

  expect(world.events("lease-separated")).toHaveLength(2);
  expect(await peak(world, epicsAmong)).toBe(1);
});

test("a watch tries a broken epic less and less often, and stays prompt for the other", async () => {
  const world = withEpics(2, { lanes: 1 });
  world.agents.always("T1 implement", { ends: "environment" });
  const watcher = world.start({ watch: true });
  await world.advance(40 * MINUTE);
  expect(world.ran().filter((name) => name === "T1 implement").length).toBeLessThan(9);

  world.people.command({ command: "revise", text: "One more." }, "E2");
  await world.advance(90 * SECOND);
  expect(world.merged("E2")).toEqual(["U1", "U2", "revise-1"]);
  watcher.interrupt.abort();
  expect(await world.finish(watcher)).toMatchObject({ exit: "parked" });
});

test("a remote worker with no name builds the tickets of every active epic, within its lanes", async () => {
  const world = withEpics(2, { lanes: 1 });
  world.start({ deliver: false });
  world.work();

  expect(await peak(world, (agents) => agents.length)).toBe(1);
  expect(world.agents.runs.filter(({ step }) => step === "implement").map(({ host }) => host)).toEqual(
    Array(4).fill("worker"),
  );
  expect(statesOf(world, "E1", "E2")).toEqual([READY, READY]);
});

test("a drive reads a running epic's journal only through its run, which so hears of a cancellation at once", async () => {
  const world = withEpics(2);
  world.agents.always("implement", { takesMs: 10 * MINUTE });
  const driver = await world.driveUntil("U1 implement");
  world.people.command({ command: "cancel", ticket: "T1" });
  await world.advance(3 * MINUTE);

  expect(driver.read.filter(({ type }) => type === "cancelled")).toHaveLength(1);
  await world.finish(driver);
});
