import { GUARDS } from "../../guards/finding.js";
import { DEFAULT_ACTIONS } from "../../guards/settings.js";
import type { Lease } from "../../leases/contract.js";
import { ownShardFirst } from "../../leases/forks/shard.js";
import type { ForceReleaseRequest } from "../../leases/requests.js";
import { type Roster, sameOwner, volunteerOf } from "../../leases/rules/roster.js";
import { ticketUnit } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import type { Offer } from "../model/state.js";
import { type Epic, newTicket, type Ticket, ticketOf, type Usage, unfinished } from "../model/state.js";
import { isLeftToOthers } from "./drive-flags.js";
import { mostUrgentFirst } from "./graph.js";
import { leadingOffer } from "./offers.js";
import { isFree, takesOffers } from "./select.js";
import { isOurShare } from "./step-owner.js";
import { nextStep } from "./ticket-state.js";

/**
 * The tickets that a volunteer should try, in order: those that their fork already has work for, then those that
 * nobody is known to be on, their own shard first.
 */
export function ticketsFor(epic: Epic, policy: Policy, agent: string, begun: ReadonlyMap<string, string>): string[] {
  const open = unfinished(epic).filter((ticket) => takesOffers(epic, ticket, policy));
  const ready = mostUrgentFirst(epic, open);
  const free = ready.filter((ticket) => !begun.has(ticket.id) && !leadingOffer(ticket));
  const fresh = free.filter(({ inLane }) => !inLane);
  // A remote worker would go on with these, where a volunteer starts again. So they come last.
  const left = free.filter((ticket) => isLeft(epic, ticket, policy) && !ticket.byHand);
  const ids = (tickets: Ticket[]): string[] => tickets.map(({ id }) => id);
  const sharded = [fresh, left].flatMap((tickets) => ownShardFirst(ids(tickets), agent));
  return [...ids(ready).filter((id) => begun.has(id)), ...sharded];
}

/** Whether the ticket was begun, nobody is on it, and the driver will not go on with it. */
function isLeft(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  if (!ticket.inLane || ticket.running || !isLeftToOthers(epic, policy)) return false;
  return !isOurShare({ ...policy, share: "rest" }, nextStep(ticket, policy));
}

/** A volunteer builds a ticket afresh. That would throw a person's work away, and is no way to finish a revert. */
export function needsWorker(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  if (!ticket.byHand && !ticket.corrective?.reverts) return false;
  return isLeft(epic, ticket, policy) && isFree(epic, ticket, policy);
}

/** The volunteers' leases that serve nobody any more, each with the reason for its end. */
export function spentLeases(
  epic: Epic,
  policy: Policy,
  roster: Roster | null,
  leases: Lease[],
  when: "running" | "parked",
): ForceReleaseRequest[] {
  const tickets = new Map([...epic.tickets.values()].map((ticket) => [ticketUnit(epic, ticket.id), ticket]));
  return leases.flatMap(({ unit, leaseId, agent, metadata }) => {
    const [ticket, volunteer] = [tickets.get(unit), volunteerOf(roster, agent)];
    // A person's lease names no run, and a remote worker's is in the journal.
    if (!ticket || !volunteer || !metadata.run || metadata.run === ticket.owner?.run) return [];
    if (!ticket.end && (when === "running" || takesOffers(epic, ticket, policy))) return [];
    const won = ticket.offers.some(({ merged, owner }) => merged && sameOwner(owner, volunteer.owner));
    return [{ unit, leaseId, reason: won ? "MERGED" : "RESUMABLE" }];
  });
}

/** What the driver last decided about a commit. */
export function answerTo(epic: Epic, ticket: string, sha: string): Offer | undefined {
  const offers = ticketOf(epic, ticket).offers.filter((offer) => offer.sha === sha);
  return offers.find(({ refusal }) => !refusal) ?? offers.at(-1);
}

/** A commit that the driver refused, from which the next attempt goes on. */
export interface Refused {
  head: string;
  base: string;
  refusal: NonNullable<Offer["refusal"]>;
}

/** A copy of the epic in which the ticket is the run's own, and only what the run has spent counts against a budget. */
export function privateCopy(epic: Epic, id: string, own: { run: string; usage: Usage }, earlier?: Refused): Epic {
  const { record, notes, plannedFiles, needsCapable, allowed } = structuredClone(ticketOf(epic, id));
  const owner = { run: own.run, host: "", leaseId: "", token: 0, storeId: "" };
  const ticket: Ticket = {
    ...newTicket(id, record),
    notes,
    plannedFiles,
    needsCapable,
    allowed,
    owner,
    step: "implement",
  };
  if (earlier && earlier.refusal.reason !== "revised") {
    const { head, base, refusal } = earlier;
    const rework = refusal.reason === "conflict" ? null : { findings: [refusal.why], output: "" };
    Object.assign(ticket, { head, base, rework, outdated: true, step: "verify" });
  }
  const copy = structuredClone(epic);
  for (const subject of [copy, ...copy.tickets.values()]) subject.running = null;
  copy.tickets.set(id, ticket);
  if (copy.owner) copy.owner.guarding = withoutQuestions(copy.owner.guarding);
  return Object.assign(copy, { usage: own.usage, unpriced: null });
}

type Guarding = NonNullable<Epic["owner"]>["guarding"];

/** Nobody can answer a guard on a volunteer's machine: the driver asks. A secret must not reach the fork meanwhile. */
function withoutQuestions(guarding: Guarding): Guarding {
  const guards = { ...(guarding?.guards ?? DEFAULT_ACTIONS) };
  for (const guard of GUARDS) if (guards[guard] === "ask") guards[guard] = guard === "secrets" ? "refuse" : "note";
  return { protect: [], ...guarding, guards };
}

/** Whether a refusal ends the offer. After any other, the commit is only put off. */
export function endsOffer(refusal: Offer["refusal"] | undefined): boolean {
  return !!refusal && (refusal.final || refusal.reason === "withdrawn");
}
