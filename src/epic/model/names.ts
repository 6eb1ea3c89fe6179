import { shortDigest } from "../../digest.js";
import { defuse } from "../../inert.js";
import { type Epic, known } from "./state.js";

export const JOURNALS = "drover/journal/";

export function journalBranch(epic: string): string {
  return `${JOURNALS}${epic}`;
}

export function epicBranch(epic: Epic): string {
  return epic.signoff?.branch ?? `epic/${epic.id}`;
}

export function baseBranch(epic: Epic): string {
  return known(epic.signoff, "a sign-off").base;
}

export function ticketBranch(epic: Epic, ticket: string): string {
  return `ticket/${epic.id}/${ticket}`;
}

export function driverUnit(epic: Epic): string {
  const { repo, folder } = known(epic.signoff, "a sign-off");
  // A folder's name may hold what a unit's may not.
  return folder ? `driver:${repo}-${shortDigest(folder, 12)}` : `driver:${repo}`;
}

export function ticketUnit(epic: Epic, ticket: string): string {
  return `ticket:${known(epic.signoff, "a sign-off").repo}/${epic.id}/${ticket}`;
}

export function artifactPath(folder: string, epic: Epic, ticket: string, kind: "spec" | "plan"): string {
  return `${folder}/${epic.id}/${ticket}.${kind}.md`;
}

export function short(sha: string): string {
  return sha.slice(0, 10);
}

/** A title as one line of a commit message, in which a forge finds no mention and no issue to close. */
export function commitLine(title: string): string {
  return defuse(title)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[#@]|\bGH-|:\/(?=\/)/gi, "$&\u2060")
    .slice(0, 200);
}
