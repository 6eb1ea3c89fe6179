import { shortDigest } from "../digest.js";

export const GUARDS = ["secrets", "debris", "protected", "tests", "scope", "proof"] as const;
export type Guard = (typeof GUARDS)[number];

export interface Finding {
  guard: Guard;
  paths: string[];
  /** What the change does, with no full stop: an objection adds the paths. */
  why: string;
  /** The same for as long as the same thing is found at the same paths, whatever the commits are called. */
  fingerprint: string;
  /** A push would do harm that no later commit undoes: it would publish a secret, or bloat the remote for good. */
  unpushable?: true;
  /** Honest work often does the same, so it is a note whatever the guard's action. */
  onlyNote?: true;
}

/** `content` is exactly what was found. Only a digest of it is kept. */
export function finding(guard: Guard, paths: string[], why: string, content: unknown): Finding {
  return { guard, paths, why, fingerprint: shortDigest(JSON.stringify([guard, paths, content]), 24) };
}

const SHOWN = 5;

/** The first few, and a count of the rest. No name is cut, since half a secret could not be masked. */
export function listed(names: readonly string[]): string {
  const shown = names.slice(0, SHOWN).map((name) => (/[\p{Cc}\p{Cf}]/u.test(name) ? JSON.stringify(name) : name));
  return shown.join(", ") + (names.length > SHOWN ? ` and ${names.length - SHOWN} more` : "");
}
