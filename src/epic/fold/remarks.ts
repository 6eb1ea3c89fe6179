import type { EventOf } from "../model/events.js";
import { type Concern, type Epic, subjectOf, type Ticket, ticketOf } from "../model/state.js";
import { isForkStep, type Step } from "../model/steps.js";
import { offerOn } from "./forks.js";

/** The steps whose agent accounts for work of its own. */
const WRITERS: readonly Step[] = ["spec", "plan", "implement", "fix", "test", "docs"];

/** Keeps what a step's agent said for later reviewers and for the person who merges. Call it before the step's end is folded. */
export function foldRemarks(epic: Epic, event: EventOf<"step-ended">): void {
  const { ticket: id, step, outcome, text, concerns = [] } = event;
  if (isForkStep(step)) {
    const offer = offerOn(epic, id);
    raise(offer.concerns, step, concerns);
    if (step === "fork-review" && outcome === "passed") offer.review = text;
    return;
  }
  const about = step === "coherence" ? (epic.unjudged[0]?.ticket ?? null) : id;
  raise(subjectOf(epic, about).concerns, step, concerns);
  if (id !== null) foldAccount(ticketOf(epic, id), event);
  else if (step === "epic-review" && outcome === "passed") epic.review = text;
}

function raise(raised: Concern[], step: Step, texts: string[]): void {
  for (const text of texts) if (!raised.some((other) => other.text === text)) raised.push({ step, text });
}

function foldAccount(ticket: Ticket, { step, outcome, text, ignored, alreadyDone }: EventOf<"step-ended">): void {
  if (ignored) ticket.ignored = ignored;
  if (outcome === "findings") ticket.alreadyDone = null;
  if (outcome !== "passed" || !WRITERS.includes(step)) return;
  ticket.reports[step] = text;
  if (step === "implement") ticket.alreadyDone = alreadyDone ? "claimed" : null;
  const findings = step === "test" || step === "docs" ? [] : (ticket.rework?.findings ?? []);
  if (findings.length > 0) ticket.answered.push({ by: step, findings, answer: text });
}
