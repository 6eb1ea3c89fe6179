import { DEFAULT_BRANCHES } from "../../config/branch-patterns.js";
import { shortDigest } from "../../digest.js";
import { type Epic, known } from "./state.js";

export const JOURNALS = "drover/journal/";

/** With a work remote, the team's branches are listed under this. No branch's own name has a colon. */
export const ON_TEAM_REMOTE = "team:";

export function journalBranch(epic: string): string {
  return `${JOURNALS}${epic}`;
}

/** Sign-off fixes it. Before that, it is what the pattern gives. */
export function epicBranch(epic: Epic, pattern = DEFAULT_BRANCHES.epic): string {
  return epic.signoff?.branch ?? pattern.replace("{epic}", () => epic.id);
}

export function baseBranch(epic: Epic): string {
  return known(epic.signoff, "a sign-off").base;
}

export function ticketBranch(epic: Epic, ticket: string): string {
  return aroundTicket(epic).join(ticket);
}

/** How the name of every ticket's branch begins. Other branches may begin so too. */
export function ticketPrefix(epic: Epic): string {
  return aroundTicket(epic)[0] ?? "";
}

/** The tips of the tickets' branches, by ticket. `tips` is by the rest of each name, after `ticketPrefix`. */
export function tipsByTicket(epic: Epic, tips: ReadonlyMap<string, string>): Map<string, string> {
  const [, suffix = ""] = aroundTicket(epic);
  const named = [...tips].filter(([rest]) => rest.endsWith(suffix));
  const all = named.map(([rest, sha]) => [rest.slice(0, rest.length - suffix.length), sha] as const);
  return new Map(all.filter(([id]) => epic.tickets.has(id)));
}

function aroundTicket(epic: Epic): string[] {
  const pattern = epic.signoff?.ticketBranches ?? DEFAULT_BRANCHES.ticket;
  return pattern.split("{ticket}").map((part) => part.replace("{epic}", () => epic.id));
}

export function driverUnit(epic: Epic): string {
  return epic.hasOwnLease ? `${repositoryUnit(epic)}/${epic.id}` : repositoryUnit(epic);
}

/** The first place is the repository's own unit, so a driver that holds that counts toward `maxEpics` too. */
export function placeUnit(epic: Epic, place: number): string {
  return place === 1 ? repositoryUnit(epic) : `${repositoryUnit(epic)}:${place}`;
}

function repositoryUnit(epic: Epic): string {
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
