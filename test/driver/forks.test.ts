import { expect, test } from "vitest";
import { WORKFLOW } from "../simulator/code.js";
import { World } from "../simulator/world.js";

const LEAVING_TICKETS = { deliver: false, once: true };

/** A guard has asked a person about Ada's offer. */
async function withQuestion() {
  const world = World.withEpic({ T1: [], T2: [] }, { process: "light" });
  world.forks.enrol("ada");
  await world.drive(LEAVING_TICKETS);
  world.forks.offer("ada", "T1", { [WORKFLOW]: "Mine.\n" });
  await world.drive(LEAVING_TICKETS);
  expect(world.waits()).toEqual(["guard T1"]);
  return world;
}

test("a guard's question about an offer goes when a newer commit takes its place", async () => {
  const world = await withQuestion();
  world.forks.move("ada", "ticket/E1/T1", null, "ada");
  world.forks.offer("ada", "T1", { "src/a.ts": "Fine.\n" });
  await world.drive(LEAVING_TICKETS);

  expect([world.waits(), world.merged()]).toEqual([[], ["T1"]]);
});

test("it goes when the offer's owner is denied, and is asked again once they are welcome", async () => {
  const world = await withQuestion();
  world.forks.deny("ada");
  await world.drive(LEAVING_TICKETS);
  expect(world.waits()).toEqual([]);

  world.forks.deny();
  await world.drive(LEAVING_TICKETS);
  expect([world.waits(), world.merged()]).toEqual([["guard T1"], []]);
});

test("an offer waits, and is not refused, while a rewrite has put the epic's head out of reach", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.forks.enrol("ada");
  await world.drive(LEAVING_TICKETS);
  const [cut, offer] = [world.tip(), world.forks.offer("ada", "T1", { "src/a.ts": "Fine.\n" })];
  world.forks.move("ada", "ticket/E1/T1", null, "ada");
  const head = world.people.push("epic/E1", { "notes.md": "By hand.\n" });
  await world.drive(LEAVING_TICKETS);
  world.people.move("epic/E1", cut);
  world.forks.offerCommit("ada", "T1", offer);
  await world.drive({ ...LEAVING_TICKETS, host: "server" });
  expect(world.ticket("T1").offers).toEqual([]);

  world.people.move("epic/E1", head);
  await world.drive({ ...LEAVING_TICKETS, host: "server" });
  expect(world.merged()).toEqual(["T1"]);
});
