import { mergeMessage } from "../../commit-message.js";
import type { EventOf, Work } from "../../epic/model/events.js";
import { headOf, type Ticket } from "../../epic/model/state.js";
import { stopsWork } from "../../epic/rules/guards.js";
import { stillCounts } from "../../epic/rules/proofs.js";
import { storyOf } from "../../epic/views/commit-story.js";
import type { Objection } from "../../guards/objections.js";
import type { Run } from "../run/run.js";
import { findingsIn, objectionsFor } from "../steps/guards.js";
import { withEpicMergedIn } from "../steps/update-from-epic.js";

const MOST_RECORDED_PATHS = 50;

/** A ticket's merge onto `base`, ready to be pushed. `base` may hold merges that have not landed. */
export interface Candidate {
  kind: "built";
  base: string;
  /** The ticket's branch with `base` merged in, unless it has that already. */
  work: Work | undefined;
  /** The commit to verify. */
  head: string;
  /** The merge, which has the tree of `head`. */
  sha: string;
  changed: EventOf<"merged">["changed"];
  /** The ticket's last pass was of this tree, under today's settings. */
  isProved: boolean;
}

/** Why a ticket has no candidate on `base`. */
export type Obstacle =
  { kind: "conflict"; base: string; work: Work } | { kind: "guard"; base: string; work: Work; stops: Objection[] };

export async function build(run: Run, ticket: Ticket, base: string): Promise<Candidate | Obstacle> {
  const work = await withEpicMergedIn(run, ticket, base);
  if (work?.conflicts.length) return { kind: "conflict", base, work };
  const stops = work ? await stopsOnMergedIn(run, ticket, work) : [];
  if (work && stops.length > 0) return { kind: "guard", base, work, stops };
  const head = work?.head ?? headOf(ticket);
  const [sha, changed, isProved] = await Promise.all([
    run.ports.history.commit(head, [base, head], mergeMessage(run.journal.epic.id, storyOf(ticket))),
    changedBy(run, base, head),
    hasPassed(run, ticket, head),
  ]);
  return { kind: "built", base, work, head, sha, changed, isProved };
}

/** The files of a merge, for the epic's summary. */
export async function changedBy({ ports }: Run, base: string, head: string): Promise<EventOf<"merged">["changed"]> {
  const paths = await ports.history.changedPaths(base, head);
  return { paths: paths.slice(0, MOST_RECORDED_PATHS), count: paths.length };
}

/** The guards judged the change since the ticket's base. If a person has merged a part of it, what is left is another change. */
async function stopsOnMergedIn(run: Run, before: Ticket, work: Work): Promise<Objection[]> {
  if ((await run.ports.history.commonAncestor(headOf(before), work.base)) === before.base) return [];
  return objectionsFor(run, before.id, await findingsIn(run, before.id, work)).filter(stopsWork);
}

async function hasPassed({ ports: { history }, policy }: Run, ticket: Ticket, head: string): Promise<boolean> {
  const sha = stillCounts(ticket.verifiedUnder, policy) && ticket.verified;
  if (!sha || sha === head) return sha === head;
  return (sha === ticket.head || (await history.has(sha))) && !(await history.differ(sha, head));
}
