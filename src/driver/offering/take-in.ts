import type { Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch, short } from "../../epic/model/names.js";
import { type Epic, headOf } from "../../epic/model/state.js";
import { listedAs, ownCommits } from "../../epic/rules/offered-branch.js";
import type { Tips } from "../../journal/port.js";
import type { Commit } from "../ports.js";
import { foundCommits } from "../reconcile/found-commits.js";
import { mergeTrees } from "../run/merge-trees.js";
import type { Run, Setting } from "../run/run.js";
import { baseTip } from "../steps/preflight.js";
import { holds } from "./rebuild.js";

/** A person has moved the offered branch from `from`, for which the journal answers, to `tip`. */
export interface Push {
  kind: "pushed" | "rewritten";
  branch: string;
  from: string;
  tip: string;
}

/** How a branch of the team's remote stands to the journal. It is `moving` if its tip changed as it was fetched. */
type Standing = { kind: "missing" | "foreign" | "moving" } | { kind: "own"; tip: string } | Push;

/** A person's push as commits on the epic branch, or as one commit with conflict markers. */
type Picked = { commits: string[] } | { marked: string; conflicts: string[]; parents: string[] };

export async function standingOf(
  { ports, policy }: Setting,
  epic: Epic,
  branch: string,
  tips: Tips,
): Promise<Standing> {
  const { history, remote } = ports;
  const tip = tips.get(listedAs(branch, policy));
  if (!tip) return { kind: "missing" };
  const own = ownCommits(epic, branch);
  if (own.length === 0) return { kind: "foreign" };
  const settled = epic.offered?.settled;
  await remote.fetch([listedAs(branch, policy), baseBranch(epic), epicBranch(epic)]);
  if (!(await history.has(tip))) return { kind: "moving" };
  if (own.includes(tip)) return { kind: "own", tip };
  let from: string | undefined;
  for (const sha of own)
    if ((await holds(history, tip, sha)) && (!from || (await holds(history, sha, from)))) from = sha;
  if (from) return { kind: "pushed", branch, from, tip };
  return settled?.branch === branch ? { kind: "rewritten", branch, from: settled.sha, tip } : { kind: "foreign" };
}

/** Each of the person's commits, with its own message and author. If one conflicts, they are taken as one. */
export async function pickPush(run: Run, push: Push, tips: Tips): Promise<Picked> {
  const { history } = run.ports;
  const commits: string[] = [];
  let head = headOf(run.journal.epic);
  for (const commit of await history.since(push.from, push.tip)) {
    if (await holds(history, head, commit.sha)) continue;
    const picked = await pick(run, head, commit);
    if ("marked" in picked) return pickWhole(run, push, tips);
    commits.push(picked.sha);
    head = picked.sha;
  }
  return { commits };
}

/** The difference that the push makes, as one commit with the message and author of its tip. */
export async function pickWhole(run: Run, { kind, from, tip }: Push, tips: Tips): Promise<Picked> {
  const { history } = run.ports;
  const { epic } = run.journal;
  const head = headOf(epic);
  // The person may have brought in a newer base.
  const base = await history.commonAncestor(tip, baseTip(epic, tips));
  const brought = base && !(await holds(history, head, base)) ? [base] : [];
  const picked = await pick(run, head, { sha: tip, parents: [from, ...brought] }, kind === "pushed");
  return "marked" in picked ? picked : { commits: [picked.sha] };
}

/** The change from a commit's first parent to the commit, on `head`. */
async function pick(
  { ports: { history, offering } }: Run,
  head: string,
  { sha, parents: [parent = sha, ...others] }: Pick<Commit, "sha" | "parents">,
  mayJoin = true,
): Promise<{ sha: string } | Extract<Picked, { marked: string }>> {
  // Where the offered branch has the epic branch's own commits, the person's must join them, or the next push drops it.
  const joins = mayJoin && (await holds(history, head, parent));
  if (joins && parent === head && (await history.since(head, sha)).length === 1) return { sha };
  const parents = joins ? [head, sha] : [head, ...others];
  const merged = await mergeTrees(history, parent, head, sha);
  if (merged.conflicts.length > 0) return { marked: merged.sha, conflicts: merged.conflicts, parents };
  return { sha: await offering.copy(sha, merged.sha, parents) };
}

/** Each commit must pass `verify` and get a verdict, as any that a person puts on the epic branch must. */
export async function takenIn(run: Run, { kind, branch, tip }: Push, commits: string[]): Promise<Event[]> {
  const { journal, ports } = run;
  const last = commits.at(-1);
  const added = last ? await ports.history.since(headOf(journal.epic), last) : [];
  const found = await foundCommits(run, journal.epic, added, "offered");
  return [
    ...found(journal.epic),
    { type: "branch-restored", branch, takenIn: { sha: tip, rewritten: kind === "rewritten" } },
  ];
}

/** Parks the epic, unless it is parked for that already. */
export function parkedFor(epic: Epic, error: string): Event[] {
  return epic.environment?.error === error ? [] : [{ type: "environment-failed", error, takeOver: true }];
}

export function whyLost(branch: string, how: "rewritten" | "deleted", sha: string): string {
  return `${branch} was ${how}: it no longer holds ${short(sha)}. Restore it, or take it over as it is.`;
}
