import { fold } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { type Epic, known, type Ticket, unfinished } from "../../epic/model/state.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import { allChangedPaths, beforeMerge, revertFound } from "../../epic/rules/reverts.js";
import { specEdited } from "../../epic/rules/steering.js";
import type { Commit, History } from "../ports.js";
import { tryUndo } from "../run/merge-trees.js";
import type { Setting } from "../run/run.js";

/** A commit that Drover did not make, with what git says of it. */
interface Found extends Commit {
  paths: Set<string>;
  /** The merges of tickets whose change it takes out. */
  undone: string[];
}

/**
 * How the commits came: on the epic branch, in a rewrite of it, or through the offered branch. A rewrite writes every
 * spec anew, and no ticket is merged through the offered branch.
 */
type Way = "pushed" | "rewritten" | "offered";

/** The ticket of this epic that the commit's trailers name. */
function ticketIn(epic: Epic, commit: Commit): string | null {
  return (commit.epic ?? epic.id) === epic.id ? commit.ticket : null;
}

/** The ticket that someone merged by hand in this commit, so that it never runs again, even if cancelled and reopened. */
function mergedByHand(epic: Epic, commit: Commit): Ticket | undefined {
  const brought = [commit.sha, ...commit.parents.slice(1)];
  const trailer = ticketIn(epic, commit);
  // A branch with no commit of its own, as after a person deleted the work, only points into the epic branch.
  const isBrought = ({ head, base, reverted }: Ticket): boolean =>
    head !== null && head !== base && !reverted && brought.includes(head);
  return [...epic.tickets.values()]
    .filter(({ id, end }) => end !== "merged" && !awaitsProof(epic, id))
    .find((ticket) => ticket.id === trailer || isBrought(ticket));
}

/**
 * Reads people's commits, which follow the head of `epic`. The function gives their events, and may be called more than
 * once. Each commit needs a pass and a verdict, and may also finish a ticket, revert one, or change a spec.
 */
export async function foundCommits(
  setting: Setting,
  epic: Epic,
  commits: Commit[],
  way: Way,
): Promise<(epic: Epic) => Event[]> {
  const { history } = setting.ports;
  const found: Found[] = [];
  const files = new Map<string, string[]>();
  const ahead = structuredClone(epic);
  for (const commit of commits) {
    const [parent] = commit.parents;
    const paths = new Set(parent ? await history.changedPaths(parent, commit.sha) : []);
    const undone: string[] = [];
    for (const ticket of ahead.tickets.values()) {
      const merge = mergeOf(ahead, ticket);
      if (!merge) continue;
      if (!files.has(merge)) files.set(merge, await filesOf(history, ticket, merge));
      const touches = files.get(merge)?.some((path) => paths.has(path));
      const isNamed = names(commit, merge) && (await isOneCommit(history, ticket, merge));
      if (isNamed || (touches && (await undoes(history, epic, commit, ticket, merge)))) undone.push(merge);
    }
    const read = { ...commit, paths, undone };
    found.push(read);
    follow(setting, ahead, read, way);
  }
  return (now) => {
    const copy = structuredClone(now);
    return found.flatMap((commit) => follow(setting, copy, commit, way));
  };
}

/** A revert is not itself reverted: to undo one is to merge its ticket again. */
function mergeOf(epic: Epic, { id, mergeSha, corrective }: Ticket): string | undefined {
  return corrective?.reverts
    ? undefined
    : (epic.unproved.find(({ ticket }) => ticket === id)?.sha ?? mergeSha ?? undefined);
}

/** The events of one commit. They are folded into `epic`, so that the next commit is read in their light. */
function follow({ config, policy }: Setting, epic: Epic, commit: Found, way: Way): Event[] {
  const { sha, author, paths, undone } = commit;
  const all: Event[] = [];
  const add = (events: Event[]): void => {
    all.push(...events);
    fold(epic, { version: 1, nonce: "", at: "", by: { kind: "observer", name: "" }, events });
  };
  const tickets = [...epic.tickets.values()];
  const putBack = tickets.find(({ reverted }) => reverted?.by && names(commit, reverted.by));
  const ticket = putBack ?? (way === "offered" ? undefined : mergedByHand(epic, commit));
  add([{ type: "merged", ticket: ticket?.id ?? null, sha, found: true, unproved: true, madeBy: author }]);
  for (const other of tickets.filter(({ id }) => id !== ticket?.corrective?.reverts))
    if (undone.includes(mergeOf(epic, other) ?? "")) add(revertFound(epic, other, sha));
  for (const other of way === "pushed" ? unfinished(epic) : []) {
    const edits = (kind: "spec" | "plan"): boolean => paths.has(artifactPath(config.artifacts, epic, other.id, kind));
    if (edits("spec")) add(specEdited(epic, policy, other, sha, edits("plan")));
  }
  return all;
}

function names({ reverts }: Commit, sha: string): boolean {
  return reverts.some((start) => sha.startsWith(start));
}

async function isOneCommit(history: History, ticket: Ticket, merge: string): Promise<boolean> {
  if (merge !== ticket.head || !(await history.has(merge))) return true;
  return (await history.between(beforeMerge(ticket, merge), merge)).length === 1;
}

/** The files that a ticket's merge changed. None if this clone lacks it. */
async function filesOf(history: History, ticket: Ticket, merge: string): Promise<string[]> {
  const listed = allChangedPaths(ticket);
  if (listed) return listed;
  return (await history.has(`${merge}^`)) ? history.changedPaths(beforeMerge(ticket, merge), merge) : [];
}

/** For a commit whose message does not name the merge: that may have been edited, or name another of the ticket's commits. */
async function undoes(history: History, epic: Epic, commit: Commit, ticket: Ticket, merge: string): Promise<boolean> {
  if (!(await history.has(merge))) return false;
  for (const named of commit.reverts) if (await isCopyOf(history, epic, named, ticket.id)) return true;
  const change = { from: beforeMerge(ticket, merge), to: merge };
  const isOut = async (sha: string): Promise<boolean> => (await tryUndo(history, change, sha))?.changes === false;
  return (await isOut(commit.sha)) && !(await isOut(known(commit.parents[0], "a parent")));
}

/** Whether it is the commit that stands for the ticket on an offered branch. */
async function isCopyOf(history: History, epic: Epic, sha: string, ticket: string): Promise<boolean> {
  const commit = (await history.has(`${sha}^`)) && (await history.since(`${sha}^`, sha)).at(-1);
  return !!commit && ticketIn(epic, commit) === ticket;
}
