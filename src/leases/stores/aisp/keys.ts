import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../../../files.js";
import { digest } from "../../rules/digest.js";
import { readNote } from "../git/cache.js";
import { MAX_TTL_SECONDS } from "./format.js";

const PREFIX = "the-claim-of-agent:";

/** On a claims branch an agent's name is all the proof there is. This is the key that stands for it. */
export function agentKey(agent: string): string {
  return PREFIX + agent;
}

/** The format stores no key, so this machine notes whose each one is. That lets a held lease renew itself. */
export class KeyNotes {
  private readonly folder: string;

  constructor(root: string) {
    this.folder = join(root, "keys");
  }

  agentOf(key: string): string | undefined {
    return key.startsWith(PREFIX) ? key.slice(PREFIX.length) : readNote(join(this.folder, digest(key)));
  }

  keep(key: string, agent: string): void {
    replaceFile(join(this.folder, digest(key)), agent);
    for (const name of readdirSync(this.folder)) {
      const usedAt = statSync(join(this.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - usedAt > 2 * MAX_TTL_SECONDS * 1000) rmSync(join(this.folder, name), { force: true });
    }
  }

  drop(key: string): void {
    rmSync(join(this.folder, digest(key)), { force: true });
  }
}
