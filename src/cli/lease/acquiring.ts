import { type Command, Option } from "commander";
import { type Backoff, backoffMs } from "../../backoff.js";
import { systemClock } from "../../clock.js";
import type { Acquired, AcquireRequest } from "../../leases/contract.js";
import { acquireCommand, newKey } from "../../leases/requests.js";
import { durationMs, pair } from "../options.js";
import { printResult } from "../output.js";
import { type KeyOptions, keyToAcquire, withKeyOptions } from "./key.js";
import { leaseLine } from "./print.js";

export interface AcquireOptions extends KeyOptions {
  agent: string;
  ttl?: number;
  meta?: Record<string, string>;
  wait?: number;
  print?: "key" | "unit";
}

const PASSING_DENIALS = ["agent-cap", "lease-quota"];

export function withAcquireOptions(command: Command): Command {
  return withKeyOptions(command, "read the key here, or write a new one here before the request is sent")
    .requiredOption("--agent <agent>", "who will do the work")
    .option("--ttl <duration>", "how long the lease lasts unless renewed (default: 2h)", durationMs)
    .option("--meta <name=value>", "a note to keep with the lease; may be repeated", pair)
    .option("--wait <duration>", "keep trying for this long while it is taken", durationMs);
}

export function printOption(): Option {
  return new Option("--print <what>", "print only this").choices(["key", "unit"]);
}

/** Checks the request before a key file is written for it. */
export async function requestOf(
  unit: string,
  options: AcquireOptions,
): Promise<{ request: AcquireRequest; isNewKey: boolean }> {
  const request = { unit, agent: options.agent, ttlMs: options.ttl, metadata: options.meta };
  acquireCommand({ ...request, key: options.key ?? newKey() });
  const { key, isNew } = await keyToAcquire(options);
  return { request: { ...request, key }, isNewKey: isNew };
}

const BACKOFF: Backoff = { firstMs: 200, factor: 1.5, longestMs: 5000 };

/** Tries again, less and less often, for as long as waiting could help and `waitMs` allows. */
export async function patiently<T extends { outcome: string; reason?: string }>(
  attempt: () => Promise<T>,
  waitMs = 0,
): Promise<T> {
  const deadline = systemClock.monotonic() + waitMs;
  for (let tries = 1; ; tries++) {
    const got = await attempt();
    const leftMs = deadline - systemClock.monotonic();
    const isFinal =
      got.outcome === "granted" || (got.outcome === "denied" && !PASSING_DENIALS.includes(got.reason ?? ""));
    if (isFinal || leftMs <= 0) return got;
    await systemClock.sleep(Math.min(leftMs, backoffMs(BACKOFF, tries, Math.random)));
  }
}

export function printGrant(command: Command, got: Extract<Acquired, { outcome: "granted" }>): void {
  const { print, keyFile } = command.opts<AcquireOptions>();
  const whole = `Granted: ${leaseLine(got.lease)}\n${keyFile ? `Its key is in ${keyFile}` : `Key: ${got.key}`}`;
  printResult(command, got, print === "key" ? got.key : print === "unit" ? got.lease.unit : whole);
}
