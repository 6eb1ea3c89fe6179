import { stripVTControlCharacters } from "node:util";
import type { ShellOutcome, Supervision } from "./contract.js";
import { supervise } from "./supervise.js";

const OUTPUT_CHARACTERS = 16_000;

/** Runs `setup`, `verify` or `teardown`. A build may be silent for long, so only the time limit applies. */
export async function runShell(command: string, supervision: Supervision): Promise<ShellOutcome> {
  const ending = await supervise(
    { command: ["/bin/sh", "-c", command], piped: true },
    { ...supervision, stallAfterMs: Number.POSITIVE_INFINITY },
  );
  if (ending.kind === "environment" || ending.kind === "stopped") return ending;
  if (!("cause" in ending)) return { kind: "passed" };
  const printed = stripVTControlCharacters(ending.tail.slice(-OUTPUT_CHARACTERS)).trimEnd();
  return { kind: "failed", output: `${printed}${printed && "\n"}The command ${ending.cause}.` };
}
