import type { Entry, Event } from "../model/events.js";
import type { Folds } from "../model/state.js";
import { addRun, type Epic, type Moment, newTicket, noUsage, subjectOf, ticketOf } from "../model/state.js";
import { isForkStep } from "../model/steps.js";
import { foldBranch } from "./branch.js";
import { foldChecks } from "./checks.js";
import { foldFallback, foldLimits } from "./fallback.js";
import { endOfferStep, foldForks, offerOn, rewindOffers } from "./forks.js";
import { allow, noteObjections } from "./guards.js";
import { foldLane, rewind } from "./lane.js";
import { intend } from "./offered.js";
import { foldProofs } from "./proofs.js";
import { foldRemarks } from "./remarks.js";
import { foldSteering } from "./steering.js";
import { foldRegister } from "./verdicts.js";

/** Raise this with any change to the fold or to `Epic`, so that folds cached by older code are not used. */
export const FOLD_VERSION = 30;

type Fold = (epic: Epic, event: Event, when: Moment, entry: Entry) => void;

const FOLDS: Folds = {
  ...foldLane,
  ...foldBranch,
  ...foldForks,
  ...foldRegister,
  ...foldLimits,
  ...foldSteering,
  "signed-off"(epic, { repo, base, branch, folder, ticketBranches, task }, when) {
    if (task) epic.task = { merges: [], needsReview: false };
    epic.signoff = {
      repo,
      base,
      branch,
      ...(folder && { folder }),
      ...(ticketBranches && { ticketBranches }),
      ...when,
    };
  },
  "epic-recorded"(epic, { type, ...record }) {
    epic.record = record;
    epic.recordSeq = epic.seq;
  },
  "ticket-recorded"(epic, { ticket: id, record }, { at }) {
    const ticket = epic.tickets.get(id) ?? { ...newTicket(id, record), ofTask: epic.task !== null };
    epic.tickets.set(id, ticket);
    // The last review must have seen the description.
    if (record.description !== ticket.record.description && !ticket.end) {
      rewind(ticket, "pr-review");
      rewindOffers(ticket);
    }
    ticket.record = record;
    ticket.recordedAt = at;
    epic.recordSeq = epic.seq;
  },
  paused(epic, _, when) {
    epic.paused = when;
  },
  resumed(epic) {
    epic.paused = null;
  },
  unblocked(epic, event) {
    if (event.allowed && event.ticket !== null) return allow(ticketOf(epic, event.ticket), event.allowed);
    const subject = subjectOf(epic, event.ticket);
    const asked = subject.halt?.kind === "questions" ? `Asked: ${subject.halt.why}\nAnswer: ` : "";
    if (event.note) subject.notes.push(asked + event.note);
    Object.assign(subject, { halt: null, attempts: 0, crashes: 0 });
    if (event.ticket === null) Object.assign(epic, { finishCorrectives: 0, unpriced: null });
    else ticketOf(epic, event.ticket).rounds = {};
  },
  "run-started"(epic, { type, ...owner }, { at }) {
    if (epic.owner?.run !== owner.run) epic.environment = null;
    epic.owner = { ...owner, at, exit: null };
  },
  "lease-separated"(epic) {
    // Tokens of two units do not compare, so any lease on the new one is later than the owner's.
    if (epic.owner && !epic.hasOwnLease) epic.owner.token = 0;
    epic.hasOwnLease = true;
  },
  "run-ended"(epic, { exit, brief }) {
    if (epic.owner) epic.owner.exit = exit;
    epic.lastCleanRun = epic.owner?.run ?? null;
    epic.brief = brief;
  },
  escalated(epic, { key }) {
    epic.escalated.add(key);
  },
  "environment-failed"(epic, { type, ...failure }, when) {
    epic.environment = { ...failure, ...when };
  },
  "capacity-parked"(epic, { type, ...park }, when) {
    epic.capacity = { ...park, ...when };
    epic.notices.push({ kind: "CAPACITY_PARK", ticket: park.ticket, text: park.why, ...when });
  },
  "capacity-restored"(epic, _, __, { by }) {
    // A person lifts a park with no probe.
    if (by.kind !== "person") epic.probed = epic.capacity && { ticket: epic.capacity.ticket, step: epic.capacity.step };
    epic.capacity = null;
  },
  "step-started"(epic, { ticket, step, dispatch }, when, { by }) {
    const offer = isForkStep(step) ? offerOn(epic, ticket) : undefined;
    (offer ?? subjectOf(epic, ticket)).running = {
      step,
      dispatch,
      run: "run" in by ? by.run : by.name,
      remote: by.kind === "worker",
      ...when,
    };
    if (offer) offer.starts++;
    else if (ticket !== null) ticketOf(epic, ticket).inLane = true;
  },
  "step-ended"(epic, event, when, { by }) {
    const { ticket: id, step, outcome, text } = event;
    if (epic.probed?.ticket === id && epic.probed.step === step && outcome !== "crashed") epic.probed = null;
    noteObjections(epic, event, by);
    foldRemarks(epic, event);
    if (isForkStep(step)) return endOfferStep(epic, event);
    const subject = subjectOf(epic, id);
    // The end of a crashed step is recorded by the next run, which may be days later. A merge mostly waits.
    if (subject.running && outcome !== "crashed" && step !== "merge")
      subject.workedMs += Math.max(0, Date.parse(when.at) - Date.parse(subject.running.at)) || 0;
    if (!subject.begun.includes(step)) subject.begun.push(step);
    subject.running = null;
    if (outcome === "crashed") subject.crashes++;
    if (outcome === "failed") Object.assign(subject, { attempts: subject.attempts + 1, lastFailure: text });
    if (outcome === "failed") subject.failedInARow++;
    if (outcome !== "passed" && outcome !== "findings") return;
    Object.assign(subject, { failedInARow: 0, crashes: 0, lastFailure: "", lowered: false });
    if (id === null) {
      if (step !== "preflight") epic.attempts = 0;
      return;
    }
    const ticket = ticketOf(epic, id);
    if (outcome === "findings") ticket.rounds[step] = (ticket.rounds[step] ?? 0) + 1;
    if (step === "implement") ticket.rework = null;
    if (step === "resolve") ticket.conflicts = [];
    if (step === "sync") ticket.outdated = false;
    if (step === "fix" || step === "spec" || step === "plan") Object.assign(ticket, { rework: null, draft: null });
  },
  spent(epic, { ticket, role, tier, agent, tokens, usd, unpriced }, when) {
    if (unpriced) epic.unpriced = { role, agent, ...when };
    if (epic.task && ticket === null && role === "resolve") epic.task.needsReview = true;
    epic.usageByTier[tier] ??= noUsage();
    const totals = [epic.usage, epic.usageByTier[tier], ...(ticket === null ? [] : [ticketOf(epic, ticket).usage])];
    for (const total of totals) addRun(total, { tokens, usd });
  },
  "tier-lowered"(epic, { ticket, step, makeup }, when) {
    subjectOf(epic, ticket).lowered = true;
    if (!makeup || ticket === null) return;
    ticketOf(epic, ticket).owesMakeup = true;
    epic.notices.push({ kind: "FABLE_MAKEUP", ticket, text: `${step} ran on the capable tier.`, ...when });
  },
  asked(epic, { ticket, questions }, when) {
    // With numbers, an answer can say which question it is for.
    const listed = questions.map((question, at) =>
      questions.length > 1 ? `${at + 1}. ${question.replaceAll("\n", "\n   ")}` : question,
    );
    subjectOf(epic, ticket).halt = { kind: "questions", why: listed.join("\n"), ...when };
  },
  blocked(epic, { ticket, why, guard }, when) {
    subjectOf(epic, ticket).halt = { kind: guard ? "guard" : "blocked", why, ...when };
  },
  verified(epic, { ticket, sha, flake, offering }, _, { by }) {
    if (offering) intend(epic, { ...offering, sha });
    // What is merged must have passed on the driver's own machine.
    if (ticket !== null && by.kind !== "worker") ticketOf(epic, ticket).verified = sha;
    if (flake) epic.flakes.push({ ticket, sha });
  },
  "pull-request-opened"(epic, { ticket, number, url }) {
    subjectOf(epic, ticket).pullRequest = { number, url };
  },
  "feedback-taken"(epic, { ticket, ids }) {
    subjectOf(epic, ticket).feedbackTaken.push(...ids);
  },
};

/** Folds one more entry into `epic`, in place: a copy would make each append cost as much as the epic is large. */
export function fold(epic: Epic, entry: Entry): Epic {
  const when = { at: entry.at, seq: ++epic.seq };
  for (const event of entry.events) {
    for (const folds of [FOLDS, foldChecks, foldFallback, foldProofs])
      (folds[event.type] as Fold | undefined)?.(epic, event, when, entry);
  }
  return epic;
}

/** What the epic would be after `events`. `copy` must copy all that they change. */
export function suppose(epic: Epic, events: Event[], at: string, copy: (epic: Epic) => Epic = structuredClone): Epic {
  if (events.length === 0) return epic;
  return fold(copy(epic), { version: 1, nonce: "", at, by: { kind: "observer", name: "" }, events });
}
