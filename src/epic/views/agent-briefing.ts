import type { Role } from "../../agents/roles.js";
import type { Briefing } from "../../prompts/briefing.js";
import type { Policy } from "../model/policy.js";
import { type Epic, subjectOf, ticketOf } from "../model/state.js";
import { canonOf } from "../rules/coherence.js";
import { filesOf } from "../rules/file-overlap.js";
import { blockersOf, stateOf } from "../rules/ticket-state.js";

/** What the journal tells a worker in this role about the ticket or (null) the epic. */
export function briefingOf(epic: Epic, policy: Policy, role: Role, id: string | null): Omit<Briefing, "verify"> {
  const { notes, lastFailure } = subjectOf(epic, id);
  const common = {
    role,
    epic: { id: epic.id, title: epic.record.title, intent: epic.record.intent },
    canon: canonOf(epic).map(({ id, text, baseline }) => ({ id, text, baseline })),
    notes: [...notes],
    lastFailure,
  };
  if (id === null) return role === "probe" ? common : { ...common, tickets: overview(epic, policy) };
  const { rework, conflicts } = ticketOf(epic, id);
  return {
    ...common,
    ticket: ticketBrief(epic, id),
    findings: rework?.findings ?? [],
    conflicts,
    lastFailure: [...new Set([rework?.output, lastFailure])].filter(Boolean).join("\n\n"),
  };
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
