import { expect, test } from "vitest";
import type { Config } from "../../src/config/config.js";
import { BUG } from "./code.js";
import { attend } from "./meddling.js";
import { NO_FAULTS } from "./process.js";
import { Random } from "./random.js";
import { SETTINGS_THAT_OFFER } from "./team.js";
import { MINUTE, SECOND, World } from "./world.js";

const LINEAR: Partial<Config> = { workRemote: "local", history: "linear", process: "light" };
const HOSTED: Partial<Config> = { ...LINEAR, forge: { kind: "github", approval: "none" } };
const OFFERED = "team:epic/E1";

async function readyWorld(config = LINEAR): Promise<World> {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, config);
  await world.drive();
  world.referee.ready("E1");
  return world;
}

/** The ticket of each commit that the offered branch adds, or `person`. */
function offeredCommits(world: World): string[] {
  return world.git.since(world.tip("main"), world.tip(world.team.offered)).map(({ ticket, by }) => ticket ?? by);
}

function revise({ people }: World): void {
  people.command({ command: "revise", text: "Do one more thing." });
}

test("a driver that dies before any effect of the offer leaves one branch, whatever a person then does", async () => {
  const start = async (isRebuild: boolean) => {
    const world = isRebuild ? await readyWorld() : World.withEpic({ T1: [], T2: ["T1"] }, LINEAR);
    if (isRebuild) {
      world.people.push("main", { "news.md": "News.\n" });
      revise(world);
    }
    const driver = world.start();
    await world.until(() => world.epic.running?.step === "epic-pr");
    return { world, driver };
  };
  for (const isRebuild of [false, true]) {
    const calm = await start(isRebuild);
    const first = calm.driver.effects;
    await calm.world.finish(calm.driver);
    let pushedUnrecorded = 0;

    for (let effect = first; effect < calm.driver.effects; effect++) {
      const { world, driver } = await start(isRebuild);
      driver.diesAt = effect;
      await world.finish(driver);
      await world.advance(2 * MINUTE);
      if (world.epic.running && world.remote.tips.get(OFFERED) === (world.epic.offered?.sha ?? "")) pushedUnrecorded++;
      const pushed = world.team.push("notes.md");
      await world.drive({ host: effect % 2 === 0 ? "server" : "laptop" });

      expect(world.waits(), world.transcript()).toEqual(["epic-merge"]);
      world.referee.ready("E1");
      expect(world.team.made).toEqual([OFFERED]);
      expect(offeredCommits(world)).toEqual([...offeredCommits(calm.world), ...(pushed ? ["person"] : [])]);
    }
    expect(pushedUnrecorded).toBeGreaterThan(0);
  }
});

const SEEDS = 24;

/** Each push to the team's remote is late, loses its reply or neither, and its driver may die or a person may race it. */
function troubleEachPush(world: World): void {
  const { random, time, team } = world;
  team.onPush = (process) => {
    world.faults = { ...NO_FAULTS, ...random.pick([{}, { latePush: 1 }, { lostReply: 1 }]) };
    time.after(101, () => {
      world.faults = NO_FAULTS;
    });
    if (random.chance(0.5)) time.after(random.between(1, 200), () => process.kill());
    if (random.chance(0.3)) time.after(random.between(1, 200), () => team.push("notes.md"));
  };
}

test("kills, lost replies, late pushes and people's pushes around the offer lose, double and overwrite nothing", async () => {
  const reached = new Set<string>();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const random = new Random(seed);
    const process = random.pick(["light", "full"] as const);
    const world = new World({ process, ...random.pick(SETTINGS_THAT_OFFER) }, random);
    const { people, team } = world;
    people.signOff({ T1: [], T2: [] });
    team.refusesForce = random.chance(0.3);
    world.start();
    await world.until(() => world.epic.running?.step === "epic-review");

    troubleEachPush(world);
    for (let moment = 0; moment < 30; moment++) {
      if (random.chance(0.08)) team.push(random.pick(["notes.md", "src/T1.ts"]));
      if (random.chance(0.1)) people.push("main", { [random.pick(["news.md", "src/T2.ts"])]: `${world.newId()}\n` });
      if (random.chance(0.4) && world.waits().includes("epic-merge")) revise(world);
      if (random.chance(0.6)) world.start({ host: random.pick(["laptop", "server"]) });
      await world.advance(random.between(1, 30) * SECOND);
    }
    team.onPush = () => undefined;
    await world.until(() => world.processes.every(({ alive }) => !alive));
    await world.advance(5 * MINUTE);
    await world.drive();
    for (const wait of world.status().waitingOn) attend(world, wait);
    await world.drive();

    expect(world.waits(), `Seed ${seed}\n${world.transcript()}`).toEqual(["epic-merge"]);
    world.referee.ready("E1");
    for (const { file, line, commit } of team.pushed) {
      // A push that came as Drover was leaving a branch for a new name stays on the old one.
      const isOnOldName = team.made.slice(0, -1).some((branch) => world.tip(branch).lineage & commit.bit);
      const copies = (world.tip(team.offered).tree[file] ?? "").split(line).length - 1;
      expect(isOnOldName ? [0, 1] : [1], `Seed ${seed}: ${line}`).toContain(copies);
    }
    expect(people.merge(team.offered, "main", { squash: random.chance(0.5) })).toBeDefined();
    await world.drive({ host: "fresh" });
    expect(world.status().state, `Seed ${seed}`).toBe("merged");
    world.check();
    for (const route of world.reached) reached.add(route);
  }
  expect([...reached]).toEqual(
    expect.arrayContaining([
      "a push to the offered branch is taken in",
      "a dead run's offer lands",
      "an offer is forced",
      "an offer is refused",
      "late push",
      "lost reply",
    ]),
  );
});

test("a revision adds to the offered branch, and replaces it only if the base has moved", async () => {
  const world = await readyWorld(HOSTED);
  const first = world.tip(OFFERED);
  expect(world.forge.pulls.map(({ head }) => head)).toEqual(["epic/E1"]);

  world.people.requestChanges("epic/E1", "Rename it.");
  await world.drive();
  expect(offeredCommits(world)).toEqual(["T1", "T2", "revise-1"]);
  expect(world.tip(OFFERED).parents).toEqual([first]);

  world.team.refusesForce = true;
  world.people.push("main", { "news.md": "News.\n" });
  revise(world);
  await world.drive();
  expect(world.status().branch).toBe("epic/E1-2");
  expect(offeredCommits(world)).toEqual(["T1", "T2", "revise-1", "revise-2"]);
  expect(world.forge.pulls.map(({ head, state }) => `${head} ${state}`)).toEqual(["epic/E1 closed", "epic/E1-2 open"]);
  expect(world.forge.pulls[1].body).toContain("were rebased");
  expect(world.status().waitingOn[0].command).toBe("gh pr merge https://forge.example/pull/2 --rebase");
});

test("a branch that the journal did not make is left alone, and is not taken in", async () => {
  const world = World.withEpic({ T1: [] }, LINEAR);
  const theirs = world.people.push(OFFERED, { "theirs.md": "Mine.\n" });
  await world.drive();

  expect(world.status().branch).toBe("epic/E1-2");
  expect(world.tip(OFFERED)).toBe(theirs);
  expect(world.tip("team:epic/E1-2").tree["theirs.md"]).toBeUndefined();
});

test("a push that breaks the build stops the epic, until the next push mends it", async () => {
  const world = await readyWorld();
  const { tree } = world.tip(OFFERED);
  const broken = world.git.commit(
    { ...tree, "src/T1.ts": tree["src/T1.ts"] + BUG },
    [world.tip(OFFERED)],
    "",
    "person",
  );
  world.people.move(OFFERED, broken);
  await world.drive();
  expect(world.waits()).toEqual(["environment"]);

  const mended = world.people.mend(OFFERED);
  await world.drive();
  world.referee.ready("E1");
  expect(world.tip(OFFERED)).toBe(mended);
});

test("what a person purges from the offered branch does not come back to it", async () => {
  const world = await readyWorld();
  const { "src/T1.ts": secret, ...tree } = world.tip(OFFERED).tree;
  expect(secret).toBeDefined();
  const purged = world.people.move(OFFERED, world.git.commit(tree, [world.tip("main")], "Purge", "person"));
  await world.drive();
  expect(world.status().waitingOn).toMatchObject([{ command: "drover drive E1 --take-over" }]);

  await world.drive({ takeOver: true });
  expect(world.waits()).toEqual(["epic-merge"]);
  expect(world.tip(OFFERED)).toBe(purged);
  revise(world);
  await world.drive();
  world.referee.ready("E1");
  expect(world.tip(OFFERED).parents).toEqual([purged]);
  expect(world.tip(OFFERED).tree["src/T1.ts"]).toBeUndefined();
});

test("a deleted branch is pushed again only when a person says so, and one that was merged is not missed", async () => {
  const world = await readyWorld({ ...LINEAR, process: "full", keepArtifacts: false });
  world.people.move(OFFERED, null);
  await world.drive();
  expect(world.waits()).toEqual(["environment"]);
  await world.drive({ takeOver: true });
  expect(offeredCommits(world)).toEqual(["T1", "T2"]);

  world.people.merge(OFFERED, "main", { squash: true });
  world.people.move(OFFERED, null);
  await world.drive({ host: "fresh" });
  expect(world.status().state).toBe("merged");
  expect(world.remote.tips.has(OFFERED)).toBe(false);
});

test("tickets that a person merges during a revision are not offered twice", async () => {
  const world = await readyWorld();
  revise(world);
  const driver = await world.driveUntil("revise-1 implement");
  world.people.merge(OFFERED, "main", { squash: true });
  await world.finish(driver);

  expect(offeredCommits(world)).toEqual(["revise-1"]);
});

test("the tree without specs is verified again when verify changes", async () => {
  const world = await readyWorld({ ...LINEAR, process: "full", keepArtifacts: false });
  world.config = { ...world.config, verify: "verify more" };
  await world.drive();

  expect(world.waits()).toEqual(["epic-merge"]);
  world.referee.ready("E1");
});

test("an epic that is ready is offered anew when history changes, with no agent run", async () => {
  const world = await readyWorld({ process: "light" });
  const runs = world.ran().length;
  world.config = { ...world.config, history: "linear" };
  await world.drive();

  expect(world.status().branch).toBe("epic/E1-ready");
  expect(offeredCommits(world)).toEqual(["T1", "T2"]);
  expect(world.ran()).toHaveLength(runs);
});
