import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { logFolder } from "../../adapters/local-workers.js";
import type { Output } from "./contract.js";

const TAIL_BYTES = 200_000;
const FOLDERS = {
  setup: "setup",
  agent: "",
  "pre-commit": "pre-commit",
  "commit-msg": "commit-msg",
  verify: "verify",
  check: "check",
  teardown: "teardown",
};

/** The end of what each of a step's workers printed. None if it ran on another host. */
export async function outputsOf(home: string, epic: string, dispatch: string): Promise<Output[]> {
  // The name comes from the journal, which whoever can push can write.
  if (!/^[\w-]+$/.test(dispatch)) return [];
  const outputs = [];
  for (const [name, folder] of Object.entries(FOLDERS)) {
    const path = join(logFolder(home, epic, dispatch), folder, "output.log");
    if (!existsSync(path)) continue;
    const start = Math.max(0, (await stat(path)).size - TAIL_BYTES);
    const tail = await text(createReadStream(path, { start, end: start + TAIL_BYTES }));
    outputs.push({ name, text: stripVTControlCharacters(tail), cut: start > 0 });
  }
  return outputs;
}
