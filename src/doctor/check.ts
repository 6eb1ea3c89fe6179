import { DroverError, messageOf } from "../errors.js";

/** In the order in which they run. */
export const SUBJECTS = [
  "git",
  "config",
  "remote",
  "unpushed",
  "push",
  "signing",
  "tracker",
  "forge",
  "protection",
  "leases",
  "identity",
  "evidence",
  "contents",
  "sandbox",
  "setup",
  "verify",
  "hooks",
  "models",
  "notify",
] as const;

/** All but those that make what later checks work on. */
export const SKIPPABLE = SUBJECTS.filter((name) => !["git", "config", "remote", "setup"].includes(name));

export type Subject = (typeof SUBJECTS)[number];

/** `failed` would stop a drive, and `warning` would not. `unchecked` says what Drover could not find out. */
export type Finding =
  { state: "passed" | "unchecked"; detail: string } | { state: "failed" | "warning"; detail: string; fix: string };

export type Check = { name: Subject } & Finding;

export function passed(detail: string): Finding {
  return { state: "passed", detail };
}

export function unchecked(detail: string): Finding {
  return { state: "unchecked", detail };
}

export function warning(detail: string, fix: string): Finding {
  return { state: "warning", detail, fix };
}

export function failed(detail: string, fix: string): Finding {
  return { state: "failed", detail, fix };
}

export function failureOf(error: unknown): Finding {
  return failed(messageOf(error), error instanceof DroverError ? error.hint : "Put that right, and run this again.");
}
