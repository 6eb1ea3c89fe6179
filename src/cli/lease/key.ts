import { linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Command } from "commander";
import { DroverError, messageOf } from "../../errors.js";
import { newKey } from "../../leases/requests.js";
import { AISP_ADDRESS } from "../../leases/stores/aisp/address.js";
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

function givenKey({ key, keyFile }: KeyOptions): string {
  const given = keyFile === undefined ? (key ?? process.env.DROVER_KEY) : readKeyFile(keyFile, key);
  if (given) return given;
  throw new DroverError("usage", "No key was given.", "Pass the lease's key with --key, --key-file or DROVER_KEY.");
}

/** The key to acquire with. A new one reaches its file before any request is sent, so a crash cannot lose it. */
export function keyToAcquire({ key, keyFile }: KeyOptions): { key: string; isNew: boolean } {
  if (keyFile === undefined) {
    const given = key ?? (process.env.DROVER_KEY || undefined);
    return { key: given ?? newKey(), isNew: given === undefined };
  }
  const made = key ?? newKey();
  const isNew = createSecretFile(keyFile, `${made}\n`);
  return { key: isNew ? made : readKeyFile(keyFile, key), isNew: isNew && key === undefined };
}

/** False if the file exists. It appears whole or not at all, even to a process that races to make it. */
export function createSecretFile(path: string, text: string): boolean {
  const draft = `${path}.${newKey().slice(0, 12)}`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flag: "wx", flush: true });
    linkSync(draft, path);
    return true;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw new DroverError("usage", `Cannot write ${path}: ${messageOf(cause)}`, "Name a folder that you can write to.");
  } finally {
    rmSync(draft, { force: true });
  }
}

export function removeKeyFile({ keyFile }: KeyOptions): void {
  if (keyFile !== undefined) rmSync(keyFile, { force: true });
}

function readKeyFile(path: string, expected: string | undefined): string {
  let key: string;
  try {
    key = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).trim();
  } catch (cause) {
    throw new DroverError("usage", `Cannot read ${path}: ${messageOf(cause)}`, "Name the file that acquire wrote.");
  }
  if (expected === undefined || expected === key) return key;
  throw new DroverError("usage", `${path} holds another key than --key.`, "Give only one of the two.");
}
