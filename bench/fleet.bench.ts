// One driver and many remote workers on one epic, each with its own checkout and state, over a slow remote.
// BENCH_WORKERS changes the fleet, and BENCH_ROWS picks rows. There are always four tickets for each worker.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { BIN, drover, git, type Project, signedOff, timeMs } from "./driver/project.js";

const WORKERS = Number(process.env.BENCH_WORKERS ?? 24);
const TICKETS = 4 * WORKERS;
/** A light ticket is implemented and reviewed, and its merge is reviewed. So is the whole epic. */
const STEPS = 3 * TICKETS + 1;
const AGENT = fileURLToPath(new URL("fleet/agent.sh", import.meta.url));

/** With steps that take next to no time, the workers wait only for Drover, which shows the most that one epic can do. */
const STEP_SECONDS = { target: 20, ceiling: 1 };

/** Stands in for ssh: it notes the request, waits 100 ms, and runs git's server side on this machine. */
function slowRemote(root: string, log: string): NodeJS.ProcessEnv {
  const script = `#!/bin/sh\nfor last; do :; done\necho "$BENCH_MACHINE $last" >>'${log}'\nsleep 0.1\neval "exec $last"\n`;
  writeFileSync(join(root, "slow"), script, { mode: 0o755 });
  return { GIT_SSH: join(root, "slow"), GIT_SSH_VARIANT: "ssh", GIT_SSH_COMMAND: undefined };
}

function start(project: Project, machine: string, args: string[]): ChildProcess {
  const cwd = join(project.folder, machine);
  cpSync(project.work, cwd, { recursive: true });
  git(cwd, ["remote", "set-url", "origin", `ssh://slow${project.remote}`]);
  const env = { ...project.env, DROVER_STATE_DIR: `${cwd}-state`, BENCH_MACHINE: machine };
  const output = openSync(`${cwd}.log`, "a");
  return spawn(process.execPath, [BIN, ...args], { cwd, env, stdio: ["ignore", output, output] });
}

function idleMs(): number {
  return cpus().reduce((sum, { times }) => sum + times.idle, 0);
}

function rounded(value: number): number {
  return Number(value.toFixed(2));
}

async function measure(stepSeconds: number): Promise<Record<string, number>> {
  const root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const [runs, requests] = [join(root, "runs"), join(root, "requests")];
  const count = (log: string, pattern: RegExp): number =>
    readFileSync(log, "utf8")
      .split("\n")
      .filter((line) => pattern.test(line)).length;
  const project = signedOff(root, TICKETS, {
    process: "light",
    overlap: "allow",
    coherence: "ahead",
    agent: { kind: "command", run: ["/bin/sh", AGENT, runs, `${stepSeconds}`] },
  });
  Object.assign(project.env, slowRemote(root, requests));
  // A forge does its housekeeping on other machines.
  git(project.remote, ["config", "receive.autogc", "false"]);
  const names = Array.from({ length: WORKERS }, (_, n) => `worker-${n}`);
  const driver = start(project, "driver", ["drive", "--no-deliver", "--lanes", `${WORKERS}`]);
  const workers = names.map((name) => start(project, name, ["work"]));
  const ended = workers.map((worker) => once(worker, "exit"));
  try {
    const idleBefore = idleMs();
    const ms = await timeMs(() => once(driver, "exit"));
    const busy = 1 - (idleMs() - idleBefore) / (ms * cpus().length);
    const { state } = JSON.parse(drover(project, ["status", "E1", "--json"]));
    if (state !== "ready-for-human-merge") throw new Error(`The epic ended as ${state}.`);
    const built = names.map((name) => count(runs, new RegExp(`^${name} implement`)));
    const idealSeconds = (STEPS * stepSeconds) / WORKERS;
    return {
      "seconds for an agent run": stepSeconds,
      "tickets a minute": rounded((TICKETS * 60_000) / ms),
      seconds: rounded(ms / 1000),
      "ideal seconds": rounded(idealSeconds),
      "share of the ideal (target 0.7, with 20 s)": rounded((idealSeconds * 1000) / ms),
      "smallest share of the tickets (target 0.5)": rounded((Math.min(...built) * WORKERS) / TICKETS),
      "wasted agent runs": count(runs, /./) - STEPS,
      "journal entries a ticket": rounded(
        Number(git(project.remote, ["rev-list", "--count", "drover/journal/E1"])) / TICKETS,
      ),
      "pushes a ticket": rounded(count(requests, /receive-pack/) / TICKETS),
      "fetches and listings a ticket": rounded(count(requests, /upload-pack/) / TICKETS),
      "share of the cores in use": rounded(busy),
    };
  } finally {
    for (const child of [driver, ...workers]) child.kill();
    await Promise.all(ended);
    rmSync(root, { recursive: true, force: true });
  }
}

export async function run(): Promise<void> {
  const wanted = process.env.BENCH_ROWS?.split(",");
  console.log(`${WORKERS} workers, ${TICKETS} light tickets, ${STEPS} agent runs.`);
  for (const [name, stepSeconds] of Object.entries(STEP_SECONDS)) {
    if (wanted && !wanted.includes(name)) continue;
    console.log(name);
    console.table(await measure(stepSeconds));
  }
}
