import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, replaceFile, textOf } from "../../files.js";
import { checkId } from "../../trackers/graph.js";

/** The name of a memo, as a pattern for a route. */
export const MEMO_NAME = "[a-z]+-[0-9a-f]{24}";

function folderOf(home: string, epic: string): string {
  checkId(epic, "EPIC");
  return join(home, "memos", epic);
}

/** What the page keeps on this machine for its person: drafts, and what they have seen. */
export function readMemos(home: string, epic: string): Record<string, string> {
  const folder = folderOf(home, epic);
  const names = namesIn(folder).filter((name) => RegExp(`^${MEMO_NAME}$`).test(name));
  return Object.fromEntries(names.map((name) => [name, textOf(join(folder, name))]));
}

/** An empty text removes it. */
export function writeMemo(home: string, epic: string, name: string, text: string): void {
  const folder = folderOf(home, epic);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (text) replaceFile(join(folder, name), text);
  else rmSync(join(folder, name), { force: true });
}
