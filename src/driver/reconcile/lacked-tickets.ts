import { ticketBranch } from "../../epic/model/names.js";
import { type Epic, headOf, known, settledMerges, type Ticket, ticketOf } from "../../epic/model/state.js";
import { beforeMerge } from "../../epic/rules/reverts.js";
import type { Ports } from "../ports.js";
import { mergeTrees } from "../run/merge-trees.js";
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
  const [unlike, touched] = [
    new Set(await history.changedPaths(of, base)),
    new Set(await history.changedPaths(synced, base)),
  ];
  const lack = { differing: [] as string[], lacked: [] as string[], rest: { of, sha: of } };

  // The newest first, since it may have been built on an earlier one.
  for (const { sha, ticket: id } of settledMerges(epic).toReversed()) {
    const ticket = id === null ? undefined : ticketOf(epic, id);
    if (ticket?.mergeSha !== sha || ticket.corrective?.reverts) continue;
    const listed = ticket.changed?.count === ticket.changed?.paths.length ? ticket.changed?.paths : undefined;
    const change =
      listed && !listed.some((path) => unlike.has(path)) ? undefined : await changeOf(ports, epic, ticket, sha);
    const paths = change && (listed ?? (await history.changedPaths(change.from, change.to)));
    if (!change || !paths?.some((path) => unlike.has(path))) continue;
    lack.differing.push(ticket.id);

    const undo = async (on: string): Promise<{ sha: string; changes: boolean } | undefined> => {
      const undone = await mergeTrees(history, change.to, on, change.from);
      return undone.conflicts.length > 0 ? undefined : { ...undone, changes: await history.differ(undone.sha, on) };
    };
    if (paths.some((path) => touched.has(path)) && (await undo(base))?.changes !== false) continue;
    // Otherwise a later ticket has replaced its work, and the epic never offered it.
    const left = await undo(lack.rest.sha);
    if (!left?.changes) continue;
    lack.lacked.push(ticket.id);
    lack.rest.sha = left.sha;
  }
  return lack;
}

/** The commits between which the ticket made its change: those of its merge, or else of its own branch. */
async function changeOf(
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
