import { isNearlyFull } from "../disk.js";
import type { Environment } from "./environment.js";
import { trySandbox } from "./sandbox.js";
import { tryCommand } from "./trial.js";

/** A shell's exit codes for a program that it cannot run, and for one that it cannot find. */
const CANNOT_RUN = [126, 127];
const IS_RUNNABLE = 'found=$(command -v "$0") && case $found in */*) test -f "$found" -a -x "$found";; esac';

interface Crash {
  prefix: readonly string[];
  program: string;
  exitCode: number | null;
  cwd: string;
  env: Environment;
}

/** What on this machine made a worker crash. It is found by trying, since a worker's own words prove nothing. */
export async function findObstacle({ prefix, program, exitCode, cwd, env }: Crash): Promise<string | undefined> {
  if (isNearlyFull(cwd)) return `The disk that holds ${cwd} is full. Free some space.`;
  const sandboxed = prefix.length > 0;
  if (!sandboxed && !CANNOT_RUN.includes(exitCode ?? 0)) return undefined;
  if (!(await tryCommand([...prefix, "/bin/sh", "-c", IS_RUNNABLE, program], { cwd, env }))) return undefined;
  const missing = `"${program}" is not installed or not executable${sandboxed ? " inside the sandbox" : ""}.`;
  const broken = sandboxed ? await trySandbox(prefix, { cwd, env }) : undefined;
  return broken ?? `${missing} Install it, or correct agent.run in drover.yaml.`;
}
