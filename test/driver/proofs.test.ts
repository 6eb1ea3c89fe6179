import { expect, test } from "vitest";
import { short } from "../../src/epic/model/names.js";
import { proofSettingsOf } from "../../src/epic/model/proofs.js";
import { proofNotes, proofWarnings } from "../../src/epic/views/proofs.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { BUG, CLASH, LINT } from "../simulator/code.js";
import { MINUTE, World } from "../simulator/world.js";

const light = { process: "light" } as const;
const warnings = (world: World) => proofWarnings(world.epic, world.policy);
const failures = (world: World) => world.events("step-ended").filter(({ outcome }) => outcome === "failed");
const steps = (world: World) => world.events("step-started").map(({ ticket, step }) => `${ticket ?? "E1"} ${step}`);

async function ready(adds: Record<string, string> = {}) {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("T1 implement", { adds });
  await world.drive();
  return world;
}

test("a ticket does not merge on a pass from before verify was made stricter", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.script("implement", { adds: { "a.ts": LINT } });
  (await world.driveUntil("T1 pr-review")).kill();
  world.config = { ...world.config, verify: "TOKEN=hunter2 verify && lint" };
  await world.drive();

  expect([failures(world).map(({ step }) => step), world.tip().tree["a.ts"]]).toEqual([["merge"], ""]);
  expect(proofNotes(world.epic)).toEqual([expect.stringContaining("changed verify in mid-epic")]);
  expect(summaryOf(world.epic)).toMatch(/## Read this first\n\n- drover.yaml changed verify/);
  expect(JSON.stringify(world.events())).not.toContain("hunter2");
});

test("under the same settings a merge reuses the pass, and nothing is noted", async () => {
  const world = await ready();
  expect(world.events("verified").map(({ ticket }) => ticket)).toEqual([null, "T1", null]);
  expect([proofNotes(world.epic), warnings(world)]).toEqual([[], []]);
});

test("the digests do not depend on where the checkout is", () => {
  const at = (root: string) => proofSettingsOf({ ...new World().config, sandbox: [`${root}/jail.sh`] }, root);
  expect(at("/home/ann/app")).toEqual(at("/srv/app"));
});

test.each([{ setup: "install" }, { copy: [".env"] }, { sandbox: ["jail"] }])(
  "an epic that is ready is verified again under %o, with no second review",
  async (change) => {
    const world = await ready();
    const [ran, before] = [world.ran(), steps(world).length];
    world.config = { ...world.config, ...change };
    expect(world.status().waitingOn[0].why).toContain(`has changed ${Object.keys(change)}`);
    await world.drive();

    expect([steps(world).slice(before), world.ran(), warnings(world)]).toEqual([["E1 epic-verify"], ran, []]);
    expect(await world.drive()).toMatchObject({ exit: "no-op" });
  },
);

test("an epic that is ready, and fails a stricter verify, gets a corrective", async () => {
  const world = await ready({ "a.ts": LINT });
  world.config = { ...world.config, verify: "verify && lint" };
  await world.drive();

  expect(world.events("corrective-created")).toMatchObject([{ cause: "gate" }]);
  expect([world.waits(), world.tip().tree["a.ts"]]).toEqual([["epic-merge"], ""]);
});

test("a moved base gets a trial merge at once, then at most hourly, with no push and no agent", async () => {
  const world = await ready();
  const [head, ran] = [world.tip(), world.ran()];
  world.people.push("main", { "news.md": "1\n" });
  await world.drive();
  expect(warnings(world)).toEqual([expect.stringMatching(/main has moved.*passed verify/)]);

  world.people.push("main", { "news.md": "2\n" });
  expect(await world.drive()).toMatchObject({ exit: "no-op" });
  expect(world.status().waitingOn[0].why).toContain("is not verified");

  await world.advance(60 * MINUTE);
  expect(await world.drive()).toMatchObject({ exit: "parked" });
  expect([world.tip(), world.ran(), world.epic.baseTried?.sha]).toEqual([head, ran, world.tip("main").sha]);
});

test("a base that is red by itself leaves the epic ready", async () => {
  const world = await ready();
  const [head, ran] = [world.tip(), world.ran()];
  world.people.push("main", { "b.ts": BUG });
  await world.drive();

  expect([world.waits(), world.tip(), world.ran()]).toEqual([["epic-merge"], head, ran]);
  expect(warnings(world)).toEqual([expect.stringContaining("so does the base by itself")]);
});

test("a failure that the base alone does not have makes the epic active again", async () => {
  const world = await ready({ "a.ts": CLASH });
  world.people.push("main", { "b.ts": CLASH });
  await world.drive();

  expect(world.events("corrective-created")).toMatchObject([{ description: expect.stringContaining("same port") }]);
  expect([world.waits(), warnings(world)]).toEqual([["epic-merge"], []]);
});

test("a trial that fails while the driver is looking at the base does not end the drive", async () => {
  const world = World.withEpic({ T1: [], T2: [] }, { ...light, pollEveryMs: 10 });
  world.agents.script("T1 implement", { adds: { "a.ts": CLASH } });
  await world.drive();
  world.people.command({ command: "revert", ticket: "T2" });
  await world.drive();
  world.people.push("main", { "b.ts": CLASH });

  expect((await world.drive()).exit).toBe("parked");
  expect([world.events("base-conflicted").length, world.waits()]).toEqual([1, ["epic-merge"]]);
});

/** A person merges T1's branch by hand, with a fault of their own in it, while T2 waits. */
async function redMergeByHand() {
  const world = World.withEpic({ T1: [], T2: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();
  const good = world.tip();
  const { tree } = world.tip("ticket/E1/T1");
  const red = world.git.commit({ ...tree, "b.ts": BUG }, [good], "Drover-Ticket: T1", "person");
  world.referee.ledger("E1").ticket("T1").mergedByHand = true;
  world.people.move("epic/E1", red);
  await world.drive();
  return { world, good, red };
}

test("a red push to the epic branch stops the epic, and finishes no ticket until it is fixed", async () => {
  const { world, red } = await redMergeByHand();
  expect(world.status().waitingOn).toMatchObject([{ why: expect.stringContaining(`${short(red.sha)} by person`) }]);
  expect([world.stateOf("T1"), world.ran()]).toEqual(["child-pr-reviewing", ["T1 implement", "T1 pr-review"]]);

  world.people.mend("epic/E1");
  await world.drive({ host: "server" });
  expect(world.status().tickets).toMatchObject([{ state: "merged", mergeSha: red.sha }, { state: "merged" }]);
  expect([world.waits(), failures(world)]).toEqual([["epic-merge"], []]);
});

test("when a red push is taken back, its ticket goes on in its lane", async () => {
  const { world, good } = await redMergeByHand();
  world.people.move("epic/E1", good);
  await world.drive({ takeOver: true });

  expect([world.merged(), world.waits(), failures(world)]).toEqual([["T1", "T2"], ["epic-merge"], []]);
});

test.each([
  ["fine\n", ["epic-merge"], 1],
  [BUG, ["environment"], 1],
])("a push of %j while a spec is written is verified before the spec lands", async (line, waits, specs) => {
  const world = World.withEpic({ T1: [] });
  const driver = await world.driveUntil("T1 spec");
  world.people.push("epic/E1", { "b.ts": line });
  await world.finish(driver);

  expect([world.waits(), world.ran("spec").length, failures(world)]).toEqual([waits, specs, []]);
});

test("a ticket's commit on the base is told once, and a person's own commit is not", async () => {
  const world = World.withEpic({ T1: [] }, light);
  (await world.driveUntil("T1 pr-review")).kill();
  world.people.push("main", { "news.md": "news\n" });
  (await world.driveUntil("T1 pr-review")).kill();
  expect(warnings(world)).toEqual([]);

  const work = world.tip("ticket/E1/T1");
  const { tree } = world.git.merge(world.tip("main"), work);
  world.people.move("main", world.git.commit(tree, [world.tip("main"), work], "Merge", "person"));
  await world.drive();

  expect(world.events("escalated").flatMap(({ onBase }) => onBase ?? [])).toEqual([{ sha: work.sha, ticket: "T1" }]);
  expect([...warnings(world), ...proofNotes(world.epic)]).toEqual(
    Array(2).fill(expect.stringContaining(`reached main before the epic was merged: ${short(work.sha)} (T1)`)),
  );
});

/** The base gains these lines while T1 is implemented. */
async function baseMovesDuringT1(adds: Record<string, string>, baseEveryMs: number | undefined, t1 = {}) {
  const world = World.withEpic({ T1: [], T2: ["T1"] }, { ...light, baseEveryMs });
  world.agents.script("T1 implement", { adds: t1 });
  const driver = await world.driveUntil("T1 implement");
  world.people.push("main", adds);
  await world.reach("T2 implement");
  return { world, driver, seenByT2: world.agents.runs.at(-1)?.files };
}

test.each([
  [1, "news\n"],
  [60 * MINUTE, undefined],
  [undefined, undefined],
])("with baseEvery at %s ms, the next ticket finds %j of the moved base", async (every, text) => {
  const { seenByT2 } = await baseMovesDuringT1({ "news.md": "news\n" }, every);
  expect(seenByT2?.["news.md"]).toBe(text);
});

test("a conflict with the base between tickets goes to resolve", async () => {
  const { world, seenByT2 } = await baseMovesDuringT1({ "src/T1.ts": "by hand\n" }, 1);
  expect([world.agents.runs.at(-2)?.role, seenByT2?.["src/T1.ts"]]).toEqual(["resolve", "implement 1\nby hand\n"]);
});

test.each([
  [{ "b.ts": BUG }, "so does the base by itself"],
  [{ "b.ts": BUG, "src/T1.ts": "by hand\n" }, "so does the base by itself"],
  [{ "b.ts": CLASH }, "the base by itself passes"],
])("a base with %j is not taken in between tickets, and no ticket is blamed", async (adds, said) => {
  const { world, seenByT2 } = await baseMovesDuringT1(adds, 1, { "a.ts": CLASH });

  expect([seenByT2?.["b.ts"], failures(world), world.ran("base-sync")]).toEqual([undefined, [], []]);
  expect(warnings(world)).toEqual([expect.stringContaining(said)]);
});

test("on a red base, the message names the label, and the ticket that has it runs first and alone", async () => {
  const world = World.withEpic({ A: { files: ["a.ts"] }, FIX: { files: ["b.ts"] } }, { ...light, lanes: 2 });
  world.people.push("main", { "b.ts": BUG });
  await world.drive();
  expect(world.status().waitingOn).toMatchObject([{ why: expect.stringContaining("fixes-base") }]);

  world.people.edit({ FIX: { labels: ["fixes-base"] } });
  await world.drive();
  expect(steps(world).indexOf("A implement")).toBeGreaterThan(steps(world).indexOf("FIX merge"));
  expect([world.merged(), world.waits()]).toEqual([["FIX", "A"], ["epic-merge"]]);
});

test("if that ticket is cancelled, no other runs until a fix on the base reaches the branch", async () => {
  const world = World.withEpic({ A: [], FIX: { labels: ["fixes-base"] } }, light);
  world.people.push("main", { "b.ts": BUG });
  (await world.driveUntil("FIX implement")).kill();
  world.people.command({ command: "cancel", ticket: "FIX" });
  await world.drive();
  expect([world.ran(), world.waits()]).toEqual([["FIX implement"], ["environment"]]);

  world.people.mend("main");
  await world.drive();
  expect([world.merged(), world.waits(), failures(world)]).toEqual([["A"], ["epic-merge"], []]);
});
