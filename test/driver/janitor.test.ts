import { expect, test } from "vitest";
import { World } from "../simulator/world.js";

/** While T1's own work is in review, someone else finishes it. Then the epic is merged, and the janitor runs. */
async function removedAfter(finish: (world: World) => unknown) {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { process: "light", lanes: 2 });
  world.forks.enrol("ada");
  world.agents.script("T1 pr-review", { takesMs: 600_000 });
  const driver = await world.driveUntil("T1 pr-review");
  finish(world);
  await world.finish(driver);
  world.people.merge("epic/E1", "main", { squash: true });
  const janitor = world.janitor("server");
  await world.finish(janitor);
  return world.janitors.sweeps.get(janitor)?.repairs.removedBranches;
}

const BY_HAND = { squash: true, message: "Drover-Ticket: T1" };

test("the janitor removes a ticket's branch that a person squashed into the epic", async () => {
  const removed = await removedAfter(({ people }) => people.merge("ticket/E1/T1", "epic/E1", BY_HAND));
  expect(removed).toEqual(["epic/E1", "ticket/E1/T1", "ticket/E1/T2"]);
});

function byPerson({ people, referee }: World) {
  people.push("mine", { "a.ts": "Another way.\n" });
  people.merge("mine", "epic/E1", BY_HAND);
  referee.ledger("E1").ticket("T1").mergedByHand = true;
}

test.each<[string, (world: World) => unknown]>([
  ["a fork", ({ forks }) => forks.offer("ada", "T1", { "src/a.ts": "Another way.\n" })],
  ["a person", byPerson],
])("it keeps the branch if %s finished the ticket with other work", async (_, finish) => {
  expect(await removedAfter(finish)).toEqual(["epic/E1", "ticket/E1/T2"]);
});

test("it clears up after a janitor that was killed during a teardown", async () => {
  const world = World.withEpic({ T1: [] }, { process: "light", setup: "setup", teardown: "teardown" });
  (await world.driveUntil("T1 implement")).kill();
  const first = world.janitor();
  await world.until(() => [...world.workers.alive.values()].some(({ parent }) => parent === first));
  first.kill();
  await world.finish(world.janitor());

  expect(world.workers.alive.size).toBe(0);
  expect([...first.host.manifests.values()].map(({ process }) => process.command)).toEqual(["drive"]);
});
