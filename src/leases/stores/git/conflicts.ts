import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { readNote } from "./cache.js";

const MOST_BYTES = 64 * 1024;

/** A conflict pushes nothing, so it is noted here until the next commit from this machine can carry the count. */
export class ConflictNotes {
  private readonly path: string;

  constructor(root: string) {
    this.path = join(root, "conflicts");
  }

  add(units: readonly string[]): void {
    if (units.length === 0 || (statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) > MOST_BYTES) return;
    appendFileSync(this.path, `${units.join("\n")}\n`);
  }

  peek(path = this.path): string[] {
    return (readNote(path) ?? "").split("\n").filter(Boolean);
  }

  take(): string[] {
    if (!existsSync(this.path)) return [];
    const taken = `${this.path}.${randomUUID()}`;
    try {
      renameSync(this.path, taken);
      return this.peek(taken);
    } catch {
      // Another process took them first.
      return [];
    } finally {
      rmSync(taken, { force: true });
    }
  }
}

export function countUnits(counts: Iterable<readonly [unit: string, count: number]>): [string, number][] {
  const totals = new Map<string, number>();
  for (const [unit, count] of counts) totals.set(unit, (totals.get(unit) ?? 0) + count);
  return [...totals].sort(([, a], [, b]) => b - a);
}
