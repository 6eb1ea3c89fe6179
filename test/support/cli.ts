import { fileURLToPath } from "node:url";
import { execa, type Options } from "execa";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** A test's commands end before optimised code or a small heap can pay off. Without them, each takes a fifth less CPU. */
const BRIEF = ["--no-opt", "--min-semi-space-size=16", "--initial-old-space-size=128"];

/** Runs the built CLI as a process. It resolves whatever the exit code. */
export function drover(
  args: string[],
  options: Pick<Options, "cwd" | "env" | "input" | "extendEnv" | "forceKillAfterDelay"> = {},
) {
  return execa(process.execPath, [...BRIEF, BIN, ...args], { reject: false, ...options });
}
