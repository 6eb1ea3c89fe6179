import { fileURLToPath } from "node:url";
import { execa, type Options } from "execa";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Runs the built CLI as a process. It resolves whatever the exit code. */
export function drover(
  args: string[],
  options: Pick<Options, "cwd" | "env" | "input" | "extendEnv" | "forceKillAfterDelay"> = {},
) {
  return execa(process.execPath, [BIN, ...args], { reject: false, ...options });
}
