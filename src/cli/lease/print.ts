import type { Command } from "commander";
import type { Acquired, Lease, Released, Renewed } from "../../leases/contract.js";
import { printJson, printProgress, printResult, wantsJson } from "../output.js";
import type { KeyOptions } from "./key.js";

export type Refusal =
  Exclude<Acquired | Renewed | Released, { outcome: "granted" | "renewed" | "released" }> | { outcome: "none-free" };

export function leaseLine({ unit, agent, expiresAt, token, leaseId, exclusive }: Lease): string {
  if (exclusive === false) return `${unit}  not exclusive: the store is \`none\``;
  return `${unit}  ${agent}  until ${expiresAt}  token ${token}  id ${leaseId}`;
}

export function printLeases(command: Command, result: { leases: Lease[] }): void {
  printResult(command, result, result.leases.map(leaseLine).join("\n") || "No live leases.");
  printUnreadable(result);
}

/** A claims branch names the files that it could count as neither live nor expired. */
export function printUnreadable(result: object & { unreadable?: string[] }): void {
  for (const path of result.unreadable ?? []) printProgress(`${path} has no readable times, and was left as it is.`);
}

/** Without `--json` it goes to standard error, so that `$(… --print key)` is empty when nothing was granted. */
export function printRefusal(command: Command, refusal: Refusal, exitCode = 3): void {
  if (wantsJson(command)) printJson(refusal);
  else printProgress(refusalText(refusal, command.opts()));
  process.exitCode = exitCode;
}

function refusalText(refusal: Refusal, { key, keyFile }: KeyOptions): string {
  switch (refusal.outcome) {
    case "conflict":
      return ["Someone else holds it:", ...refusal.holders.map(leaseLine)].join("\n");
    case "denied":
      return `Denied (${refusal.reason}). ${refusal.detail ?? ""}`.trim();
    case "expired":
      return "The lease has expired. Stop the work, and acquire it again.";
    case "pending": {
      // Standard error is often a log, so the key is shown only to a caller who has it nowhere else.
      const isKept = key !== undefined || keyFile !== undefined || process.env.DROVER_KEY === refusal.key;
      return `The sequencer has yet to answer. Ask again with ${isKept ? "the same key" : `--key ${refusal.key}`}, or use --wait.`;
    }
    case "none-free":
      return "No unit of the list is free.";
  }
}
