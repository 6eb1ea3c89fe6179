import { commitLine, ticketMessage, typeOf, withTicketTrailer } from "../../commit-message.js";
import { known, settledMerges, ticketOf } from "../../epic/model/state.js";
import { storyOf } from "../../epic/views/commit-story.js";
import type { History, TreeCommit } from "../ports.js";
import type { Run } from "../run/run.js";

interface Rebuilt {
  sha: string;
  /** Some commit below the tip was moved onto a newer base, and so has a tree that was never verified. */
  rebased: boolean;
}

/** What the last offer left. */
interface Before {
  /** The offered branch's tip. Its commits are used again where they fit, so that a push need not be forced. */
  tip: string | null;
  /** A commit of the epic branch whose work the base has already. */
  landed: string | null;
}

/** One commit of a linear branch: a ticket's merge, or a person's commit. */
interface Piece {
  sha: string;
  ticket: string | null;
}

export async function holds(history: History, sha: string, ancestor: string): Promise<boolean> {
  return sha === ancestor || (await history.commonAncestor(sha, ancestor)) === ancestor;
}

/** The commits to offer for the epic branch as it passed its last review. No branch moves. */
export async function rebuild(run: Run, before: Before): Promise<Rebuilt> {
  const { policy, ports } = run;
  const { epic } = run.journal;
  const { sha, base } = known(epic.finish, "a base sync");
  const leftOut = policy.keepArtifacts ? [] : epic.artifacts.map(({ path }) => path);
  if (epic.offered?.rewritten) return { sha: await extend(run, leftOut, before.tip ?? base), rebased: false };
  if (policy.history === "merges" && leftOut.length === 0) return { sha, rebased: false };
  const old = before.tip ? await ports.offering.commits(base, before.tip) : [];
  if (policy.history === "linear") return straighten(run, leftOut, old, before.landed);
  return { sha: await filter(run, leftOut, old), rebased: false };
}

function reused(old: TreeCommit[], tree: string, parents: string[]): string | undefined {
  return old.find((commit) => commit.tree === tree && commit.parents.join() === parents.join())?.sha;
}

/** All that is new as one commit on what a person rewrote, so that nothing which they took out comes back. */
async function extend(run: Run, leftOut: string[], tip: string): Promise<string> {
  const { history, offering } = run.ports;
  const { sha, base } = known(run.journal.epic.finish, "a base sync");
  const tree = await offering.tree(sha, base, leftOut);
  const isCurrent = await holds(history, tip, base);
  if (isCurrent && tree === (await offering.tree(tip))) return tip;
  const moved = run.policy.history === "linear" ? [base] : [tip, base];
  return history.commit(tree, isCurrent ? [tip] : moved, epicMessage(run));
}

/** The same history, in which these paths were never written. */
async function filter({ journal, ports }: Run, paths: string[], old: TreeCommit[]): Promise<string> {
  const { offering, history } = ports;
  const { sha: head, base } = known(journal.epic.finish, "a base sync");
  const written = new Set(journal.epic.artifacts.map(({ sha }) => sha));
  const copies = new Map<string, string>();
  for (const { sha, ...commit } of await offering.commits(base, head)) {
    const tree = await offering.tree(sha, base, paths);
    const parents = await independent(history, [...new Set(commit.parents.map((p) => copies.get(p) ?? p))]);
    const [only, second] = parents;
    const isSpent = written.has(sha) || parents.length < commit.parents.length;
    if (only && !second && isSpent && tree === (await offering.tree(only))) copies.set(sha, only);
    else if (tree !== commit.tree || parents.join() !== commit.parents.join())
      copies.set(sha, reused(old, tree, parents) ?? (await offering.copy(sha, tree, parents)));
  }
  return copies.get(head) ?? head;
}

/** A merge that brought in nothing but specs and plans is no merge any more. */
async function independent(history: History, parents: string[]): Promise<string[]> {
  const [first, second, third] = parents;
  return first && second && !third && (await holds(history, first, second)) ? [first] : parents;
}

/** One commit for each piece, on the base. The last has exactly the tree to offer. */
async function straighten(run: Run, leftOut: string[], old: TreeCommit[], landed: string | null): Promise<Rebuilt> {
  const { history, offering } = run.ports;
  const { epic } = run.journal;
  const { sha: head, base } = known(epic.finish, "a base sync");
  const pieces = await piecesOf(run, landed);
  const final = await offering.tree(head, base, leftOut);
  const done = new Set<string | null>();
  let tip = { sha: base, tree: await offering.tree(base) };
  let rebased = false;
  for (const piece of pieces) {
    done.add(piece.ticket);
    let tree = final;
    if (piece !== pieces.at(-1)) {
      const isCurrent = await holds(history, piece.sha, base);
      rebased ||= !isCurrent;
      // A ticket's spec and plan go in its own commit, though they reached the epic branch earlier.
      const early = epic.artifacts.filter(({ ticket }) => !done.has(ticket)).map(({ path }) => path);
      tree = await offering.tree(isCurrent ? piece.sha : await onBase(run, piece.sha), base, [...leftOut, ...early]);
    }
    if (tree === tip.tree && piece.ticket === null) continue;
    tip = { tree, sha: reused(old, tree, [tip.sha]) ?? (await commitOf(run, piece, tree, tip.sha)) };
  }
  if (tip.tree === final) return { sha: tip.sha, rebased };
  const rest = reused(old, final, [tip.sha]) ?? (await history.commit(final, [tip.sha], epicMessage(run)));
  return { sha: rest, rebased };
}

/** What was merged into the epic branch and is not in the base, oldest first. */
async function piecesOf({ journal: { epic }, ports: { history } }: Run, landed: string | null): Promise<Piece[]> {
  const { sha: head, base } = known(epic.finish, "a base sync");
  const tickets = new Map(settledMerges(epic).map(({ sha, ticket }) => [sha, ticket]));
  const inBase = new Set(landed && (await history.has(landed)) ? await history.between(base, landed) : []);
  const commits = (await history.since(base, head)).filter(({ sha }) => tickets.has(sha) && !inBase.has(sha));
  return commits.map(({ sha }) => ({ sha, ticket: tickets.get(sha) ?? null }));
}

/** The commit's work on the newest base. A file that conflicts is taken as it was finally resolved. */
async function onBase({ journal: { epic }, ports }: Run, sha: string): Promise<string> {
  const { sha: head, base } = known(epic.finish, "a base sync");
  const merged = await ports.history.merge(sha, base, "Merge the base");
  const files = merged.conflicts.filter((path) => path !== ".");
  return ports.offering.tree(merged.sha, head, files);
}

function commitOf(run: Run, { sha, ticket }: Piece, tree: string, parent: string): Promise<string> {
  const { history, offering } = run.ports;
  if (ticket === null) return offering.copy(sha, tree, [parent]);
  const message = ticketMessage(storyOf(ticketOf(run.journal.epic, ticket)), run.config.commit.style);
  return history.commit(tree, [parent], withTicketTrailer(message, run.journal.epic.id, ticket));
}

function epicMessage({ journal: { epic }, config }: Run): string {
  const { title } = epic.record;
  return commitLine(`${config.commit.style === "conventional" ? `${typeOf(title)}: ` : ""}${title} (${epic.id})`);
}
