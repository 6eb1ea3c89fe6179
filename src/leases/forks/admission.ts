import picomatch from "picomatch";
import type { Denied } from "../contract.js";
import { denied } from "../rules/commands.js";
import { type AccessRules, refusalOf } from "../rules/policy.js";
import { sameOwner } from "../rules/roster.js";
import { titleReader } from "./title.js";

/** It holds the rules of admission, so a fork that could change it would be judging itself. */
const NEVER_ALLOWED = "**/drover.yaml";
const PATHS_SHOWN = 5;

export interface AdmissionRules {
  /** A store's settings serve. */
  policy: AccessRules;
  /** Globs from the repository's root. One that starts with `!` forbids what it matches, whatever else allows it. */
  allowedPaths: readonly string[];
  /** Undefined where there are no titles, as with plain git. */
  titlePattern?: string;
}

export interface Diff {
  /** A renamed file is here under both its names. */
  paths: readonly string[];
  /** False if there may be more. */
  complete: boolean;
}

export interface AdmissionRequest {
  owner: string;
  title?: string;
  diff: Diff;
  /** How many of the owner's other submissions are open and ahead of this one. */
  openAhead: number;
  /** When the owner's earlier work failed, if the caller knows. */
  failedAt?: number[];
}

type Admission = { outcome: "admitted"; unit?: string } | Denied;

/** Whether a fork's work is worth a verifier's time. It says nothing of whether the work is safe to run. */
export function admit(rules: AdmissionRules, submission: AdmissionRequest, now: number): Admission {
  const { owner, title = "", diff, openAhead, failedAt } = submission;
  const refusal = refusalOf(rules.policy, { owner }, { openPullRequests: openAhead, failedAt }, now);
  if (refusal) return refusal;

  const unit = rules.titlePattern === undefined ? undefined : titleReader(rules.titlePattern)(title);
  if (rules.titlePattern !== undefined && unit === undefined) {
    return denied("title", `The title must start with "${rules.titlePattern}".`);
  }
  return forbiddenIn(diff, rules.allowedPaths) ?? { outcome: "admitted", unit };
}

/** Why a fork may not make this change, if it may not. */
export function forbiddenIn(diff: Diff, allowedPaths: readonly string[]): Denied | undefined {
  if (!diff.complete) return denied("partial-diff", "The diff cannot be seen whole, so its paths cannot be checked.");
  if (diff.paths.length === 0) return denied("empty-diff", "It changes no file.");
  const isAllowed = pathRule(allowedPaths);
  const forbidden = diff.paths.filter((path) => !isAllowed(path));
  if (forbidden.length === 0) return undefined;
  const shown = forbidden.slice(0, PATHS_SHOWN).map((path) => JSON.stringify(path));
  const rest = forbidden.length > PATHS_SHOWN ? ` and ${forbidden.length - PATHS_SHOWN} more` : "";
  return denied("path", `A fork may not change ${shown.join(", ")}${rest}.`);
}

/** Only older pull requests count against a quota, or two that were opened together would each keep the other out. */
export function countAhead(
  open: readonly { number: number; owner: string }[],
  one: { number: number; owner: string },
): number {
  return open.filter(({ number, owner }) => number < one.number && sameOwner(owner, one.owner)).length;
}

function pathRule(globs: readonly string[]): (path: string) => boolean {
  // People write a folder as `docs`, `docs/` or `/docs`, and mean all that is in it.
  const spellings = (glob: string): string[] => {
    const bare = glob.replace(/^!?(\.?\/)?/, "").replace(/\/+$/, "") || "**";
    return picomatch.scan(bare).isGlob && !glob.endsWith("/") ? [bare] : [bare, `${bare}/**`];
  };
  const allows = picomatch(globs.filter((glob) => !glob.startsWith("!")).flatMap(spellings), { dot: true });
  // In any letter case: on macOS and Windows, another case is the same file.
  const bans = [NEVER_ALLOWED, ...globs.filter((glob) => glob.startsWith("!"))].flatMap(spellings);
  const forbids = picomatch(bans, { dot: true, nocase: true });
  // Git can hold these names, but a glob cannot judge them.
  const isOdd = (path: string): boolean => /[\p{Cc}\u2028\u2029\\]|(^|\/)(\.{0,2}|\.git)(\/|$)/iu.test(path);
  return (path) => !isOdd(path) && allows(path) && !forbids(path);
}
