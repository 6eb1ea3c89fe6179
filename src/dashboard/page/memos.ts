// What a person has typed or seen, by name. The server keeps it, since a browser forgets all when the port changes.

import { exported, saveMemo, seed } from "./source.js";

const RETRY_MS = 3000;
const UNSAVED = `drover unsaved ${seed.report.epic} `;

const memos = new Map(Object.entries(seed.memos ?? {}));
const unsaved = new Set<string>();
let failing = false;

export function memo(name: string): string {
  return memos.get(name) ?? "";
}

export function memoNames(): string[] {
  return [...memos.keys()].filter(memo);
}

/** An empty text removes it. Until the server has it, the browser does. */
export function writeMemo(name: string, text: string): void {
  if (exported || (memo(name) === text && !unsaved.has(name))) return;
  memos.set(name, text);
  if (!unsaved.has(name)) void save(name);
  localStorage.setItem(UNSAVED + name, text);
}

async function save(name: string): Promise<void> {
  unsaved.add(name);
  for (let saved: string | undefined; saved !== memo(name); ) {
    const text = memo(name);
    try {
      await saveMemo(name, text);
      [saved, failing] = [text, false];
    } catch {
      failing = true;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  unsaved.delete(name);
  localStorage.removeItem(UNSAVED + name);
}

for (const [key, text] of exported ? [] : Object.entries(localStorage)) {
  if (key.startsWith(UNSAVED)) writeMemo(key.slice(UNSAVED.length), text);
}
addEventListener("beforeunload", (event) => failing && unsaved.size > 0 && event.preventDefault());
