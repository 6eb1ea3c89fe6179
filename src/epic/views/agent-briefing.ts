import { editsOf, type Role } from "../../agents/roles.js";
import type { Guard } from "../../guards/finding.js";
import type { Objection } from "../../guards/objections.js";
import type { Briefing } from "../../prompts/briefing.js";
import { FOCUS, type Focus } from "../../prompts/focus.js";
import type { Policy } from "../model/policy.js";
import { type Epic, type Offer, subjectOf, type Ticket, ticketOf } from "../model/state.js";
import type { Step } from "../model/steps.js";
import { canonOf } from "../rules/canon.js";
import { filesOf } from "../rules/file-overlap.js";
import { revertNotes } from "../rules/reverts.js";
import { blockersOf, stateOf, stepsFor } from "../rules/ticket-state.js";
import { flagsOf } from "./read-this-first.js";

/** The steps whose work each reviewer judges. */
const AUTHORS: Partial<Record<Role, Step[]>> = {
  "spec-review": ["spec"],
  "plan-review": ["plan"],
  review: ["implement", "fix", "test", "docs"],
  check: ["implement", "fix", "test", "docs"],
};

/** What the journal tells a worker in this role about the ticket or (null) the epic. */
export function briefingOf(epic: Epic, policy: Policy, role: Role, id: string | null): Omit<Briefing, "verify"> {
  const { notes, lastFailure } = subjectOf(epic, id);
  const common = {
    role,
    epic: { id: epic.id, title: epic.record.title, intent: epic.record.intent },
    canon: canonOf(epic).map(({ id, text, baseline }) => ({ id, text, baseline })),
    notes: [...revertNotes(epic), ...notes],
    lastFailure,
  };
  if (role === "probe") return common;
  if (id === null) {
    const flags = role === "epic-review" ? { concerns: flagsOf(epic).flat() } : {};
    return { ...common, ...flags, tickets: overview(epic, policy) };
  }
  const ticket = ticketOf(epic, id);
  const { rework, conflicts, ignored } = ticket;
  const commands = policy.checks.flatMap(({ name, run }) => (run && editsOf(role) === "files" ? { name, run } : []));
  return {
    ...common,
    ...(role === "spec" && { tickets: overview(epic, policy)?.filter((other) => other.id !== id) }),
    ...accountsFor(role, ticket),
    ...(commands.length > 0 && { commands }),
    ignored: [...ignored],
    ...(role === "review" && { guardQuestions: guardQuestions(ticket.objections, ticket.refusals) }),
    ticket: ticketBrief(epic, id),
    focus: focusOf(ticket, policy),
    findings: rework?.findings ?? [],
    conflicts,
    lastFailure: [...new Set([rework?.output, lastFailure])].filter(Boolean).join("\n\n"),
  };
}

function focusOf(ticket: Ticket, policy: Policy): Focus | undefined {
  const step = ticket.running?.step ?? "";
  return stepsFor(ticket, policy).includes("final-review") && step in FOCUS ? (step as Focus) : undefined;
}

/** What a reviewer is told of the work's authors, and of the reviews before. */
function accountsFor(role: Role, { reports, concerns, answered }: Ticket): Partial<Briefing> {
  const authors = AUTHORS[role];
  if (!authors) return {};
  return {
    reports: authors.flatMap((step) => (reports[step] ? `${step}: ${reports[step]}` : [])),
    concerns: concerns.map(({ step, text }) => `${step}: ${text}`),
    earlier: answered.filter(({ by }) => authors.includes(by)).map(({ findings, answer }) => ({ findings, answer })),
  };
}

const QUESTIONS: Record<Guard, string> = {
  secrets: "Is it really no secret?",
  debris: "Does the ticket need it?",
  protected: "Does the ticket call for this change, and does everything that was checked before still get checked?",
  tests:
    "Does the ticket ask for behaviour that makes the old tests wrong, or were they changed only to make them pass?",
  scope: "Does the ticket need each of these changes?",
  proof: "Would these tests fail if the ticket's behaviour were broken?",
};

/** What a reviewer is asked about each thing that a guard found. */
export function guardQuestions(objections: Objection[], refusals: string[] = []): string[] {
  return [
    ...objections.map(({ guard, why, lifted }) =>
      lifted === "allowed"
        ? `${why} A person has allowed this, so it is no finding by itself.`
        : `${why} ${QUESTIONS[guard]}`,
    ),
    ...refusals.map((why) => `An earlier attempt was refused: ${why} Is the work whole without that?`),
  ];
}

/** For the review of a fork's offer: nothing of the ticket's own lane, and what that fork was refused for before. */
export function forkAccounts({ offers }: Ticket, { owner }: Offer): Partial<Briefing> {
  const earlier = offers.flatMap((other) =>
    other.owner === owner && other.refusal?.reason === "review" ? { findings: [other.refusal.why], answer: "" } : [],
  );
  return { reports: [], concerns: [], ignored: [], earlier };
}

export function ticketBrief(epic: Epic, id: string): Briefing["ticket"] {
  const { title, description } = ticketOf(epic, id).record;
  return { id, title, description };
}

function overview(epic: Epic, policy: Policy): Briefing["tickets"] {
  return [...epic.tickets.values()].map((ticket) => ({
    id: ticket.id,
    title: ticket.record.title,
    description: ticket.record.description,
    state: stateOf(ticket, policy),
    blockedBy: blockersOf(ticket),
    files: filesOf(ticket),
  }));
}
