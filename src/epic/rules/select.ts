import type { Policy } from "../model/policy.js";
import { type Epic, isOver, type Ticket, unfinished } from "../model/state.js";
import type { Step } from "../model/steps.js";
import { mayRunAgents, maySpend } from "./budget.js";
import { isCoherencePending, isDelivered, nextFinishStep, unresolved } from "./epic-state.js";
import { overlap, patternsOf } from "./file-overlap.js";
import { mostUrgentFirst } from "./graph.js";
import { needsAssessment } from "./mode.js";
import { leadingOffer } from "./offers.js";
import { baseFixer, needsProof, needsRecheck } from "./proofs.js";
import { isOneAtATime, queued } from "./queue.js";
import { isOurShare } from "./step-owner.js";
import { dueChecks } from "./team-checks.js";
import { isMaturing, isSetAside, isUnblocked, nextStep } from "./ticket-state.js";

/** One step, of a ticket or (null) of the epic itself. */
export interface Action {
  ticket: string | null;
  step: Step;
}

/** Who is choosing. */
export interface Seat {
  run: string;
  host: string;
  /** Tickets that someone else has leased. */
  leased: ReadonlyMap<string, unknown>;
  /** How many reviews ahead it is running. */
  reviewsAhead?: number;
  /** A ticket that it takes before those that are more urgent, since others are taking them. */
  picked?: string | undefined;
}

interface View {
  epic: Epic;
  policy: Policy;
  /** Tickets that nothing keeps from their next step, most urgent first. */
  ready: Ticket[];
  /** Tickets with a step in flight, on any machine. */
  running: Ticket[];
  /** The next step of each fork's offer whose turn it is. Neither a lease nor the ticket's own lane holds one back. */
  offered: Action[];
  pending: boolean;
  /** No fork's merge and no step of the epic's own is in flight. */
  serialFree: boolean;
  /** How many tickets are in the merge queue, and whether it takes more. */
  queueLength: number;
  queueOpen: boolean;
  slotFree: boolean;
}

/** It bounds the size of an entry, and the leases that are asked for at once. */
const MOST_IN_BATCH = 32;

const PRIORITIES = [
  assessMode,
  mergeTicket,
  mergeOffer,
  reviewCoherence,
  openEpicPullRequest,
  tryOffer,
  resumeLane,
  takeBaseIn,
  startLane,
];

/** The most urgent action that the epic allows, or none if it must wait. */
export function select(epic: Epic, policy: Policy, seat: Seat): Action | undefined {
  return selectBatch(epic, policy, seat)[0];
}

/** The most urgent action, and those that one entry can start with it: any number of tickets may join the merge queue. */
export function selectBatch(epic: Epic, policy: Policy, seat: Seat): Action[] {
  const actions = candidates(epic, policy, seat);
  const [first] = actions;
  if (policy.share !== "delivery" && needsPreflight(epic, seat.host)) {
    // Remote workers wait for the preflight too, since it makes the epic branch. So does work that was done by hand.
    const wanted = first || awaitsCut(epic) || (policy.share === "rest" && deliveries(epic, policy).length > 0);
    return wanted && !epic.running ? [{ ticket: null, step: "preflight" }] : [];
  }
  if (first?.step !== "merge" || isOneAtATime(policy)) return actions.slice(0, 1);
  return actions.filter(({ step }) => step === "merge").slice(0, MOST_IN_BATCH);
}

/**
 * Remote workers that come free together all want the same ticket, and would then all want the next. So one that has lost
 * some races in a row picks by chance among the most urgent few, and among more with each loss.
 */
export function pickAfterLosses(
  epic: Epic,
  policy: Policy,
  seat: Seat,
  losses: number,
  random: () => number,
): string | undefined {
  if (losses === 0 || policy.share !== "delivery") return undefined;
  const few = candidates(epic, policy, { ...seat, picked: undefined }).slice(0, 4 ** losses);
  return few[Math.floor(random() * few.length)]?.ticket ?? undefined;
}

/** Work was handed back before there was an epic branch, without which it cannot be taken in. */
export function awaitsCut(epic: Epic): boolean {
  return !epic.head && isOpen(epic) && !epic.environment && unfinished(epic).some(({ handedBack }) => handedBack);
}

/** A branch that was cut red cannot pass before its fix. */
export function needsPreflight(epic: Epic, host: string): boolean {
  return !epic.greenOn.includes(host) && !epic.redBase && !needsProof(epic);
}

/** What an idle remote worker could start now. */
export function deliveries(epic: Epic, policy: Policy): Action[] {
  return candidates(epic, { ...policy, share: "delivery" }, { run: "", host: "", leased: new Map() });
}

/** Whether a remote worker is running a step or has one to take, or the checks of a fork's offer are still running. */
export function awaitsWorkers(epic: Epic, policy: Policy): boolean {
  if (policy.matureOnly) return false;
  if (unfinished(epic).some(({ running }) => running?.remote)) return true;
  if (
    unfinished(epic)
      .map(leadingOffer)
      .some((offer) => offer?.stage === "checks" && !offer.awaits)
  )
    return true;
  return policy.share === "rest" && deliveries(epic, policy).length > 0;
}

/** Every action that could start now, most urgent first. Starting one may rule others out. */
export function candidates(epic: Epic, policy: Policy, seat: Seat): Action[] {
  if (!isOpen(epic) || epic.capacity || epic.environment) return [];
  if (needsProof(epic))
    return isOurShare(policy, "preflight") && !epic.running ? [{ ticket: null, step: "preflight" }] : [];
  const open = unfinished(epic);
  const running = open.filter((ticket) => ticket.running);
  const ours = running.filter((ticket) => ticket.running?.run === seat.run);
  const isDriver = policy.share !== "delivery";
  const trials = isDriver ? open.flatMap((ticket) => leadingOffer(ticket)?.running?.step ?? []) : [];
  if (isOneAtATime(policy) && (ours.length + trials.length > 0 || (isDriver && epic.running))) return [];
  const merging = running.filter((ticket) => ticket.running?.step === "merge");
  const free = open.filter((ticket) => !ticket.running && !seat.leased.has(ticket.id) && isFree(epic, ticket, policy));
  const ready = mostUrgentFirst(epic, policy.matureOnly ? free.filter((ticket) => isMaturing(ticket, policy)) : free);
  const view: View = {
    epic,
    policy,
    running,
    ready: seat.picked ? ready.toSorted((a, b) => Number(b.id === seat.picked) - Number(a.id === seat.picked)) : ready,
    offered: isDriver && !policy.matureOnly ? open.flatMap((ticket) => offerStep(epic, ticket, policy)) : [],
    pending: isCoherencePending(epic),
    serialFree: !epic.running && !trials.includes("fork-merge"),
    queueLength: merging.length,
    queueOpen: !trials.includes("fork-merge") && isQueueMoving(epic, policy, seat.reviewsAhead),
    slotFree: ours.filter((ticket) => !merging.includes(ticket)).length + trials.length < policy.lanes,
  };
  const affordable = mayRunAgents(epic, policy, seat.reviewsAhead);
  const actions = PRIORITIES.flatMap((rule) => rule(view)).filter(
    ({ step }) => isOurShare(policy, step) && (affordable || !maySpend(step, policy)),
  );
  const wasParked = ({ ticket, step }: Action): boolean => ticket === epic.probed?.ticket && step === epic.probed.step;
  return [...actions.filter(wasParked), ...actions.filter((action) => !wasParked(action))];
}

function isOpen(epic: Epic): boolean {
  return epic.signoff !== null && !isOver(epic) && !epic.paused && !epic.halt;
}

export function isFree(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  if (epic.unproved.length > 0 || (epic.redBase && ticket.id !== baseFixer(epic)?.id)) return false;
  return !ticket.end && !ticket.halt && !ticket.handedBack && !isSetAside(ticket) && isUnblocked(epic, ticket, policy);
}

/** Whether nothing about the ticket itself keeps it out of the merge queue. */
export function mayQueue(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  return isFree(epic, ticket, policy) && nextStep(ticket, policy) === "merge";
}

/** Whether the driver can take the merge queue further with no person's help. */
export function isQueueMoving(epic: Epic, policy: Policy, reviewsAhead = 0): boolean {
  if (!isOpen(epic) || epic.capacity || epic.environment || unresolved(epic).length > 0) return false;
  if (epic.unjudged.length === 0 || epic.running) return true;
  return !isOneAtATime(policy) && mayRunAgents(epic, policy, reviewsAhead);
}

/** Asked of the first in the queue, and again at the moment of its push. */
export function mayLand(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  return isOpen(epic) && mayQueue(epic, ticket, policy) && !isCoherencePending(epic) && !epic.running;
}

/** The tickets that are ready to merge, in the order in which they will land. */
export function landingOrder(epic: Epic, policy: Policy): string[] {
  const waiting = unfinished(epic).filter((ticket) => !ticket.running);
  const ready = (tickets: Ticket[]): Ticket[] => tickets.filter((ticket) => mayQueue(epic, ticket, policy));
  return [...ready(queued(epic)), ...mostUrgentFirst(epic, ready(waiting))].map(({ id }) => id);
}

/** Whether a fork may deliver the ticket now. */
export function takesOffers(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  // A wait for approval is about the ticket's own pull request, and not about the ticket.
  const unhalted = ticket.halt?.kind === "review" ? { ...ticket, halt: null } : ticket;
  return isOpen(epic) && isFree(epic, unhalted, policy) && !isMaturing(ticket, policy) && !ticket.corrective?.reverts;
}

export function mayMergeOffer(epic: Epic, ticket: Ticket, policy: Policy): boolean {
  return takesOffers(epic, ticket, policy) && !isCoherencePending(epic);
}

function offerStep(epic: Epic, ticket: Ticket, policy: Policy): Action[] {
  const offer = leadingOffer(ticket);
  if (!offer?.stage || offer.stage === "checks" || offer.running || !takesOffers(epic, ticket, policy)) return [];
  const needsCheck = offer.stage !== "fork-verify" && dueChecks(offer, policy).length > 0;
  return [{ ticket: ticket.id, step: needsCheck ? "fork-check" : offer.stage }];
}

function assessMode({ epic, policy, ready, serialFree, pending }: View): Action[] {
  return needsAssessment(epic, policy) && ready.length > 0 && serialFree && !pending
    ? [{ ticket: null, step: "assess" }]
    : [];
}

function mergeTicket({ epic, policy, ready, queueOpen }: View): Action[] {
  const mergeable = queueOpen ? ready.filter((ticket) => mayQueue(epic, ticket, policy)) : [];
  return mergeable.map(({ id }) => ({ ticket: id, step: "merge" }));
}

function mergeOffer({ offered, serialFree, queueLength, pending }: View): Action[] {
  return serialFree && queueLength === 0 && !pending ? offered.filter(({ step }) => step === "fork-merge") : [];
}

function tryOffer({ offered, slotFree }: View): Action[] {
  return slotFree ? offered.filter(({ step }) => step !== "fork-merge") : [];
}

function reviewCoherence({ epic, serialFree }: View): Action[] {
  const due = serialFree && epic.unjudged.length > 0 && unresolved(epic).length === 0;
  return due ? [{ ticket: null, step: "coherence" }] : [];
}

function openEpicPullRequest({ epic, policy, serialFree }: View): Action[] {
  const step = needsRecheck(epic, policy) ? "epic-verify" : nextFinishStep(epic);
  return step && serialFree && !policy.matureOnly && isDelivered(epic) ? [{ ticket: null, step }] : [];
}

function resumeLane(view: View): Action[] {
  const { ready, pending, policy } = view;
  return fitting(
    view,
    ready.filter((ticket) => ticket.inLane && !(pending && isMaturing(ticket, policy))),
  );
}

/** Between tickets: when a lane is about to start, so that it starts from the new base. */
function takeBaseIn({ epic, ready, serialFree, slotFree, pending }: View): Action[] {
  const due = epic.baseMove?.trial === "sync-due" && ready.some(({ inLane }) => !inLane);
  return due && serialFree && slotFree && !pending ? [{ ticket: null, step: "base-sync" }] : [];
}

function startLane(view: View): Action[] {
  const { epic, policy, ready, running, pending } = view;
  if (pending || needsAssessment(epic, policy)) return [];
  // More work would only wait, on a base that grows older. A remote worker does not know the driver's numbers.
  if (policy.share !== "delivery" && view.queueLength > Math.max(policy.lanes, policy.verifySlots)) return [];
  if (epic.baseMove?.trial === "sync-due" && isOurShare(policy, "base-sync")) return [];
  const maturing = (ticket: Ticket): boolean => isMaturing(ticket, policy);
  const idle = ready.filter((ticket) => !ticket.inLane && !leadingOffer(ticket));
  const mature = idle.filter(maturing);
  if (epic.mode === "waterfall" && (ready.some(maturing) || running.some(maturing))) return fitting(view, mature);
  return fitting(view, [...idle.filter((ticket) => !maturing(ticket)), ...mature]);
}

/** The next steps of those tickets that have a slot, and whose files no running step holds. */
function fitting({ policy, running, slotFree }: View, tickets: Ticket[]): Action[] {
  if (!slotFree) return [];
  const alone = (ticket: Ticket): boolean => !isMaturing(ticket, policy) && patternsOf(ticket).length === 0;
  const rivals = policy.overlap === "allow" ? [] : running;
  if (rivals.some(alone)) return [];
  const taken = rivals.flatMap(patternsOf);
  return tickets
    .filter((ticket) => rivals.length === 0 || !(alone(ticket) || overlap(patternsOf(ticket), taken)))
    .map((ticket) => ({ ticket: ticket.id, step: nextStep(ticket, policy) }))
    .filter(({ step }) => step !== "merge");
}
