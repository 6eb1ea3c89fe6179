import { expect, test } from "vitest";
import { ticketUnit } from "../../src/epic/model/names.js";
import { ticketsFor } from "../../src/epic/rules/volunteering.js";
import { statusOf } from "../../src/epic/views/status.js";
import type { Process } from "../simulator/process.js";
import { MINUTE, SECOND, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const forVolunteer = (world: World) => ticketsFor(world.epic, world.policy, "ada", new Map());
const saidBy = (world: World, { name }: Process) =>
  world.happenings.flatMap(({ who, what }) =>
    who === name && typeof what === "string" && what.startsWith("says: Waiting") ? what.slice("says: ".length) : [],
  );

test("a remote worker says what it waits for, and again only when that changes", async () => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, light);
  world.agents.script("implement", { status: "questions" });
  const worker = world.work();
  await world.advance(3 * MINUTE);
  expect(saidBy(world, worker)).toEqual([expect.stringContaining("No driver has started on E1 yet")]);

  await world.drive({ deliver: false });
  await world.advance(MINUTE);
  const said = saidBy(world, worker);
  expect(said.at(-1)).toMatch(/T1: waits for a maintainer \(.*\): .* T2: after other tickets\./);
  expect(said.at(-1)).toMatch(/No driver is at work on E1\. A maintainer has to run: drover drive E1 --no-deliver$/);
  await world.advance(10 * MINUTE);
  expect(saidBy(world, worker)).toEqual(said);
});

test("a remote worker says when the whole epic is parked", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { ends: "environment" });
  await world.drive();
  const worker = world.work();
  await world.advance(MINUTE);

  expect(saidBy(world, worker)).toEqual([expect.stringMatching(/^Waiting for a ticket\. E1 waits for a maintainer/)]);
});

test("a remote worker notices a driver that died without a word", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.always("implement", { takesMs: 10 * SECOND });
  const driver = world.start({ deliver: false });
  const worker = world.work();
  await world.reach("T1 implement");
  driver.kill();
  await world.advance(5 * MINUTE);

  expect(saidBy(world, worker).at(-1)).toMatch(/T1: built, and now with the driver\. No driver is at work on E1\./);
});

test("a driver that leaves the code to others says which tickets wait for them", async () => {
  const world = World.withEpic({ T1: [], T2: [], T3: ["T1"] }, light);
  const driver = world.start({ deliver: false });
  await world.advance(5 * MINUTE);

  expect(saidBy(world, driver)).toEqual(["Waiting for remote workers or volunteers to build T1, T2."]);
  expect(world.status().leftToOthers).toEqual(["T1", "T2"]);
});

test("every remedy repeats the flags of the last drive", async () => {
  const world = World.withEpic({ T1: [] }, { process: "standard" });
  world.agents.script("plan", { ends: "environment" });
  await world.drive({ deliver: false, once: true });

  const command = "drover drive E1 --once --no-deliver";
  expect(world.status()).toMatchObject({ driveCommand: command, waitingOn: [{ kind: "environment", command }] });
  expect(world.escalations).toMatchObject([{ command }]);
  expect(world.events("run-ended").at(-1)?.brief).toContain(command);

  await world.drive({ once: true, until: "specs" });
  // The plan is written, so a drive that stopped there would do nothing.
  expect(world.status().driveCommand).toBe("drover drive E1 --once");
});

test.each([true, false])("volunteers take a ticket that the driver began and now leaves (once: %s)", async (once) => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  world.agents.always("implement", { takesMs: MINUTE });
  const builder = await world.driveUntil("T1 implement");
  builder.interrupt.abort();
  await world.finish(builder);
  expect([world.ticket("T1").inLane, forVolunteer(world)]).toEqual([true, ["T2"]]);

  world.start({ deliver: false, once });
  await world.advance(MINUTE);
  expect(forVolunteer(world)).toEqual(["T2", "T1"]);
  expect(world.status().leftToOthers).toEqual(["T1", "T2"]);
});

test("a person's own work is not given to volunteers, and the status says that it needs a remote worker", async () => {
  const world = World.withEpic({ T1: [] }, light);
  await world.drive({ deliver: false, once: true });
  world.people.command({ command: "take", ticket: "T1" });
  world.people.move("ticket/E1/T1", world.tip());
  world.people.push("ticket/E1/T1", { "mine.ts": "by hand\n" });
  world.people.command({ command: "hand-back", ticket: "T1" });
  const driver = world.start({ deliver: false });
  await world.advance(MINUTE);

  expect(forVolunteer(world)).toEqual([]);
  expect(world.status().waitingOn).toMatchObject([{ kind: "needs-worker", command: "drover work E1 --once" }]);
  world.work({ once: true });
  await world.finish(driver);
  expect(world.tip().tree["mine.ts"]).toBe("by hand\n");
});

test("a volunteer builds nothing while the driver would put it off, and goes on once they are welcome", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.forks.enrol("ada");
  world.forks.deny("ada");
  world.start({ deliver: false });
  const volunteer = world.volunteer("ada");
  await world.advance(5 * MINUTE);
  expect(world.ran("implement")).toEqual([]);
  expect(saidBy(world, volunteer).at(-1)).toContain("T1: the driver would put your work off (denylisted)");

  world.forks.deny();
  await world.advance(30 * MINUTE);
  expect(world.merged()).toEqual(["T1"]);
});

test("a ticket that a volunteer has leased is not among those left to build", async () => {
  const world = World.withEpic({ T1: [], T2: [], T3: [] }, light);
  await world.drive({ deliver: false, once: true });
  await world.leases.acquire({ unit: ticketUnit(world.epic, "T1"), agent: "ada", metadata: { run: "hers" } });
  await world.leases.acquire({ unit: ticketUnit(world.epic, "T2"), agent: "by-hand" });

  expect(statusOf(world.epic, world.policy, (await world.leases.list()).leases)).toMatchObject({
    leftToOthers: ["T3"],
    leasedToOthers: [{ ticket: "T1", agent: "ada" }],
  });
});
