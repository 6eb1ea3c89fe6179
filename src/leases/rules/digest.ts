import { hash } from "node:crypto";

/** SHA-256, in hex. */
export function digest(text: string): string {
  return hash("sha256", text);
}

/** JSON with the keys of each object sorted, so that equal values hash and sign alike. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    inner !== null && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}
