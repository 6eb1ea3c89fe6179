import { readdirSync, readFileSync } from "node:fs";
import type { LiveProcess, ProcessTable } from "./process-table.js";

/** Places in /proc/PID/stat, counted from the field after the command's name. */
const FIELD = { state: 0, parent: 1, session: 3, threads: 17, started: 19, memory: 20, environmentEnd: 48 } as const;
const LISTINGS = 4;
const EXEC_WAIT_MS = 100;

export const linuxProcesses: ProcessTable = {
  bootId: () => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim(),
  find,
  list,
};

function find(pid: number): LiveProcess | undefined {
  const stat = statOf(pid);
  if (!stat) return undefined;
  return {
    pid,
    parent: Number(stat[FIELD.parent]),
    leader: Number(stat[FIELD.session]),
    started: Number(stat[FIELD.started]),
    hasVariable: (name) => `\0${environmentOf(pid)}`.includes(`\0${name}=`),
  };
}

/** A daemon forks and exits between a listing and the reading of it, so list again until nothing is new. */
function list(): LiveProcess[] {
  const seen = new Map<number, LiveProcess | undefined>();
  for (let listing = 0; listing < LISTINGS; listing++) {
    const fresh = readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid > 0 && !seen.has(pid));
    if (fresh.length === 0) break;
    for (const pid of fresh) seen.set(pid, find(pid));
  }
  return [...seen.values()].filter((entry) => entry !== undefined);
}

function statOf(pid: number): string[] | undefined {
  const text = read(pid, "stat");
  if (!text) return undefined;
  const stat = text.slice(text.lastIndexOf(")") + 2).split(" ");
  const exited = /[ZX]/.test(stat[FIELD.state] ?? "") && Number(stat[FIELD.threads]) <= 1;
  return exited ? undefined : stat;
}

/** In the middle of an `exec` a process shows no environment, and a stray would be missed. */
function environmentOf(pid: number): string | undefined {
  const deadline = performance.now() + EXEC_WAIT_MS;
  let environment = read(pid, "environ");
  while (environment === "" && performance.now() < deadline) {
    const stat = statOf(pid);
    environment = read(pid, "environ");
    if (stat?.[FIELD.environmentEnd] !== "0" || stat[FIELD.memory] === "0") break;
  }
  return environment;
}

/** Undefined if the process is gone, or is another user's. Any other failure must not pass for its death. */
function read(pid: number, file: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
