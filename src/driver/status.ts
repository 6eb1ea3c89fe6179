import { isoTime } from "../clock.js";
import { messageOf } from "../errors.js";
import type { Lease } from "../leases/contract.js";
import { checkId } from "../trackers/graph.js";
import { hasStrayed } from "./audit.js";
import type { Context } from "./context.js";
import { epicsIn, openJournal } from "./journal.js";
import { baseNews } from "./observe.js";
import type { Tips } from "./ports.js";
import type { Epic } from "./rules/epic.js";
import { suppose } from "./rules/fold.js";
import { epicBranch } from "./rules/names.js";
import { recorded } from "./rules/recording.js";
import { epicState } from "./rules/standing.js";
import { type Status, statusOf } from "./rules/status.js";
import { summaryOf } from "./rules/summary.js";
import { unrecordedEdits } from "./unrecorded.js";

export interface EpicStatus extends Status {
  /** What a person should know that is not in the journal, such as ticket files that differ from it. */
  warnings: string[];
  /** At Gate 2: the text of the epic's pull request. */
  summary: string | null;
}

/** The epic as it stands, with a person's merge of it counted in. One that is not signed off is read from the tracker. */
export async function readEpic(context: Context, id: string, tips: Tips): Promise<Epic> {
  checkId(id, "EPIC");
  const { epic } = await openJournal(context.ports, id, tips);
  const events = epic.signoff ? await baseNews(context, epic, tips) : recorded(epic, await context.tracker.read(id));
  return suppose(epic, events, isoTime(context.ports.clock.now()));
}

/** Writes nothing to the remote. */
export async function status(context: Context, id: string): Promise<EpicStatus> {
  const tips = await context.ports.remote.tips();
  return describeEpic(context, await readEpic(context, id, tips), tips);
}

/** Every epic that is signed off, and each one in the tracker that is not. */
export async function statusOfAll(context: Context): Promise<EpicStatus[]> {
  const tips = await context.ports.remote.tips();
  const statuses = [];
  for (const id of new Set([...epicsIn(tips), ...(await context.tracker.epics())])) {
    statuses.push(await describeEpic(context, await readEpic(context, id, tips), tips));
  }
  return statuses;
}

export async function describeEpic(context: Context, epic: Epic, tips?: Tips): Promise<EpicStatus> {
  const warnings: string[] = [];
  const [leases, edits] = await Promise.all([liveLeases(context, epic, warnings), unrecordedEdits(context, epic)]);
  if (edits) warnings.push(edits);
  const strayed = tips !== undefined && !epic.merged && hasStrayed(epic, tips);
  if (strayed) warnings.push(`${epicBranch(epic)} is not where the journal left it. The next drive audits it.`);
  const known = statusOf(epic, context.policy, leases);
  const summary = epicState(epic) === "ready-for-human-merge" ? summaryOf(epic) : null;
  return { ...known, coherencePending: known.coherencePending || strayed, warnings, summary };
}

async function liveLeases(context: Context, epic: Epic, warnings: string[]): Promise<Lease[]> {
  if (!epic.signoff || epic.merged) return [];
  try {
    return (await (await context.openLeases()).list()).leases;
  } catch (error) {
    // Before the first drive there may be no store.
    if (epic.owner) warnings.push(`Who holds the leases is unknown: ${messageOf(error)}`);
    return [];
  }
}
