import type { Event, Work } from "../../epic/model/events.js";
import { ticketBranch } from "../../epic/model/names.js";
import { type Epic, headOf, type Ticket, ticketOf, unfinished } from "../../epic/model/state.js";
import { awaitsProof } from "../../epic/rules/proofs.js";
import { isSetAside } from "../../epic/rules/ticket-state.js";
import type { Change } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import type { Run } from "../run/run.js";

/** A ticket whose branch is not where the journal left it. */
interface Push {
  ticket: string;
  head: string | null;
  tip: string | null;
}

/** A step takes in a push itself when it ends. One that waits in the merge queue is overtaken by it instead. */
function isAtWork({ running }: Ticket): boolean {
  return running !== null && running.step !== "merge";
}

export function pushesTo(epic: Epic, tips: Tips): Push[] {
  const idle = (ticket: Ticket): boolean => !isAtWork(ticket) && !isSetAside(ticket) && !awaitsProof(epic, ticket.id);
  return (epic.head && !epic.closed ? unfinished(epic).filter(idle) : [])
    .map(({ id, head }) => ({ ticket: id, head, tip: tips.get(ticketBranch(epic, id)) ?? null }))
    .filter(({ ticket, head, tip }) => head !== tip || ticketOf(epic, ticket).handedBack);
}

/** Whether a person has pushed the commit on record off the branch, as they would to purge something. */
export async function isRewritten(
  run: Pick<Run, "ports" | "commits">,
  recorded: string | null,
  tip: string | null,
): Promise<boolean> {
  if (!recorded || !tip) return false;
  await run.commits.fetch();
  const { history } = run.ports;
  return (await history.has(tip)) && (await history.commonAncestor(recorded, tip)) !== recorded;
}

/**
 * One commit that holds both Drover's `head` and a person's `tip`, so that nobody's commit is pushed away. There is none
 * if the person took `tip` back before it could be fetched.
 */
export async function joinPush(
  run: Pick<Run, "ports" | "journal" | "commits">,
  head: string | null,
  tip: string | null,
): Promise<Work | undefined> {
  const { history } = run.ports;
  await run.commits.fetch();
  if (tip && !(await history.has(tip))) return undefined;
  const epicHead = headOf(run.journal.epic);
  const ours = head && (await history.has(head)) ? head : null;
  const common = ours && tip ? await history.commonAncestor(ours, tip) : undefined;
  let joined = { sha: tip ?? ours ?? epicHead, conflicts: [] as string[] };
  if (ours && tip && common !== ours) {
    joined = common === tip ? { sha: ours, conflicts: [] } : await history.merge(ours, tip, "Merge a person's push");
  }
  const base = await history.commonAncestor(joined.sha, epicHead);
  if (base) return { head: joined.sha, base, by: "person", conflicts: joined.conflicts };
  const { sha, conflicts } = await history.merge(joined.sha, epicHead, "Merge the epic branch");
  return { head: sha, base: epicHead, by: "person", conflicts };
}

/** Records a person's push, so that it is verified and reviewed; or puts back a branch that was deleted. */
export async function takePush(run: Run, { ticket, head, tip }: Push): Promise<void> {
  const { handedBack, conflicts } = ticketOf(run.journal.epic, ticket);
  const rewritten = await isRewritten(run, head, tip);
  const work = await joinPush(run, rewritten ? null : head, tip);
  if (!work) return;
  if (handedBack) work.conflicts.push(...(await run.ports.history.withMarkers(work.head, conflicts)));
  if (rewritten && head && (await run.ports.history.has(head))) await run.commits.keepAside(ticket, head);
  await run.recorder.append((epic): Change => {
    const now = ticketOf(epic, ticket);
    if (now.head !== head || isAtWork(now) || now.end || now.handedBack !== handedBack) return [];
    const branch = ticketBranch(epic, ticket);
    const event: Event =
      work.head === head && !handedBack ? { type: "branch-restored", branch } : { type: "committed", ticket, ...work };
    return { events: [event], moves: [{ branch, from: tip, to: work.head }] };
  });
}
