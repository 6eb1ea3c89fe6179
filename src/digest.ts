import { createHash } from "node:crypto";

/** A short name for a text: the first hex digits of its SHA-256. */
export function shortDigest(text: string, digits: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, digits);
}
