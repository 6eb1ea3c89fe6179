import { createReadStream } from "node:fs";
import { readAtMost } from "../read-at-most.js";

export function inputName(path: string): string {
  return path === "-" ? "standard input" : path;
}

/** A file, or standard input for `-`. It stops reading at the limit, and throws. */
export function readInput(path: string, maxMiB: number): Promise<Buffer> {
  return readAtMost(path === "-" ? process.stdin : createReadStream(path), maxMiB * 1024);
}
