import { sameOwner } from "../../leases/rules/roster.js";
import type { Event, EventOf } from "../model/events.js";
import type { Epic, Offer, Source, Ticket } from "../model/state.js";

/** What is shown of a failure's output: it is a stranger's text, and goes into the journal and a comment. */
const WHY_CHARACTERS = 4000;

export function isSameSource(a: Source, b: Source): boolean {
  return a.sha === b.sha && a.owner === b.owner && a.pullRequest?.number === b.pullRequest?.number;
}

export function isUndecided(offer: Offer): boolean {
  return !offer.refusal && !offer.merged;
}

/** The offer whose turn it is. Other offers for the ticket wait, so that none is verified in vain. */
export function leadingOffer(ticket: Ticket): Offer | undefined {
  return ticket.end ? undefined : ticket.offers.find((one) => isUndecided(one) && one.revision === ticket.revision);
}

export function offersOf(epic: Epic): { ticket: Ticket; offer: Offer }[] {
  return [...epic.tickets.values()].flatMap((ticket) => ticket.offers.map((offer) => ({ ticket, offer })));
}

/** The times of the owner's offers that failed. Losing to another offer is no failure. */
export function failuresOf(epic: Epic, owner: string): number[] {
  return offersOf(epic)
    .filter(({ offer }) => sameOwner(offer.owner, owner) && isFailure(offer))
    .map(({ offer }) => Date.parse(offer.at));
}

function isFailure({ refusal }: Offer): boolean {
  return refusal !== null && ["verify", "review", "checks"].includes(refusal.reason);
}

/** A refusal that is not `final` is about the moment or the owner, so the same commit may be admitted later. */
export function refused(
  ticket: string,
  { owner, sha, pullRequest }: Source,
  { reason, why, final = true }: { reason: string; why: string; final?: boolean },
): EventOf<"fork-refused"> {
  const shown = why.length > WHY_CHARACTERS ? `${why.slice(0, 500)}\n…\n${why.slice(500 - WHY_CHARACTERS)}` : why;
  return { type: "fork-refused", ticket, owner, sha, pullRequest, reason, why: shown, final };
}

/** Ends an offer for a cause outside its own steps. If a guard has asked about it, the question goes with it. */
export function lapsed(ticket: Ticket, offer: Offer, refusal: Parameters<typeof refused>[2]): Event[] {
  const isAskedAbout = ({ objections }: Offer | Ticket): boolean => objections.some(({ action }) => action === "ask");
  const isMoot = ticket.halt?.kind === "guard" && isAskedAbout(offer) && !isAskedAbout(ticket);
  return [
    refused(ticket.id, offer, refusal),
    ...(isMoot ? [{ type: "unblocked", ticket: ticket.id, note: "" } as const] : []),
  ];
}

/** Why the ticket has no more use for any offer, if so. */
export function whyClosed(ticket: Ticket): { reason: string; why: string } | undefined {
  if (ticket.end === "cancelled") return { reason: "cancelled", why: `${ticket.id} was cancelled.` };
  if (!ticket.end) return undefined;
  const winner = ticket.offers.find(({ merged }) => merged);
  const whose = winner ? `The work of ${winner.owner}` : "Other work";
  return { reason: "rival", why: `${whose} on ${ticket.id} was merged first.` };
}

/** Ends the offers that their tickets no longer need. */
export function closedOffers(epic: Epic): Event[] {
  return offersOf(epic).flatMap(({ ticket, offer }) => {
    if (!isUndecided(offer)) return [];
    const revised = { reason: "revised", why: `${ticket.id} was sent back, and is no longer the same work.` };
    const refusal = whyClosed(ticket) ?? (offer.revision === ticket.revision ? undefined : revised);
    return refusal ? lapsed(ticket, offer, refusal) : [];
  });
}
