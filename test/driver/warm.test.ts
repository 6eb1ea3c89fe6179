import { expect, test } from "vitest";
import type { Config } from "../../src/config/config.js";
import { OwnManifest } from "../../src/driver/run/own-manifest.js";
import { WorktreeLanes } from "../../src/driver/run/worktree-lanes.js";
import { UNLOCKED } from "../simulator/code.js";
import { World } from "../simulator/world.js";

const WARM = { process: "light", setup: "setup", setupWhen: ["lock"] } satisfies Partial<Config>;
const THREE = { T1: [], T2: [], T3: [] };

/** The shell commands that ran, each with the worktree that it ran in, less its number. */
function shells(world: World, name: string) {
  return world.workers.shells.flatMap((one) => (one.name === name ? one.worktree.replace(/^.*\/|-\d+$/g, "") : []));
}

test("without setupWhen, each ticket and each verify has a setup of its own", async () => {
  const world = World.withEpic(THREE, { ...WARM, setupWhen: undefined });
  await world.drive();

  const ofTickets = Object.keys(THREE).flatMap((id) => [`ticket-${id}`, `ticket-${id}`]);
  expect(shells(world, "setup")).toEqual(["epic", ...ofTickets, "epic"]);
});

test("with setupWhen, setup runs once in each worktree, and again for the epic's last verify", async () => {
  const world = World.withEpic(THREE, WARM);
  await world.drive();

  expect(shells(world, "setup")).toEqual(["verify", "ticket-T1", "verify", "epic"]);
  expect(shells(world, "verify")).toEqual(Array(5).fill("verify"));
  expect(world.merged()).toEqual(["T1", "T2", "T3"]);
});

test("a change to a file of setupWhen runs teardown and setup again, for verify and for the next agent", async () => {
  const world = World.withEpic(THREE, { ...WARM, teardown: "teardown" });
  world.agents.script("T2 implement", { adds: { lock: "new\n" } });
  await world.drive();

  expect(shells(world, "setup")).toEqual(["verify", "ticket-T1", "verify", "ticket-T2", "verify", "epic"]);
  expect(shells(world, "teardown")).toHaveLength(6);
  expect(world.workers.shells[0].host.lanes.size).toBe(0);
});

test("a failure in a warm worktree is tried again after a new setup, and costs no attempt if it then passes", async () => {
  const world = World.withEpic({ T1: [] }, WARM);
  const driver = await world.driveUntil("T1 implement");
  const before = world.workers.shells.length;
  world.workers.scripts.verify.push({ kind: "failed", output: "Cannot find module." });
  await world.finish(driver);

  expect(world.workers.shells.slice(before, before + 3).map(({ name }) => name)).toEqual(["verify", "setup", "verify"]);
  expect([world.ran("fix"), world.epic.flakes]).toMatchObject([[], [{ ticket: "T1" }]]);
});

test("verify has no more worktrees than slots, and tickets no more than their lanes and the queue need", async () => {
  const tickets = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => [`T${n}`, { files: [`src/T${n}.ts`] }]));
  const world = World.withEpic(tickets, { ...WARM, lanes: 3, verifySlots: 2 });
  await world.drive();

  const verifying = world.workers.shells.flatMap(({ name, worktree }) => (name === "verify" ? worktree : []));
  expect(new Set(verifying).size).toBe(2);
  expect(shells(world, "setup").filter((name) => name.startsWith("ticket")).length).toBeLessThanOrEqual(3 * 2);
  expect(world.merged()).toHaveLength(9);
});

test.each(["laptop", "desktop"])("a ticket breaks setup unseen, and a drive on the %s has it mended", async (host) => {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, WARM);
  world.agents.script("T1 implement", { adds: { "package.json": UNLOCKED } });
  world.agents.script("T2 implement", { ends: "environment" });
  await world.drive();
  expect(world.merged()).toEqual(["T1"]);

  await world.drive({ host });
  expect([world.waits(), world.tip().tree["package.json"]]).toEqual([["epic-merge"], ""]);
});

test("a setup that the last ticket broke gets a corrective ticket, and one that fails on the base too does not", async () => {
  const world = World.withEpic({ T1: [] }, WARM);
  world.agents.script("T1 implement", { adds: { "package.json": UNLOCKED } });
  const driver = await world.driveUntil("T1 coherence");
  const outage = { kind: "failed", output: "No network (simulated)." } as const;
  world.workers.scripts.setup.push(outage, outage, outage);
  await world.finish(driver);
  expect([world.waits(), world.events("corrective-created")]).toEqual([["environment"], []]);

  await world.drive();
  expect(world.events("corrective-created")).toMatchObject([{ title: "Make setup pass on the epic branch" }]);
  expect([world.waits(), world.tip().tree["package.json"]]).toEqual([["epic-merge"], ""]);
});

test("each teardown is on record while it runs, though one step set up both worktrees", async () => {
  const running: (() => void)[] = [];
  let listed: unknown[] = [];
  const ports = {
    host: { saveManifest: ({ jobs }) => (listed = jobs.map(({ worker }) => worker.pid)) },
    lanes: { take: async (_, worktree) => ({ worktree }), save() {}, free() {} },
    worktrees: { find: (_, path) => ({ path }) },
    workers: {
      shell: (_name, _command, { enlist }) =>
        new Promise((resolve) => enlist({ pid: running.push(() => resolve({ kind: "passed" })) })),
    },
  };
  const lanes = new WorktreeLanes(ports, { teardown: "teardown" }, new OwnManifest(ports.host, "run", "E1"));
  for (const worktree of ["verify-1", "verify-2"]) {
    await lanes.prepare(worktree);
    lanes.oweTeardown(worktree, { epic: "E1", dispatch: "one" });
  }
  const freed = [lanes.free("verify-1"), lanes.free("verify-2")];
  expect(listed).toEqual([1, 2]);

  running[1]();
  await freed[1];
  expect(listed).toEqual([1]);
});
