import { type Epic, type Ticket, unfinished } from "../model/state.js";
import { blockersOf } from "./ticket-state.js";

/**
 * The longest chain of dependents behind each unfinished ticket. Tickets on a cycle are left out, as are those that
 * only a cycle keeps from being counted.
 */
function chainLengths(tickets: Ticket[]): Map<string, number> {
  const nodes = new Map(tickets.map((ticket) => [ticket.id, { ticket, dependents: 0, length: 0 }]));
  for (const blocker of tickets.flatMap(blockersOf).map((id) => nodes.get(id))) if (blocker) blocker.dependents++;
  const settled = [...nodes.values()].filter((node) => node.dependents === 0);
  for (const node of settled) {
    for (const blocker of blockersOf(node.ticket).map((id) => nodes.get(id))) {
      if (!blocker) continue;
      blocker.length = Math.max(blocker.length, node.length + 1);
      if (--blocker.dependents === 0) settled.push(blocker);
    }
  }
  return new Map(settled.map((node) => [node.ticket.id, node.length]));
}

/** How many unfinished tickets the longest chain of blockers has. */
export function longestChain(epic: Epic): number {
  return [...chainLengths(unfinished(epic)).values()].reduce((longest, length) => Math.max(longest, length + 1), 0);
}

/**
 * For each unfinished ticket, the unfinished ones at the root of its wait: those that it waits for, directly or not, and
 * that wait for none themselves. On a cycle or behind one there is no root, so it has its own blockers.
 */
export function rootsOfWaits(epic: Epic): Map<string, string[]> {
  const awaited = (ticket: Ticket): string[] => blockersOf(ticket).filter((id) => !epic.tickets.get(id)?.end);
  const nodes = new Map(unfinished(epic).map((ticket) => [ticket.id, { ticket, left: 0, dependents: [] as string[] }]));
  for (const [id, node] of nodes)
    for (const blocker of awaited(node.ticket)) if (nodes.get(blocker)?.dependents.push(id)) node.left++;
  const roots = new Map([...nodes].map(([id, { ticket }]) => [id, awaited(ticket)]));
  const settled = [...nodes.values()].filter(({ left }) => left === 0);
  for (const { ticket, dependents } of settled) {
    const behind = awaited(ticket).flatMap((id) => (roots.get(id)?.length ? (roots.get(id) ?? []) : id));
    roots.set(ticket.id, [...new Set(behind)]);
    for (const node of dependents.map((id) => nodes.get(id))) if (node && --node.left === 0) settled.push(node);
  }
  return roots;
}

const byId = new Intl.Collator("en", { numeric: true }).compare;

/** By priority, then the longest chain of dependents, then id. */
export function mostUrgentFirst(epic: Epic, tickets: Ticket[]): Ticket[] {
  if (tickets.length < 2) return tickets;
  const chains = chainLengths(unfinished(epic));
  const priority = (ticket: Ticket): number => ticket.record.priority ?? Number.MAX_SAFE_INTEGER;
  const chain = (ticket: Ticket): number => chains.get(ticket.id) ?? 0;
  return tickets.toSorted((a, b) => priority(a) - priority(b) || chain(b) - chain(a) || byId(a.id, b.id));
}

/** The unfinished tickets that the graph itself blocks, each with the cause: a cycle, or a blocker that is unknown. */
export function graphFaults(epic: Epic): Map<string, string> {
  const tickets = unfinished(epic);
  const faults = new Map<string, string>();
  for (const ticket of tickets) {
    const unknown = blockersOf(ticket).find((id) => !epic.tickets.has(id) && !epic.record.outsideBlockers.includes(id));
    if (unknown) faults.set(ticket.id, `Its blocker ${unknown} is not in the epic.`);
  }
  // One cycle can hide another, so the search goes on among the tickets that are on none yet.
  for (let left = tickets; ; ) {
    const found = someCycles(left);
    if (found.size === 0) return faults;
    for (const [id, why] of found) faults.set(id, why);
    left = left.filter(({ id }) => !found.has(id));
  }
}

/** What to say of each ticket on some of the cycles among these: at least one, if there is any. */
function someCycles(tickets: Ticket[]): Map<string, string> {
  const faults = new Map<string, string>();
  const ids = new Set(tickets.map(({ id }) => id));
  // Each ticket that was not counted has a dependent that was not either, so following dependents ends in a cycle.
  const counted = chainLengths(tickets);
  const dependent = new Map<string, string>();
  for (const ticket of tickets.filter(({ id }) => !counted.has(id))) {
    for (const id of blockersOf(ticket)) if (ids.has(id)) dependent.set(id, ticket.id);
  }
  const seen = new Set<string>();
  for (const start of dependent.keys()) {
    const path: string[] = [];
    let id: string | undefined = start;
    for (; id !== undefined && !seen.has(id); id = dependent.get(id)) seen.add(id) && path.push(id);
    const cycle = id !== undefined && path.includes(id) ? path.slice(path.indexOf(id)) : [];
    const why = `It is on a cycle of blockers: ${[...cycle, id].join(" → ")}.`;
    for (const member of cycle) faults.set(member, why);
  }
  return faults;
}
