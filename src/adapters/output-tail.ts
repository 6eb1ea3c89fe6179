import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { logFolder } from "./local-workers.js";

/** Of more than this at once, only the end is given. */
const MOST_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

/** Reads what the workers of one step print, as their logs grow. It finds nothing if the step runs on another host. */
export class OutputTail {
  private readonly folder: string | undefined;
  /** How many bytes of each log have been given. */
  private readonly given = new Map<string, number>();

  constructor(home: string, epic: string, dispatch: string) {
    // The name comes from the journal, which whoever can push can write.
    this.folder = /^[\w-]+$/.test(dispatch) ? logFolder(home, epic, dispatch) : undefined;
  }

  /** The new lines of each worker, in the order in which they last wrote. A line with no end yet waits for the `last` read. */
  read(last: boolean): { worker: string; text: string }[] {
    const { folder } = this;
    if (!folder || !existsSync(folder)) return [];
    const inner = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return ["", ...inner.map(({ name }) => name)]
      .flatMap((name) => {
        const path = join(folder, name, "output.log");
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats ? [{ worker: name || "agent", path, stats }] : [];
      })
      .sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs)
      .map(({ worker, path, stats }) => ({ worker, text: this.linesIn(path, stats.size, last) }))
      .filter(({ text }) => text !== "");
  }

  private linesIn(path: string, size: number, last: boolean): string {
    const given = this.given.get(path) ?? 0;
    if (size <= given) return "";
    const start = Math.max(given, size - MOST_BYTES);
    const bytes = Buffer.alloc(size - start);
    const file = openSync(path, "r");
    try {
      readSync(file, bytes, 0, bytes.length, start);
    } finally {
      closeSync(file);
    }
    const length = last || start > given ? bytes.length : bytes.lastIndexOf(NEWLINE) + 1;
    this.given.set(path, start + length);
    const gap = start > given ? `[${start - given} bytes left out]\n` : "";
    return gap + stripVTControlCharacters(bytes.toString("utf8", 0, length));
  }
}
