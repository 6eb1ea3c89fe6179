import type { EventOf } from "../model/events.js";
import type { Folds, Offer, Source } from "../model/state.js";
import { type Epic, known, type Moment, type Ticket, ticketOf } from "../model/state.js";
import { isSameSource, isUndecided, leadingOffer } from "../rules/offers.js";

function newOffer({ owner, sha, pullRequest }: Source, revision: number, when: Moment): Offer {
  const untried = {
    stage: null,
    running: null,
    starts: 0,
    strikes: 0,
    verifiedOn: null,
    verifiedUnder: null,
    awaits: null,
  };
  return {
    owner,
    sha,
    pullRequest,
    revision,
    ...untried,
    objections: [],
    checked: [],
    refusal: null,
    review: "",
    concerns: [],
    merged: false,
    ...when,
  };
}

export function offerOn(epic: Epic, ticket: string | null): Offer {
  return known(leadingOffer(ticketOf(epic, known(ticket, "a ticket for a fork's step"))), `an offer for ${ticket}`);
}

export function endOfferStep(epic: Epic, { ticket, outcome }: EventOf<"step-ended">): void {
  const offer = offerOn(epic, ticket);
  offer.running = null;
  if (outcome === "failed" || outcome === "crashed") offer.strikes++;
}

/** The last review must have seen the ticket's description. */
export function rewindOffers({ offers }: Ticket): void {
  for (const offer of offers.filter((one) => isUndecided(one) && one.stage !== "fork-verify"))
    Object.assign(offer, { stage: "fork-review", running: null, awaits: null, checked: [] });
}

export const foldForks = {
  "fork-admitted"(epic, event, when) {
    const ticket = ticketOf(epic, event.ticket);
    const offer: Offer = { ...newOffer(event, ticket.revision, when), stage: "fork-verify" };
    ticket.offers = [...ticket.offers.filter((other) => !isSameSource(other, event)), offer];
  },
  "fork-refused"(epic, { ticket: id, reason, why, final, ...source }, when) {
    const ticket = ticketOf(epic, id);
    const earlier = ticket.offers.find((other) => isSameSource(other, source));
    const offer = earlier ?? newOffer(source, ticket.revision, when);
    if (!earlier) ticket.offers.push(offer);
    Object.assign(offer, { running: null, awaits: null, refusal: { reason, why, final }, ...when });
  },
  "fork-verified"(epic, { ticket, base, flake }) {
    const offer = offerOn(epic, ticket);
    offer.verifiedOn = base;
    if (flake) epic.flakes.push({ ticket, sha: offer.sha });
  },
  "fork-moved"(epic, { ticket, to }, when) {
    Object.assign(offerOn(epic, ticket), { stage: to, awaits: null, ...when });
    epic.lastProgress = when;
  },
  "fork-awaited"(epic, { ticket, why }, when) {
    offerOn(epic, ticket).awaits = { why, ...when };
  },
  "fork-merged"(epic, { ticket }) {
    const offer = offerOn(epic, ticket);
    offer.merged = true;
    Object.assign(ticketOf(epic, ticket), { objections: offer.objections, refusals: [] });
  },
} satisfies Partial<Folds>;
