import { isEmpty } from "../model/offered.js";
import type { Epic, Folds } from "../model/state.js";
import { type Ticket, ticketOf } from "../model/state.js";
import { rewind } from "./lane.js";
import { settle } from "./offered.js";

export function finishTicket(epic: Epic, ticket: Ticket, mergeSha: string | null): void {
  ticket.unmerged = { end: ticket.end, halt: ticket.halt, attempts: ticket.attempts };
  Object.assign(ticket, { end: "merged", mergeSha, alreadyDone: null, running: null, halt: null, attempts: 0 });
  Object.assign(ticket, { reverted: null, handedBack: false });
  const target = ticket.corrective?.reverts;
  if (target) takeOut(epic, ticketOf(epic, target), mergeSha);
}

/** The ticket's change is no longer on the epic branch, if it was. A person's merge of it may not have passed yet. */
export function takeOut(epic: Epic, ticket: Ticket, by: string | null): void {
  const merge = epic.unproved.find((commit) => commit.ticket === ticket.id)?.sha ?? ticket.mergeSha;
  if (!merge) return;
  epic.unproved = epic.unproved.map((commit) => (commit.ticket === ticket.id ? { ...commit, ticket: null } : commit));
  Object.assign(ticket, { end: "cancelled", mergeSha: null, reverted: { merge, by } });
}

/** A rewrite has removed `sha`. A ticket is merged again if only its revert is gone. */
function undoReverts(epic: Epic, sha: string): void {
  for (const ticket of epic.tickets.values()) {
    const { reverted } = ticket;
    if (reverted?.merge === sha) reverted.by = null;
    if (reverted?.by === sha) Object.assign(ticket, { end: "merged", mergeSha: reverted.merge, reverted: null });
  }
}

function moveHead(epic: Epic, sha: string): void {
  epic.head = sha;
  epic.heads.push(sha);
}

export const foldBranch = {
  "branch-set"(epic, { sha }) {
    epic.rewritten ||= epic.head !== null;
    moveHead(epic, sha);
  },
  "branch-restored"(epic, { takenIn }) {
    if (takenIn) settle(epic, takenIn.sha, takenIn.rewritten);
  },
  green(epic, { host }) {
    epic.greenOn.push(host);
  },
  "artifact-landed"(epic, { ticket, path, sha }) {
    // Replaced, since the look-ahead to a lane's next step folds into a shallow copy.
    epic.artifacts = [...epic.artifacts, { ticket, path, sha }];
    moveHead(epic, sha);
  },
  merged(epic, { ticket, sha, found, changed = null, unproved }, when) {
    moveHead(epic, sha);
    if (epic.task && found) epic.task.needsReview = true;
    (epic.task && !found ? epic.task.merges : epic.unjudged).push({ sha, ticket });
    epic.lastProgress = when;
    if (ticket === null) return;
    const merged = Object.assign(ticketOf(epic, ticket), { changed, running: null });
    if (!unproved) finishTicket(epic, merged, sha);
  },
  "ticket-done"(epic, { ticket }) {
    finishTicket(epic, ticketOf(epic, ticket), null);
  },
  "merge-lost"(epic, { sha }) {
    epic.unjudged = epic.unjudged.filter((merge) => merge.sha !== sha);
    undoReverts(epic, sha);
    const ticket = [...epic.tickets.values()].find(({ mergeSha }) => mergeSha === sha);
    if (!ticket) return;
    rewind(Object.assign(ticket, ticket.unmerged, { mergeSha: null }), "verify");
    for (const offer of ticket.offers) if (offer.merged) Object.assign(offer, { merged: false, stage: "fork-verify" });
  },
  "base-synced"(epic, { sha, base }, when) {
    moveHead(epic, sha);
    epic.finish = { sha, base, passed: "base-sync", verifiedUnder: null, empty: sha === base, ...when };
  },
  "base-conflicted"(epic) {
    epic.finish = null;
  },
  "gate-passed"(epic, { step, sha, empty }, when) {
    if (epic.finish?.sha !== sha) return;
    Object.assign(epic.finish, { passed: step, ...(empty && { empty }), ...when });
    epic.lastProgress = when;
    if (step === "epic-pr" && epic.offered?.of === sha && !isEmpty(epic.offered)) settle(epic, epic.offered.sha);
    if (step === "epic-review") for (const ticket of epic.tickets.values()) ticket.owesMakeup = false;
  },
  "epic-merged"(epic) {
    epic.merged = true;
  },
} satisfies Partial<Folds>;
