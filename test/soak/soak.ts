import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import type { ProcessIdentity } from "../../src/workers/contract.js";
import { identify, isAlive, processes } from "../../src/workers/process-identity.js";
import { createProject, type Project } from "../support/project.js";
import { seededRandom } from "../support/random.js";
import { git } from "../support/repository.js";
import { canMount, mountSmallDisk, type SmallDisk } from "../support/small-disk.js";
import { type Excused, evidenceOf, faultsIn, faultsOfCommand, SCRIPT } from "./checks.js";
import { damage, type Roll, savedFiles } from "./damage.js";

const SHAPES = [
  { process: "light", lanes: 1 },
  { process: "light", lanes: 2 },
  { process: "full", lanes: 2 },
];
const TICKETS = { T1: { files: ["T1*"] }, T2: { files: ["T2*"] }, T3: { files: ["T3*"], blockedBy: ["T1", "T2"] } };
const AIMS = ["boot", "worker", "anywhere", "anywhere"] as const;
/** One driver in this many meets a full disk in place of a kill. */
const FILL_ODDS = 12;
/** One kill in this many is followed by damage to the state directory. */
const DAMAGE_ODDS = 3;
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
  /** Kills after which the state directory was damaged. */
  damages: number;
  fullDisks: number;
  /** The files that agents wrote. Those that were not merged were on a `saved/` branch, or deleted with their worktree. */
  files: { written: number; merged: number; saved: number; destroyed: number };
  /** From the start of a successor to its first dispatch. */
  recoveriesMs: number[];
  faults: string[];
}

/** What one epic has been through. */
interface Ordeal extends Excused {
  project: Project;
  disk: SmallDisk | undefined;
  damages: string[];
  roll: Roll;
}

/**
 * Drives real epics, and sends the driver `kill -9` at random moments. It also damages the state directory between
 * kills and, if it may mount one, fills a small disk. An epic with a fault is left on disk.
 * The seed picks the aims and the damage. Just where a kill falls also depends on the machine's speed.
 */
export async function soak(kills: number, seed: number, jobs = 1, onEpic: (tally: Tally) => void = () => undefined) {
  const tally: Tally = {
    epics: 0,
    kills: 0,
    wholeTree: 0,
    orphans: 0,
    crashedSteps: 0,
    damages: 0,
    fullDisks: 0,
    files: { written: 0, merged: 0, saved: 0, destroyed: 0 },
    recoveriesMs: [],
    faults: [],
  };
  const mounts = canMount();
  const random = seededRandom(seed);
  const roll: Roll = (below) => Math.floor(random() * below);
  let begun = 0;
  const job = async () => {
    while (tally.kills < kills)
      await oneEpic(SHAPES[begun++ % SHAPES.length], tally, kills, mounts, roll).then(() => onEpic(tally));
  };
  await Promise.all(Array.from({ length: jobs }, job));
  return tally;
}

async function oneEpic(shape: object | undefined, tally: Tally, kills: number, mounts: boolean, roll: Roll) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "drover-soak-")));
  const config = { ...shape, retryCeiling: 1000, budget: { runs: 10_000 } };
  const project = createProject({ root, config, tickets: TICKETS, script: { "*": SCRIPT } });
  // As in a home folder that is a repository of dotfiles.
  git(dirname(project.state), "init", "--template=");
  const disk = mounts ? mountSmallDisk(project.state) : undefined;
  const ordeal: Ordeal = { project, disk, damages: [], roll, saved: [], destroyed: [] };
  const faults: string[] = [];
  try {
    await project.signoff();
    faults.push(...(await torment(ordeal, tally, kills)));
    faults.push(...(await judge(ordeal, tally)));
  } catch (error) {
    faults.push(String(error));
  }
  // Lets any worker go that a successor failed to stop.
  project.agent.release("orphaned");
  if (disk && faults.length > 0) cpSync(project.state, join(root, "state-as-left"), { recursive: true });
  disk?.unmount();
  tally.epics++;
  tally.faults.push(...faults.map((fault) => `${root}: ${fault}`));
  if (faults.length === 0) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  else writeFileSync(join(root, "damages.txt"), ordeal.damages.join("\n"));
}

async function judge({ project, saved, destroyed }: Ordeal, tally: Tally) {
  const events = await project.events();
  const evidence = evidenceOf(project, events, await project.status(), { saved, destroyed });
  tally.crashedSteps += events.filter(({ outcome }) => outcome === "crashed" || outcome === "failed").length;
  for (const file of evidence.written) {
    const fate = (["merged", "saved", "destroyed"] as const).find((fate) => evidence[fate].includes(file));
    tally.files.written++;
    if (fate) tally.files[fate]++;
  }
  return faultsIn(evidence);
}

/** Starts one driver after another, until one that was left alone ends by itself. */
async function torment(ordeal: Ordeal, tally: Tally, kills: number) {
  const { project, disk, roll } = ordeal;
  const faults: string[] = [];
  let orphans: ProcessIdentity[] = [];

  for (let isSuccessor = false; ; isSuccessor = true) {
    const began = performance.now();
    const driver = project.run("drive", "--json");
    const pid = driver.pid ?? 0;
    const over = new AbortController();
    const due = new AbortController();
    const bootMs = tally.recoveriesMs.at(-1) ?? 1000;
    // Chance alone would seldom hit the guard and the boot, which print no event, or a worker, which is brief.
    const aim = AIMS[roll(AIMS.length)];
    let eventsLeft = aim === "boot" ? 0 : 1 + roll(11);
    const pauseMs = roll(Math.ceil({ boot: bootMs, anywhere: bootMs / 4, worker: 200 }[aim]));
    if (eventsLeft === 0) due.abort();

    const fills = disk && aim !== "boot" && roll(FILL_ODDS) === 0;
    const wholeTree = roll(3) === 0;
    const survivors: number[] = [];
    const checkOrphans = () => {
      survivors.push(...orphans.filter(isAlive).map(({ pid }) => pid));
      orphans = [];
    };
    let filled = false;
    let hung = false;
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
      if (tally.kills >= kills) return;
      if (fills) {
        disk.fill();
        filled = true;
        tally.fullDisks++;
        return;
      }
      if (!driver.kill("SIGSTOP")) return;
      const family = descendantsOf(pid);
      for (const member of wholeTree ? family : []) if (isAlive(member)) end(member.pid);
      driver.kill("SIGKILL");
      tally.kills++;
      if (wholeTree) tally.wholeTree++;
      const workers = wholeTree ? [] : family.filter(({ pid }) => startedWorkers(project).includes(pid));
      tally.orphans += workers.length;
      orphans.push(...workers);
    };
    const giveUp = () => {
      hung = true;
      driver.kill("SIGTERM");
    };
    for (const task of [strike(), wait(HANG_MS).then(giveUp)]) {
      task.catch((error) => over.signal.aborted || faults.push(String(error)));
    }

    const { signal, exitCode, stdout, stderr } = await driver;
    over.abort();
    const killed = signal === "SIGKILL";
    if (!killed) checkOrphans();
    const output = `${stdout}\n${stderr}`;
    const stoppedByDisk = filled && !output.includes('"state":"ready-for-human-merge"') ? disk?.folder : undefined;
    faults.push(
      ...faultsOfCommand({ exitCode: killed ? 0 : (exitCode ?? -1), output, hung, survivors, stoppedByDisk }),
    );
    ordeal.saved.push(...savedFiles(project));
    if (hung || !(killed || filled)) return faults;

    if (filled) {
      const status = await project.run("status", "E1");
      faults.push(...faultsOfCommand({ exitCode: status.exitCode ?? -1, output: `${status.stdout}${status.stderr}` }));
      disk?.free();
      ordeal.damages.push("a full disk");
    } else if (roll(DAMAGE_ODDS) === 0) {
      const { done, destroyed } = await damage(project, wholeTree && !orphans.some(isAlive), roll);
      ordeal.destroyed.push(...destroyed);
      if (done) ordeal.damages.push(done);
      if (done) tally.damages++;
    }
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
