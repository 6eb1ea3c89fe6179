import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Command } from "commander";
import { DroverError, messageOf } from "../../errors.js";
import type { HeldLease } from "../../leases/hold.js";
import type { Leases } from "../../leases/leases.js";
import { newKey, renewCommand } from "../../leases/requests.js";
import { ttlRefusal } from "../../leases/rules/acquire.js";
import { durationMs, wholeNumber } from "../options.js";
import { printJson, printProgress, wantsJson } from "../output.js";
import type { AcquireOptions } from "./acquiring.js";
import { removeKeyFile } from "./key-file.js";
import { printRefusal, type Refusal } from "./print.js";

export interface RunOptions extends AcquireOptions {
  conflictExitCode?: number;
  keepOnSuccess?: number;
}

const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
const GRACE_MS = 2000;
const LOST = 3;
const NOT_STARTED = 127;

export function withRunOptions(command: Command): Command {
  return command
    .option("--conflict-exit-code <code>", "exit with this, not 3, if someone else has it", wholeNumber(0, 255))
    .option("--keep-on-success <duration>", "if the command succeeds, hold the unit this much longer", durationMs);
}

export function printNotRun(command: Command, refusal: Refusal): void {
  const isTaken = refusal.outcome === "conflict" || refusal.outcome === "none-free";
  printRefusal(command, refusal, isTaken ? command.opts<RunOptions>().conflictExitCode : undefined);
}

/** Before the work, so that its result is not left unguarded by a time that the store would never grant. */
export async function checkKeep(leases: Leases, unit: string, { keepOnSuccess }: RunOptions): Promise<void> {
  if (keepOnSuccess === undefined) return;
  const refusal = ttlRefusal(await leases.settings(), renewCommand({ unit, key: newKey(), ttlMs: keepOnSuccess }));
  if (!refusal) return;
  const hint = "Choose a time within that, or change it with `drover lease config`.";
  throw new DroverError("usage", `--keep-on-success would be denied. ${refusal.detail}`, hint);
}

/** Runs the words as a program under the lease, gives the lease up, and sets the exit code. */
export async function runHolding(command: Command, leases: Leases, held: HeldLease, words: string[]): Promise<void> {
  const json = wantsJson(command);
  const exitCode = await runProgram(words, held, json);
  const lostBecause = held.signal.aborted
    ? messageOf(held.signal.reason)
    : await settle(command, leases, held, exitCode);
  if (lostBecause) printProgress(`drover: ${lostBecause}`);
  if (json) printJson({ outcome: lostBecause ? "lost" : "ran", lease: held.lease, key: held.key, exitCode });
  process.exitCode = lostBecause ? LOST : exitCode;
}

function runProgram([program = "", ...args]: string[], held: HeldLease, json: boolean): Promise<number> {
  if (held.signal.aborted) return Promise.resolve(NOT_STARTED);
  const { unit, token } = held.lease;
  // In a group of its own, so that what it starts is stopped with it.
  const child = spawn(program, args, {
    env: { ...process.env, DROVER_UNIT: unit, DROVER_KEY: held.key, DROVER_FENCE: String(token) },
    stdio: ["inherit", json ? process.stderr : "inherit", "inherit"],
    detached: true,
  });
  const signal = (name: NodeJS.Signals): void => {
    try {
      if (child.pid) process.kill(-child.pid, name);
    } catch {
      // Nothing of the group is left.
    }
  };
  let killTimer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    signal("SIGTERM");
    killTimer = setTimeout(signal, GRACE_MS, "SIGKILL");
  };
  held.signal.addEventListener("abort", stop);
  for (const name of PASSED_ON) process.on(name, signal);

  return new Promise<number>((resolve) => {
    child.on("exit", (code, name) => resolve(code ?? 128 + constants.signals[name ?? "SIGKILL"]));
    child.on("error", (error) => {
      printProgress(`drover: Cannot run ${program}: ${error.message}`);
      resolve(NOT_STARTED);
    });
  }).finally(() => {
    clearTimeout(killTimer);
    if (held.signal.aborted) signal("SIGKILL");
    held.signal.removeEventListener("abort", stop);
    for (const name of PASSED_ON) process.off(name, signal);
  });
}

/** Releases or keeps the lease. Resolves to why that could not be done, if the lease turns out to be lost. */
async function settle(
  command: Command,
  leases: Leases,
  held: HeldLease,
  exitCode: number,
): Promise<string | undefined> {
  const options = command.opts<RunOptions>();
  const { unit } = held.lease;
  if (exitCode === 0 && options.keepOnSuccess !== undefined) {
    await held.stop();
    const kept = await leases.renew({ unit, key: held.key, ttlMs: options.keepOnSuccess });
    // With the same key, the next `next` would be given this unit again, and do its work twice.
    if (command.name() === "next") removeKeyFile(options.keyFile);
    if (kept.outcome === "renewed") return undefined;
    return `The command succeeded, but ${unit} could not be kept: ${"detail" in kept ? kept.detail : "it expired"}`;
  }
  try {
    const released = await held.release(exitCode === 0 ? "done" : `failed with exit code ${exitCode}`);
    if (released.outcome === "denied") return `The lease on ${unit} was lost before the command ended.`;
    removeKeyFile(options.keyFile);
  } catch (error) {
    printProgress(`drover: ${unit} was not released, and will expire by itself. ${messageOf(error)}`);
  }
  return undefined;
}
