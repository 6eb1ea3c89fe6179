import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { newKey } from "../../leases/requests.js";
import { AISP_ADDRESS } from "../../leases/stores/aisp/address.js";
import { offerKey, readKeyFile } from "./key-file.js";
import { storeOf } from "./store.js";

export interface KeyOptions {
  key?: string;
  keyFile?: string;
}

export function withKeyOptions(command: Command, keyFileHelp: string): Command {
  return command
    .option("--key <key>", "the proof of ownership, of at least 16 characters (default: DROVER_KEY)")
    .option("--key-file <file>", keyFileHelp);
}

export const AGENT_AS_KEY = ["--agent <agent>", "on a branch of .aisp claims: in place of a key"] as const;

/** The key to renew or release with. */
export async function proofOf(options: KeyOptions & { agent?: string }, command: Command): Promise<string> {
  if (options.agent === undefined) return givenKey(options);
  if (!AISP_ADDRESS.test((await storeOf(command)).address)) {
    if (options.key ?? options.keyFile ?? process.env.DROVER_KEY) return givenKey(options);
    throw new DroverError("usage", "On this store an agent's name proves nothing.", "Pass the lease's key with --key.");
  }
  return (await import("../../leases/stores/aisp/keys.js")).agentKey(options.agent);
}

async function givenKey({ key, keyFile }: KeyOptions): Promise<string> {
  const given = keyFile === undefined ? (key ?? process.env.DROVER_KEY) : await keyIn(keyFile, key);
  if (given) return given;
  throw new DroverError("usage", "No key was given.", "Pass the lease's key with --key, --key-file or DROVER_KEY.");
}

/** The key to acquire with. A new one reaches its file before any request is sent, so a crash cannot lose it. */
export async function keyToAcquire({ key, keyFile }: KeyOptions): Promise<{ key: string; isNew: boolean }> {
  const made = newKey();
  if (keyFile !== undefined) offerKey(keyFile, key ?? made);
  const chosen = keyFile === undefined ? (key ?? exportedKey() ?? made) : await keyIn(keyFile, key);
  return { key: chosen, isNew: chosen === made };
}

/** Under `lease run`, DROVER_KEY is the outer lease's. Commands that all acquired with it would share each grant. */
function exportedKey(): string | undefined {
  return process.env.DROVER_FENCE ? undefined : process.env.DROVER_KEY || undefined;
}

async function keyIn(path: string, expected: string | undefined): Promise<string> {
  const key = await readKeyFile(path);
  if (expected === undefined || expected === key) return key;
  throw new DroverError("usage", `${path} holds another key than --key.`, "Give only one of the two.");
}
