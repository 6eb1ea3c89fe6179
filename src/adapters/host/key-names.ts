import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../files.js";
import type { ProcessIdentity } from "../../workers/contract.js";
import { isAlive } from "../../workers/process-identity.js";

/*
 * A run's lease keys and its process, as the names of empty files. A crash that empties files leaves their names, and
 * without a key, nothing but time ends a lease.
 */

export function writeKeyNames(folder: string, { pid, startTime, bootId }: ProcessIdentity, keys: string[]): void {
  const wanted = keys.map((key) => Buffer.from([key, pid, startTime, bootId].join("\n")).toString("base64url"));
  const present = namesIn(folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const name of wanted) if (!present.includes(name)) writeFileSync(join(folder, name), "");
  for (const name of present) if (!wanted.includes(name)) rmSync(join(folder, name), { force: true });
}

/** None while the process lives. */
export function keysOfDead(folder: string): string[] {
  return namesIn(folder).flatMap((name) => {
    const [key, pid, startTime, bootId] = Buffer.from(name, "base64url").toString().split("\n");
    return key && startTime && bootId && !isAlive({ pid: Number(pid), startTime, bootId }) ? key : [];
  });
}
