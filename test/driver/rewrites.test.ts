import { expect, test } from "vitest";
import { contains } from "../simulator/git.js";
import { World } from "../simulator/world.js";

const light = { process: "light" } as const;

/** T1 is merged with a key in it, and T2, which was cut after that, has been implemented. */
async function leaked(secondAdds: Record<string, string> = {}) {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, light);
  world.agents.script("T1 implement", { adds: { "key.pem": "leaked\n" } });
  world.agents.script("T2 implement", { adds: secondAdds });
  (await world.driveUntil("T2 pr-review")).kill();
  return world;
}

test("after a purge, a merged ticket stands as the person left it, and an open one moves onto the new branch", async () => {
  const world = await leaked();
  const purged = world.tip();
  world.people.purge("key.pem");
  await world.drive({ takeOver: true });

  expect(Object.keys(world.tip().tree).sort()).toEqual(["README.md", "src/T1.ts", "src/T2.ts"]);
  expect(contains(world.tip(), purged.parents[1])).toBe(false);
  expect([world.waits(), world.ran("implement")]).toEqual([["epic-merge"], ["T1 implement", "T2 implement"]]);
});

test("an open ticket that edited the purged file is implemented again, at no attempt", async () => {
  const world = await leaked({ "key.pem": "more\n" });
  world.people.purge("key.pem");
  await world.drive({ takeOver: true });

  expect(world.tip().tree).not.toHaveProperty(["key.pem"]);
  expect(world.ran("implement")).toEqual(["T1 implement", "T2 implement", "T2 implement"]);
  expect([world.waits(), world.events("step-ended").filter(({ outcome }) => outcome === "failed")]).toEqual([
    ["epic-merge"],
    [],
  ]);
});

test.each(["idle", "in a step"])(
  "a ticket's branch that a person rewrites while it is %s is taken as it is",
  async (when) => {
    const world = World.withEpic({ T1: [] }, light);
    world.agents.script("implement", { adds: { "key.pem": "leaked\n" } });
    world.agents.script("pr-review", { status: "findings", findings: ["Rename it."] });
    const driver = await world.driveUntil(when === "idle" ? "T1 pr-review" : "T1 fix");
    if (when === "idle") driver.kill();
    const { tree, parents } = world.tip("ticket/E1/T1");
    const { "key.pem": _, ...clean } = tree;
    world.people.move("ticket/E1/T1", world.git.commit(clean, parents, "Without the key", "person"));
    await world.finish(when === "idle" ? world.start() : driver);

    expect(world.merged()).toEqual(["T1"]);
    expect(world.git.between(world.tip("main"), world.tip()).filter((commit) => commit.tree["key.pem"])).toEqual([]);
  },
);

test("a ticket whose work was deleted is not called merged by the commit that its branch was put back at", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  world.agents.script("T1 pr-review", { status: "blocked" }, { status: "blocked" });
  world.agents.script("T2 implement", { status: "blocked" });
  await world.drive();
  const byHand = world.people.push("epic/E1", { "notes.md": "By hand.\n" });
  await world.drive();
  world.people.move("ticket/E1/T1", null);
  await world.drive({ host: "server" });
  expect(world.tip("ticket/E1/T1")).toBe(byHand);

  world.people.command({ command: "unblock", ticket: "T2" });
  await world.drive({ host: "server" });
  world.people.move("epic/E1", byHand);
  await world.drive({ host: "fresh", takeOver: true });

  expect(world.events("merged").filter(({ sha }) => sha === byHand.sha)).toMatchObject([
    { ticket: null },
    { ticket: null },
  ]);
});
