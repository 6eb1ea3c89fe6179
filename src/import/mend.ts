import { DroverError } from "../errors.js";
import type { Standing } from "../trackers/files-status.js";
import { oneLine } from "../words.js";
import { bullets } from "./fields.js";
import { append, assignIds, idKey, type Known } from "./ids.js";
import { checkbox, paragraphs, titled } from "./markdown.js";
import type { Note, Task, TaskList } from "./model.js";

/** So many of the longest ids still fit in a ticket's front matter. */
const MAX_BLOCKERS = 500;

/** A task with an id and edges that sign-off accepts. */
export interface Ticket {
  id: string;
  task: Task;
  text: string;
  standing: Standing;
  blockedBy: string[];
}

/** What is in the epic's folder already. */
interface Before {
  known: Known[];
  /** The ids of the tickets that a person added. */
  added: string[];
  /** The ids of the imported tickets that a person deleted. */
  deleted: Set<string>;
}

/** Makes a list into a graph that can be signed off, and notes what it had to change. No edge leads to a deleted ticket. */
export function mend({ tasks, ordered }: TaskList, { known, added, deleted }: Before, note: Note): Ticket[] {
  const ids = assignIds(tasks, known, added, note);
  const all = tasks.map((task): Ticket => {
    return { id: ids.get(task) ?? task.id, task, text: task.text, standing: task.standing, blockedBy: [] };
  });
  const tickets = all.filter(({ id }) => !deleted.has(id));
  const named = lookup(all);
  if (ordered) chain(tickets);
  else
    for (const ticket of tickets) ticket.blockedBy = blockersOf(ticket, named, note).filter((id) => !deleted.has(id));
  breakCycles(tickets, note);
  listSubtasks(tickets, named, note);
  return all;
}

type Lookup = (id: string) => Ticket[];

function isUnfinished({ standing }: Ticket): boolean {
  return standing === "open" || standing === "held";
}

/** An id that is used twice names each of its unfinished tasks, since to wait too long is the lesser harm. */
function lookup(tickets: Ticket[]): Lookup {
  const byId = new Map<string, Ticket[]>();
  const byAlias = new Map<string, Ticket[]>();
  for (const ticket of tickets) {
    append(byId, idKey(ticket.task.id), ticket);
    for (const alias of ticket.task.aliases ?? []) append(byAlias, idKey(alias), ticket);
  }
  return (id) => {
    const found = byId.get(idKey(id)) ?? byAlias.get(idKey(id)) ?? [];
    return found.some(isUnfinished) ? found.filter(isUnfinished) : found.slice(0, 1);
  };
}

/** A finished ticket holds nothing back, so the chain passes over it to the last unfinished one. */
function chain(tickets: Ticket[]): void {
  let unfinished: Ticket | undefined;
  for (const [index, ticket] of tickets.entries()) {
    const before = (isUnfinished(ticket) && unfinished) || tickets[index - 1];
    if (before) ticket.blockedBy = [before.id];
    if (isUnfinished(ticket)) unfinished = ticket;
  }
}

function blockersOf(ticket: Ticket, named: Lookup, note: Note): string[] {
  const blockers = new Set<string>();
  for (const typed of new Set(ticket.task.waitsFor)) {
    const found = named(typed);
    const others = found.filter((other) => other !== ticket);
    const what = found.length > 0 ? "itself" : `"${oneLine(typed, 80)}", which is not in the list`;
    if (others.length === 0) note(`${ticket.id} waits for ${what}, so that edge is left out.`);
    for (const { id } of others) blockers.add(id);
  }
  if (blockers.size <= MAX_BLOCKERS) return [...blockers];
  const message = `${ticket.id} waits for ${blockers.size} tasks, and the limit is ${MAX_BLOCKERS}.`;
  throw new DroverError("usage", message, "Remove some of its edges from the list.");
}

/** The search starts at the end of the list, so that the edge which goes is mostly one to a later task. */
function breakCycles(tickets: Ticket[], note: Note): void {
  const unfollowed = new Map(tickets.map((ticket) => [ticket.id, { ticket, edges: ticket.blockedBy.values() }]));
  for (const { id: start } of tickets.toReversed()) {
    const path = [start];
    const onPath = new Set(path);
    for (let id = path.at(-1); id !== undefined; id = path.at(-1)) {
      const node = unfollowed.get(id);
      const blocker = node?.edges.next().value;
      if (!node || blocker === undefined) {
        onPath.delete(id);
        path.pop();
      } else if (onPath.has(blocker)) {
        node.ticket.blockedBy = node.ticket.blockedBy.filter((other) => other !== blocker);
        note(`${id} and ${blocker} are in a cycle, so ${id} no longer waits for ${blocker}.`);
      } else {
        onPath.add(blocker);
        path.push(blocker);
      }
    }
  }
}

/** A subtask with a record of its own is a ticket too. Its parent is held, or two agents would do the same work. */
function listSubtasks(tickets: Ticket[], named: Lookup, note: Note): void {
  const children = new Map<Ticket, Ticket[]>();
  for (const ticket of tickets) {
    const [parent] = ticket.task.parent ? named(ticket.task.parent) : [];
    if (parent && parent !== ticket) append(children, parent, ticket);
  }
  for (const [parent, subtasks] of children) {
    const items = subtasks.map(({ id, task }) => checkbox(task.standing === "done", `${id}: ${oneLine(task.title)}`));
    parent.text = paragraphs(parent.text, titled("Subtasks, each a ticket of its own", bullets(items)));
    const rivals = subtasks.filter((subtask) => isUnfinished(subtask) && !parent.blockedBy.includes(subtask.id));
    // A subtask that waits for its parent could never start if that were held.
    const leads = rivals.some(({ blockedBy }) => blockedBy.includes(parent.id));
    if (parent.standing !== "open" || rivals.length === 0 || leads) continue;
    parent.standing = "held";
    note(`${parent.id} is on hold, because its subtasks are tickets too. After them, mark it done or unblock it.`);
  }
}
