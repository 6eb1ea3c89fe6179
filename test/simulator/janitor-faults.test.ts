import { expect, test, vi } from "vitest";
import { MINUTE, World } from "./world.js";

const planted = vi.hoisted(() => ({ fault: "" }));

vi.mock("../../src/epic/views/health.js", async (original) => {
  const real = await original<typeof import("../../src/epic/views/health.js")>();
  const spentBranches: typeof real.spentBranches = (epic, tips, nowMs) => {
    const all = [...tips].filter(([branch]) => /^(epic|ticket)\//.test(branch));
    if (planted.fault === "all branches") return all.map(([branch, tip]) => ({ branch, tip }));
    return planted.fault === "no branches" ? [] : real.spentBranches(epic, tips, nowMs);
  };
  return { ...real, spentBranches };
});

vi.mock("../../src/driver/sweep.js", async (original) => {
  const real = await original<typeof import("../../src/driver/sweep.js")>();
  const sweep: typeof real.sweep = async (setting, upkeep) => {
    const { host, workers } = setting.ports;
    const manifests = () => host.manifests().map((manifest) => ({ ...manifest, dead: planted.fault === "all dead" }));
    if (["all dead", "none dead"].includes(planted.fault)) setting.ports.host = { ...host, manifests };
    for (const { run, jobs } of planted.fault === "no saving" ? host.manifests() : []) {
      for (const { worker } of jobs) await workers.stop(worker);
      await host.forget(run);
    }
    return real.sweep(setting, upkeep);
  };
  return { ...real, sweep };
});

/** A driver whose agent has written half of its work. */
async function atWork() {
  const world = World.withEpic({ T1: [] }, { process: "light" });
  world.agents.script("implement", { takesMs: 10 * MINUTE });
  const driver = await world.driveUntil("T1 implement");
  await world.advance(6 * MINUTE);
  return { world, driver };
}

const besideLiveDriver = async () => (await atWork()).world;

async function afterCrash() {
  const { world, driver } = await atWork();
  driver.kill();
  return world;
}

/** T2 is cancelled with work on its branch, and the epic is ready. */
async function ready() {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { process: "light" });
  const driver = await world.driveUntil("T2 pr-review");
  world.people.command({ command: "cancel", ticket: "T2" });
  await world.finish(driver);
  return world;
}

async function afterMerge() {
  const world = await ready();
  world.people.merge("epic/E1", "main");
  return world;
}

async function afterClose() {
  const world = await ready();
  world.people.command({ command: "close" });
  return world;
}

async function sweepIn(story: () => Promise<World>, fault: string) {
  planted.fault = fault;
  const world = await story();
  const janitor = world.janitor();
  await world.finish(janitor);
  world.janitors.mustHaveTidied(janitor);
  world.check();
}

test.each([
  ["stops a live run's agent", besideLiveDriver, "all dead", /stopped a worker of .*, which is alive/],
  ["leaves an orphan", afterCrash, "none dead", /An orphan survived/],
  ["removes unsaved work", afterCrash, "no saving", /unsaved work was thrown away/],
  ["deletes a cancelled ticket's branch", afterMerge, "all branches", /T2, whose work is nowhere else/],
  ["deletes a closed epic's branches at once", afterClose, "all branches", /too soon/],
  ["leaves a merged epic's branch", afterMerge, "no branches", /left the branch of E1/],
])("the referee catches a janitor that %s", async (_, story, fault, broken) => {
  await sweepIn(story, "");
  await expect(sweepIn(story, fault)).rejects.toMatchObject({ promise: expect.stringMatching(broken) });
});
