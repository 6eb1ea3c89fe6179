import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import type { ProcessIdentity } from "../../src/workers/contract.js";
import { identify, isAlive, processes } from "../../src/workers/process-identity.js";
import { createProject, type Project } from "../support/project.js";
import { faultsIn, SCRIPT } from "./checks.js";

const SHAPES = [
  { process: "light", lanes: 1 },
  { process: "light", lanes: 2 },
  { process: "full", lanes: 2 },
];
const TICKETS = { T1: { files: ["T1*"] }, T2: { files: ["T2*"] }, T3: { files: ["T3*"], blockedBy: ["T1", "T2"] } };
const AIMS = ["boot", "worker", "anywhere", "anywhere"] as const;
const HANG_MS = 200_000;

export interface Tally {
  epics: number;
  kills: number;
  /** Kills that took the driver's git processes and workers too, as the loss of a container does. */
  wholeTree: number;
  /** Workers that outlived their driver, and that a successor had to stop. */
  orphans: number;
  /** Steps that a kill cut short. */
  crashedSteps: number;
  /** From the start of a successor to its first dispatch. */
  recoveriesMs: number[];
  faults: string[];
}

/** Drives real epics, and sends the driver `kill -9` at random moments. An epic with a fault is left on disk. */
export async function soak(kills: number, jobs = 1, onEpic: (tally: Tally) => void = () => undefined) {
  const tally: Tally = { epics: 0, kills: 0, wholeTree: 0, orphans: 0, crashedSteps: 0, recoveriesMs: [], faults: [] };
  let begun = 0;
  const job = async () => {
    while (tally.kills < kills) await oneEpic(SHAPES[begun++ % SHAPES.length], tally, kills).then(() => onEpic(tally));
  };
  await Promise.all(Array.from({ length: jobs }, job));
  return tally;
}

async function oneEpic(shape: object | undefined, tally: Tally, kills: number) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "drover-soak-")));
  const config = { ...shape, retryCeiling: 1000, budget: { runs: 10_000 } };
  const project = createProject({ root, config, tickets: TICKETS, script: { "*": SCRIPT } });
  await project.signoff();
  const faults = await torment(project, tally, kills);
  const events = await project.events();
  faults.push(...faultsIn(project, events, await project.status()));
  tally.epics++;
  tally.crashedSteps += events.filter(({ outcome }) => outcome === "crashed" || outcome === "failed").length;
  tally.faults.push(...faults.map((fault) => `${root}: ${fault}`));
  // Lets any worker go that a successor failed to stop.
  project.agent.release("orphaned");
  if (faults.length === 0) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
}

/** Starts one driver after another, until one ends by itself. */
async function torment(project: Project, tally: Tally, kills: number) {
  const faults: string[] = [];
  let orphans: ProcessIdentity[] = [];
  const checkOrphans = () => {
    faults.push(...orphans.filter(isAlive).map(({ pid }) => `The worker ${pid} survived its successor's boot.`));
    orphans = [];
  };

  for (let isSuccessor = false; ; isSuccessor = true) {
    const began = performance.now();
    const driver = project.run("drive", "--json");
    const pid = driver.pid ?? 0;
    const over = new AbortController();
    const due = new AbortController();
    const bootMs = tally.recoveriesMs.at(-1) ?? 1000;
    // Chance alone would seldom hit the guard and the boot, which print no event, or a worker, which is brief.
    const aim = AIMS[randomInt(AIMS.length)];
    let eventsLeft = aim === "boot" ? 0 : randomInt(1, 12);
    const pauseMs = randomInt(Math.ceil({ boot: bootMs, anywhere: bootMs / 4, worker: 200 }[aim]));
    if (eventsLeft === 0) due.abort();

    let dispatched = false;
    createInterface(driver.stdout).on("line", (line) => {
      if (--eventsLeft === 0) due.abort();
      if (dispatched || !line.startsWith('{"type":"step-started"')) return;
      dispatched = true;
      if (isSuccessor) tally.recoveriesMs.push(performance.now() - began);
      checkOrphans();
    });
    const wait = (ms: number) => setTimeout(ms, undefined, { signal: over.signal });
    const strike = async () => {
      if (!due.signal.aborted) await once(due.signal, "abort");
      const calls = project.agent.calls().length;
      while (aim === "worker" && project.agent.calls().length === calls) await wait(10);
      await wait(pauseMs);
      if (tally.kills >= kills || !driver.kill("SIGSTOP")) return;
      const family = descendantsOf(pid);
      const wholeTree = randomInt(3) === 0;
      for (const member of wholeTree ? family : []) if (isAlive(member)) end(member.pid);
      driver.kill("SIGKILL");
      tally.kills++;
      if (wholeTree) tally.wholeTree++;
      const workers = wholeTree ? [] : family.filter(({ pid }) => startedWorkers(project).includes(pid));
      tally.orphans += workers.length;
      orphans.push(...workers);
    };
    const giveUp = () => {
      faults.push("A driver hung.");
      driver.kill("SIGTERM");
    };
    for (const task of [strike(), wait(HANG_MS).then(giveUp)]) {
      task.catch((error) => over.signal.aborted || faults.push(String(error)));
    }

    const { signal, exitCode, stdout, stderr } = await driver;
    over.abort();
    if (signal === "SIGKILL") continue;
    checkOrphans();
    if (exitCode !== 0) faults.push(`A driver exited with ${exitCode}: ${String(stdout).slice(-1000)} ${stderr}`);
    return faults;
  }
}

function startedWorkers({ agent }: Project) {
  return readFileSync(join(agent.folder, "calls"), "utf8")
    .split("\n")
    .map((line) => Number.parseInt(line, 10));
}

function descendantsOf(pid: number, all = processes.list()): ProcessIdentity[] {
  const children = all.filter(({ parent }) => parent === pid);
  return children.flatMap((child) => [identify(child.pid) ?? [], descendantsOf(child.pid, all)].flat());
}

function end(pid: number) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just exited.
  }
}
