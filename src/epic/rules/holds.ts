import type { Ticket } from "../model/state.js";

export function isHotfix(ticket: Ticket): boolean {
  return ticket.record.labels.includes("hotfix");
}

/** A person has set the ticket aside: it is neither dispatched nor merged. */
export function isSetAside(ticket: Ticket): boolean {
  return ticket.held !== null || isHotfix(ticket);
}
