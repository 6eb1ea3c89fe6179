import { ticketBranch } from "../../epic/model/names.js";
import { type Epic, headOf, known, settledMerges, type Ticket, ticketOf } from "../../epic/model/state.js";
import { allChangedPaths, beforeMerge } from "../../epic/rules/reverts.js";
import type { Ports } from "../ports.js";
import { tryUndo } from "../run/merge-trees.js";
import type { Setting } from "../run/run.js";

/** How a commit of the base stands to an epic's merged tickets, going by the files alone. */
interface Lack {
  /** Those with a file that is not as the epic left it. */
  differing: string[];
  /** Of those, the ones of whose change it has nothing. */
  lacked: string[];
  /** A commit with the files `of` the epic's head, less the changes that are lacked. */
  rest?: { of: string; sha: string };
}

interface Change {
  ticket: string;
  from: string;
  to: string;
  paths: string[];
}

/** For a clone that never saw the epic branch, which is gone. The last ticket's branch has the tree of its last merge. */
export async function lastTicketHead({ remote, history }: Ports, epic: Epic): Promise<string | undefined> {
  const last = settledMerges(epic).at(-1)?.ticket;
  const head = last && ticketOf(epic, last).head;
  if (!head) return undefined;
  await remote.fetch([ticketBranch(epic, last)]);
  return (await history.has(head)) ? head : undefined;
}

/** For an epic that is ready, and a `base` that has been fetched. */
export async function lackedBy({ ports }: Setting, epic: Epic, base: string): Promise<Lack> {
  const { history } = ports;
  const synced = known(epic.finish, "a base sync").base;
  const of = (await history.has(headOf(epic))) ? headOf(epic) : await lastTicketHead(ports, epic);
  if (!of || !(await history.has(synced)) || !(await history.has(base))) return { differing: [], lacked: [] };
  const changes = await changesTo(ports, epic, new Set(await history.changedPaths(of, base)));

  // A file has nothing of a ticket if it is as it was before the epic, that ticket or an earlier one.
  const touched = new Set(await history.changedPaths(synced, base));
  const absent: Change[] = [];
  for (const change of changes) {
    const since = new Set(await history.changedPaths(change.from, base));
    for (const path of change.paths) if (!since.has(path)) touched.delete(path);
    if (!change.paths.some((path) => touched.has(path)) || (await tryUndo(history, change, base))?.changes === false)
      absent.push(change);
  }

  const lack = { differing: changes.map(({ ticket }) => ticket), lacked: [] as string[], rest: { of, sha: of } };
  for (const change of absent.toReversed()) {
    const left = await tryUndo(history, change, lack.rest.sha);
    // A later ticket has replaced its work, so the epic never offered it.
    if (!left?.changes) continue;
    lack.lacked.push(change.ticket);
    lack.rest.sha = left.sha;
  }
  return lack;
}

/** The changes of the merged tickets that touch any of these files, oldest first. */
async function changesTo(ports: Ports, epic: Epic, files: Set<string>): Promise<Change[]> {
  const changes: Change[] = [];
  for (const { sha, ticket: id } of settledMerges(epic)) {
    const ticket = id === null ? undefined : ticketOf(epic, id);
    if (ticket?.mergeSha !== sha || ticket.corrective?.reverts) continue;
    const listed = allChangedPaths(ticket);
    if (listed && !listed.some((path) => files.has(path))) continue;
    const range = await rangeOf(ports, epic, ticket, sha);
    const paths = range && (listed ?? (await ports.history.changedPaths(range.from, range.to)));
    if (range && paths?.some((path) => files.has(path))) changes.push({ ticket: ticket.id, ...range, paths });
  }
  return changes;
}

/** The commits between which the ticket made its change: those of its merge, or else of its own branch. */
async function rangeOf(
  { history, remote }: Ports,
  epic: Epic,
  ticket: Ticket,
  merge: string,
): Promise<{ from: string; to: string } | undefined> {
  if (await history.has(`${merge}^`)) return { from: beforeMerge(ticket, merge), to: merge };
  const { base, head } = ticket;
  if (!base || !head) return undefined;
  if (!(await history.has(head))) await remote.fetch([ticketBranch(epic, ticket.id)]);
  return (await history.has(head)) ? { from: base, to: head } : undefined;
}
