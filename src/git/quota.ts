import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { sizeText } from "../disk.js";
import type { GitResult } from "./errors.js";
import type { GitSettings } from "./settings.js";

/** How much git may write in a folder. Git has no limit of its own on the size of a fetch. */
export interface Quota {
  folder: string;
  bytes: number;
}

/** How often the folder is measured. Git can pass the quota by what it writes in this time. */
export const METER_MS = 50;

/** With these a fetch goes to the disk as it arrives. Otherwise git holds each object in memory first. */
export const METERED: GitSettings = [["fetch.unpackLimit", "1"]];

export function isOver({ folder, bytes }: Quota): boolean {
  return filesIn(folder).reduce((sum, { size }) => sum + size, 0) > bytes;
}

export function overQuota({ bytes }: Quota): GitResult {
  return { exitCode: -1, overQuota: true, stdout: Buffer.alloc(0), stderr: `it holds more than ${sizeText(bytes)}` };
}

/** The files below a folder in which git may be at work, each by its path from there. */
export function filesIn(folder: string, below = ""): { path: string; size: number }[] {
  try {
    return readdirSync(join(folder, below)).flatMap((name) => {
      const path = join(below, name);
      const stats = statSync(join(folder, path), { throwIfNoEntry: false });
      return stats?.isDirectory() ? filesIn(folder, path) : stats ? { path, size: stats.size } : [];
    });
  } catch {
    return [];
  }
}
