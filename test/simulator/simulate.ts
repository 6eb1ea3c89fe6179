import { isDeepStrictEqual } from "node:util";
import { isOver, settledMerges, unfinished } from "../../src/epic/model/state.js";
import { isActive } from "../../src/epic/rules/epic-state.js";
import { LateGrantError } from "../../src/leases/hold.js";
import { PROCESSES } from "../../src/modes.js";
import { contribute } from "./contributors.js";
import { CLOSED_KEPT_MS } from "./janitor.js";
import { attend, disrupt, meddle } from "./meddling.js";
import type { Tickets } from "./people.js";
import { NO_FAULTS, SIMULATED } from "./process.js";
import { Random } from "./random.js";
import { FILES, randomTemper } from "./tempers.js";
import { FALLBACK, MINUTE, SECOND, World } from "./world.js";

const HOSTS = ["laptop", "server"];
const WORKER_HOSTS = ["server", "worker", "worker"];
/** One seed in so many has more than one epic. */
const SEEDS_FOR_SEVERAL_EPICS = 9;
const SEEDS_FOR_FORKS = 5;
const OWNERS = ["ada", "bob", "cy"];
const CHECKS = [
  { name: "drafts", run: "drafts" },
  { name: "sense", prompt: "Does it make sense?" },
  { name: "library", run: "library", when: ["lib/**"] },
];
const WORST_FAULTS: typeof NO_FAULTS = {
  crash: 0.01,
  pause: 0.006,
  slow: 0.02,
  lostReply: 0.05,
  latePush: 0.08,
  fullDisk: 0.03,
  flake: 0.2,
  unsent: 0.3,
};

/** One seed: safety in a storm of faults, then progress once they stop. A broken promise throws a `Violation`. */
export async function simulate(seed: number): Promise<World> {
  const world = randomWorld(new Random(seed));
  if (seed % 2 === 0) world.config.setupWhen = ["README.md"];
  if (seed % 4 === 1) world.config.teardown = "teardown";
  if (seed % SEEDS_FOR_SEVERAL_EPICS === 0) addEpics(world);
  if (seed % SEEDS_FOR_FORKS === 0) addForks(world);
  await storm(world);
  await settle(world);
  await finish(world);
  return world;
}

function randomWorld(random: Random): World {
  const hosted = { kind: "github", approval: random.pick(["required", "none"] as const) } as const;
  const budgets = [{ runs: random.between(3, 30) }, { usd: 4 }, { tokens: 12_000 }];
  const world = new World(
    {
      process: random.pick(["full", "light"]),
      overlap: random.chance(0.2) ? "allow" : "avoid",
      forge: random.chance(0.25) ? hosted : { kind: "git" },
      setup: random.chance(0.3) ? "setup" : undefined,
      lanes: random.between(1, 4),
      retryCeiling: random.between(1, 4),
      seamBudget: random.between(1, 8),
      driverTtlMs: random.pick([30, 60]) * SECOND,
      // With no budget to speak of, only the bounds on each loop stop a stubborn agent.
      budget: random.chance(0.15) ? random.pick(budgets) : { runs: 100_000 },
    },
    random,
  );

  if (random.chance(0.3)) world.config.baseEveryMs = random.between(1, 60) * SECOND;
  if (random.chance(0.25)) world.config.checks = random.some(CHECKS, 0.7);
  if (random.chance(0.25)) world.config.fallback = FALLBACK;
  world.config.stepUp = random.chance(0.25);
  world.config.coherence = random.pick(["serial", "ahead"]);
  if (random.chance(0.25)) world.config.verifySlots = random.between(1, 4);
  // Elsewhere, tickets are seldom ready to merge at the same time.
  const crowded = random.chance(0.25);
  if (crowded)
    Object.assign(world.config, { overlap: "allow", lanes: 4, process: random.pick(["light", "light", "standard"]) });
  signOff(world, "E1", world.config.process === "full" ? 4 : 6, crowded);
  return world;
}

/** A task or more epics, with the same ticket ids and files. `maxEpics` may be raised while a driver is at work. */
function addEpics(world: World): void {
  const { random, time } = world;
  const raise = () => {
    world.config = { ...world.config, maxEpics: 2 };
  };
  const hasTask = random.chance(0.4);
  if (hasTask) world.people.do("Fix the typo");
  if (hasTask && random.chance(0.6)) return;
  const second = () => {
    signOff(world, "E2", 2);
    raise();
  };
  if (random.chance(0.3)) time.after(random.between(1, MINUTE - 1), second);
  else second();
  if (!hasTask && random.chance(0.2)) signOff(world, "E3", 1);
}

/** On a signed log, volunteers take leases. */
function addForks(world: World): void {
  const { random } = world;
  for (const owner of OWNERS.slice(0, random.between(1, OWNERS.length))) world.forks.enrol(owner, random.between(1, 3));
  if (random.chance(0.4)) world.config.leases = "log+https://forge.example/project.git";
  if (random.chance(0.2)) world.config.forge = { kind: "github", approval: "none" };
  // Volunteers have little to do while specs and plans are being written.
  if (random.chance(0.6)) world.config.process = "light";
}

function signOff(world: World, id: string, mostTickets: number, crowded = false): void {
  const { random } = world;
  const tickets: Tickets = {};
  const ids = Array.from({ length: random.between(crowded ? 3 : 1, mostTickets) }, (_, i) => `T${i + 1}`);
  const density = crowded ? 0 : random.pick([0, 0.3, 0.7]);
  for (const [index, id] of ids.entries()) {
    tickets[id] = {
      blockedBy: random.some(ids.slice(0, index), density),
      files: random.chance(0.8) ? [random.pick(FILES)] : [],
      priority: random.pick([null, null, 1, 2]),
      ...(random.chance(0.2) && { process: random.pick(PROCESSES) }),
    };
  }
  world.people.signOff(tickets, { id, mode: random.pick([null, null, "sprint", "waterfall"]) });
}

/** Turns people's minds to any one of the epics. */
function refocus(world: World): void {
  if (world.all.length > 1) world.focus = world.random.pick(world.all).id;
}

/** Each world has its own mix of troubles, so that a rare one is not always hidden behind a common one. */
async function storm(world: World): Promise<void> {
  const { random, time } = world;
  const end = time.now + random.between(1, 6) * MINUTE;
  const every = (meanMs: number, act: () => void) =>
    time.after(random.between(1, 2 * meanMs), () => {
      if (time.now >= end) return;
      refocus(world);
      act();
      every(meanMs, act);
    });
  const withWorkers = random.chance(0.35);
  const withForks = world.forks.owners.length > 0;
  const deliver = !(withWorkers || withForks) || random.chance(0.4);
  const start = () =>
    world.start({
      host: random.pick(HOSTS),
      deliver,
      ...(world.all.length > 1 && random.chance(0.5) && { epic: world.focus }),
      ...random.pick([{}, {}, {}, {}, { once: true }, { once: true }, { watch: true }, { until: "specs" as const }]),
    });

  world.faults = { ...NO_FAULTS };
  for (const [fault, odds] of Object.entries(WORST_FAULTS))
    if (random.chance(0.5)) Object.assign(world.faults, { [fault]: odds * random.fraction() });
  if (random.chance(0.3))
    world.onLostPush = () => {
      const busy = unfinished(world.epic).find(({ running }) => running);
      if (!busy || isOver(world.epic) || !random.chance(0.3)) return;
      world.reached.add("cancel after a lost reply");
      world.people.command({ command: "cancel", ticket: busy.id });
    };
  world.agents.temper = randomTemper(random, random.pick([0, 0.05, 0.1, 0.2]), random.chance(0.3));
  start();
  if (random.chance(0.3)) start();
  every(20 * SECOND, start);
  if (withWorkers)
    every(10 * SECOND, () => {
      const working = world.processes.filter(({ alive, command }) => alive && command === "work");
      if (working.length < 2) world.work({ host: random.pick(WORKER_HOSTS), once: random.chance(0.2) });
    });
  if (withForks && random.chance(0.8))
    every(10 * SECOND, () => {
      const owner = random.pick(world.forks.owners);
      if (!world.processes.some(({ alive, host }) => alive && host.name === owner))
        world.volunteer(owner, { once: random.chance(0.2) });
    });
  if (withForks && random.chance(0.8)) every(random.pick([5, 15]) * SECOND, () => contribute(world));
  if (random.chance(0.7)) every(random.pick([20, 60]) * SECOND, () => meddle(world));
  if (random.chance(0.5)) every(MINUTE, () => disrupt(world));
  if (random.chance(0.3)) every(20 * SECOND, () => world.janitor(random.pick(HOSTS)));
  if (random.chance(0.7))
    every(30 * SECOND, () => {
      const wait = random.pick(world.status().waitingOn);
      if (wait) attend(world, wait);
    });
  if (random.chance(0.03))
    time.after(random.between(1, end - time.now - 1), () => world.people.command({ command: "close" }));
  await world.advance(end - time.now);

  world.faults = NO_FAULTS;
  world.forks.hasSandbox = true;
  world.note("world", "the faults stop");
  for (const process of world.processes) process.whenAwake(() => process.interrupt.abort());
  await world.until(() => world.processes.every(({ alive }) => !alive), "A signal does not stop a process.");
  // Late pushes land, outages end and leases lapse.
  await world.advance(3 * MINUTE);
  for (const { name, result: ending } of world.processes)
    for (const result of ending?.each ?? [ending])
      if (result?.exit === "error" && !result.reason.includes(SIMULATED) && !(result.error instanceof LateGrantError))
        world.fail(`${name} failed: ${result.reason}`);
}

/** With the same agents and no person's help, each epic finishes or names what it waits on. */
async function settle(world: World): Promise<void> {
  await driveCalmly(world, world.random.pick(HOSTS));
  const active = world.all.filter((epic) => isActive(epic) && !epic.task);
  const { head, environment, capacity } = world.epic;
  if (world.all.length === 1 && active.length === 1 && head && !environment && !capacity)
    world.referee.forks.mustHaveAnswered();
  const explained = (id: string) => world.status(id).waitingOn.length > 0;
  // An epic may wait for its turn, if those ahead of it say what they wait on.
  const isFull = active.filter(({ id }) => explained(id)).length >= world.config.maxEpics;
  for (const epic of world.all) {
    world.focus = epic.id;
    if (!isOver(epic) && !(isFull && active.includes(epic) && epic.escalated.has("second-epic"))) mustSayWhy(world);
  }
}

function mustSayWhy(world: World): void {
  const waits = world.status().waitingOn;
  const named = new Set(waits.map(({ ticket }) => ticket));
  const holdsAll = waits.some(({ kind, ticket }) => !ticket || kind === "ruling" || kind === "capacity");
  const isExplained = (id: string, depth = 0): boolean =>
    named.has(id) ||
    (depth < 20 &&
      (world.referee.ledger(world.focus).tickets.get(id)?.blockers ?? []).some((blocker) =>
        isExplained(blocker, depth + 1),
      ));
  const idle = unfinished(world.epic).find(({ id }) => !isExplained(id));
  if (waits.length === 0 || (idle && !holdsAll))
    world.fail(`Nothing runs, and nothing says why: ${idle?.id ?? world.focus}.`);
  world.check();
}

/** With good agents, and people who do what each wait asks, each epic is merged, unless it was closed, and nothing is left behind. */
async function finish(world: World): Promise<void> {
  const { random } = world;
  world.agents.temper = () => ({});
  world.note("world", "agents and people do their part");
  for (let round = 0; !world.all.every(isOver); round++) {
    const [base, config] = [world.tip("main"), world.config];
    for (const { id } of world.all.filter((epic) => !isOver(epic))) {
      world.focus = id;
      if (round === 40 * world.all.length)
        world.fail(`${id} never finishes. It waits on: ${world.waits().join(", ")}.`);
      // Once the base or the config has changed, a drive comes before the next merge.
      if (world.tip("main") === base && world.config === config) doOwnPart(world, round);
    }
    await world.advance(MINUTE);
    if (random.chance(0.1)) await sweepCalmly(world, random.pick(HOSTS));
    await driveCalmly(world, random.pick(HOSTS));
  }
  if (random.chance(0.3) || world.all.some(({ closed }) => closed)) await clearAway(world);

  for (const host of world.hosts.values()) {
    const isVolunteers = world.forks.owners.includes(host.name);
    const hadJanitorKilled = [...host.manifests.values()].some(({ process }) => process.command === "janitor");
    if (isVolunteers || hadJanitorKilled) await sweepCalmly(world, host.name);
    if (!isVolunteers) await driveCalmly(world, host.name);
    if (host.manifests.size > 0 || host.folders.size > 0) world.fail(`A run's files are left on ${host.name}.`);
    if (!world.all.every((epic) => isDeepStrictEqual(host.snapshots.get(epic.id)?.epic, epic)))
      world.fail(`${host.name} cached a wrong fold.`);
  }
  if (world.workers.alive.size > 0) world.fail("A worker is still alive.");
  const { length } = world.events();
  if ((await world.drive()).exit !== "no-op" || world.events().length !== length)
    world.fail("An idle drive is not a no-op.");
  world.check();
}

/** Once every epic is over: janitors among faults and people's pushes, then one on each machine with neither. */
async function clearAway(world: World): Promise<void> {
  const { random, time, people } = world;
  const hosts = [...world.hosts.keys()].filter((name) => !world.forks.owners.includes(name));
  const wait = async () => random.chance(0.5) && (await world.advance(CLOSED_KEPT_MS + MINUTE));
  const push = () => {
    refocus(world);
    const own = (branch: string) => /^(epic|ticket)\//.test(branch) && branch.split("/")[1] === world.focus;
    const branch = random.pick([...world.remote.tips.keys()].filter(own));
    if (branch) people.push(branch, { "late.md": `${world.newId()}\n` });
  };
  await wait();
  world.faults = { ...NO_FAULTS, crash: 0.03, lostReply: 0.05, latePush: 0.2 };
  for (const act of random.some([push, push], 0.5)) time.after(random.between(0, 500), act);
  for (const host of random.some([...hosts, ...hosts], 0.5))
    time.after(random.between(0, 300), () => world.janitor(host));
  await world.advance(3 * MINUTE);
  world.faults = NO_FAULTS;
  await wait();
  for (const host of hosts) await sweepCalmly(world, host);
}

async function sweepCalmly(world: World, host: string): Promise<void> {
  await world.until(() => world.processes.every(({ alive }) => !alive), "A process never exits.");
  const janitor = world.janitor(host);
  await world.finish(janitor);
  world.janitors.mustHaveTidied(janitor);
  world.check();
}

function doOwnPart(world: World, round: number): void {
  const { people, random } = world;
  // A push makes a ready epic active again, and it has been told to wait for a place. Meanwhile `status` warns of the push.
  const awaitsTurn = world.epic.escalated.has("second-epic") && world.tip()?.sha !== world.epic.head;
  if (awaitsTurn && !world.epic.paused && world.status().state === "ready-for-human-merge") return;
  if (world.epic.paused) people.command({ command: "resume" });
  else if (world.status().state === "ready-for-human-merge") {
    world.referee.ready(world.focus);
    if (round < 5 && random.chance(0.15)) meddle(world);
    // A rewrite can also leave the epic branch where the base is, with nothing to merge.
    else if (settledMerges(world.epic).length === 0 || world.tip() === world.tip("main"))
      people.command({ command: "revise", text: "Do something after all." });
    else if (!people.merge(world.branch, "main", { squash: random.chance(0.3) })) {
      // Drover tries the base only for an epic that it asks a person to merge.
      if (world.status().nothingToMerge) people.command({ command: "close" });
      else world.fail("The epic conflicts.");
    }
  } else {
    // A ruling can send a ticket back, and so end a guard's question about it.
    for (const wait of world.status().waitingOn)
      if (wait.kind !== "guard" || world.waits().includes(`guard ${wait.ticket}`)) attend(world, wait);
  }
}

async function driveCalmly(world: World, host: string): Promise<void> {
  await world.until(() => world.processes.every(({ alive }) => !alive), "A process never exits.");
  const { exit, reason } = await world.drive({ host });
  if (exit !== "parked" && exit !== "no-op") world.fail(`With no fault, a drive exits ${exit}: ${reason}`);
  world.check();
}
