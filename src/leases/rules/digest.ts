import { createHash } from "node:crypto";

/** SHA-256, in hex. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** JSON with the keys of each object sorted, so that equal values hash and sign alike. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    inner !== null && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}
