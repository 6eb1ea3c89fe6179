import { GUARDS } from "../../guards/finding.js";
import { DEFAULT_ACTIONS } from "../../guards/settings.js";
import { ownShardFirst } from "../../leases/forks/shard.js";
import type { Policy } from "../model/policy.js";
import type { Offer } from "../model/state.js";
import { type Epic, newTicket, type Ticket, ticketOf, type Usage, unfinished } from "../model/state.js";
import { mostUrgentFirst } from "./graph.js";
import { leadingOffer } from "./offers.js";
import { takesOffers } from "./select.js";

/**
 * The tickets that a volunteer should try, in order: those that their fork already has work for, then those that
 * nobody is known to be on, their own shard first.
 */
export function ticketsFor(epic: Epic, policy: Policy, agent: string, begun: ReadonlyMap<string, string>): string[] {
  const open = unfinished(epic).filter((ticket) => takesOffers(epic, ticket, policy));
  const ready = mostUrgentFirst(epic, open);
  const free = ready.filter((ticket) => !begun.has(ticket.id) && !ticket.inLane && !leadingOffer(ticket));
  const ids = (tickets: Ticket[]): string[] => tickets.map(({ id }) => id);
  return [...ids(ready).filter((id) => begun.has(id)), ...ownShardFirst(ids(free), agent)];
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
