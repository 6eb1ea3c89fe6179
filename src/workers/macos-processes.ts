import { execFileSync, spawnSync } from "node:child_process";
import type { LiveProcess, ProcessTable } from "./process-table.js";

const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\w+ +\w+ +\d+ +[\d:]+ +\d+)(.*)$/gm;

export const macosProcesses: ProcessTable = {
  bootId: () => execFileSync("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"], { encoding: "utf8" }).trim(),
  find: (pid) => ps(["-p", String(pid)])[0],
  list: () => ps(["-A", "-E"]),
};

/** `ps` exits 1 when no process matches, so only a failure to run it is an error. */
function ps(selection: string[]): LiveProcess[] {
  const { stdout, error } = spawnSync("/bin/ps", [...selection, "-ww", "-o", "pid,ppid,pgid,state,lstart,command"], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error) throw error;
  return parsePs(stdout);
}

export function parsePs(listing: string): LiveProcess[] {
  return [...listing.matchAll(ROW)]
    .filter(([, , , , state]) => !state?.startsWith("Z"))
    .map(([, pid, parent, group, , started, commandAndEnvironment = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      leader: Number(group),
      started: Date.parse(`${started} UTC`),
      hasVariable: (name) => commandAndEnvironment.includes(` ${name}=`),
    }));
}
