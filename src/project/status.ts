import { isoTime } from "../clock.js";
import { deadRuns } from "../driver/reconcile/dead-runs.js";
import { hasStrayed, unrecordedReverts } from "../driver/reconcile/epic-branch.js";
import { offeredReverts } from "../driver/reconcile/last-reverts.js";
import { baseNews } from "../driver/reconcile/tracker-and-forge.js";
import { settingFor } from "../driver/run/run.js";
import { suppose } from "../epic/fold/index.js";
import type { Choice } from "../epic/model/choice.js";
import type { Event } from "../epic/model/events.js";
import { epicBranch } from "../epic/model/names.js";
import { type Epic, isOver, newEpic } from "../epic/model/state.js";
import { epicState } from "../epic/rules/epic-state.js";
import { branchToMerge, isOfferStale } from "../epic/rules/offered-branch.js";
import { recorded } from "../epic/rules/tracker-diff.js";
import { choicesFor } from "../epic/views/choices.js";
import { driveCommand } from "../epic/views/drive-command.js";
import { proofWarnings } from "../epic/views/proofs.js";
import { summaryOf } from "../epic/views/pull-request-text.js";
import { type Status, statusOf } from "../epic/views/status.js";
import { DroverError, messageOf } from "../errors.js";
import { epicsIn, openEach, openJournal } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import type { Lease } from "../leases/contract.js";
import { checkId } from "../trackers/graph.js";
import type { Context } from "./context.js";
import { unrecordedEdits } from "./unsynced-tickets.js";

export interface EpicStatus extends Status {
  waitingOn: (Status["waitingOn"][number] & { choices: Choice[] })[];
  /** What a person should know that is not in the journal, such as ticket files that differ from it. */
  warnings: string[];
  /** Once it is ready to merge: the text of the epic's pull request. */
  summary: string | null;
}

/** What people have done in git that no drive has recorded, and that changes what may be called merged. */
export async function unrecorded(context: Context, epic: Epic, tips: Tips): Promise<Event[]> {
  const news = await baseNews(context, epic, tips);
  if (news.some(({ type }) => type === "epic-merged")) return news;
  const events = [...news, ...(await unrecordedReverts(context, epic, tips))];
  return [...events, ...(await offeredReverts(context, suppose(epic, events, ""), tips))];
}

/** The epic as it stands, with a person's merge of it or revert in it counted in. One that is not signed off is read from the tracker. */
export async function readEpic(context: Context, id: string, tips: Tips): Promise<Epic> {
  checkId(id, "EPIC");
  const { epic } = await openJournal(context.ports, id, tips);
  const events = epic.signoff ? await unrecorded(context, epic, tips) : recorded(epic, await context.tracker.read(id));
  return suppose(epic, events, isoTime(context.ports.clock.now()));
}

/** Writes nothing to the remote. */
export async function status(context: Context, id: string): Promise<EpicStatus> {
  const tips = await context.ports.remote.tips();
  return describeEpic(context, await readEpic(context, id, tips), tips);
}

/**
 * Every epic that is signed off, and each one in the tracker that is not. A half-written draft, another epic's bad journal
 * or a tracker that is out of reach does not hide an epic that is under way: it becomes that epic's warning.
 */
export async function statusOfAll(context: Context): Promise<EpicStatus[]> {
  const tips = await context.ports.remote.tips();
  const signedOff = epicsIn(tips);
  const statuses: EpicStatus[] = [];
  const add = async (id: string): Promise<void> => {
    statuses.push(await describeEpic(context, await readEpic(context, id, tips), tips));
  };
  const { faults, foreign } = await openEach(signedOff, add);

  const underWay = statuses.findLast(({ state }) => state !== "merged" && state !== "closed");
  for (const fault of faults.values()) {
    const shown = underWay ?? statuses.at(-1);
    if (!shown) throw fault;
    shown.warnings.push(`${fault.message} ${fault.hint}`);
  }
  const warn = (error: unknown): never[] => {
    if (!underWay || !(error instanceof DroverError)) throw error;
    underWay.warnings.push(`What is not signed off may be missing here: ${error.message}`);
    return [];
  };
  const addClashing = async (id: string, { message }: DroverError): Promise<void> => {
    const blank = newEpic(id);
    const draft = suppose(blank, recorded(blank, await context.tracker.read(id)), isoTime(context.ports.clock.now()));
    const described = await describeEpic(context, draft);
    statuses.push({ ...described, warnings: [`${message} Rename this epic before you sign it off.`] });
  };
  for (const id of await context.tracker.epics().catch(warn)) {
    // In a hosted tracker that projects share, an epic with the same id is the same epic.
    const clash = context.hosted ? undefined : foreign.get(id);
    if (clash) await addClashing(id, clash).catch(warn);
    else if (!signedOff.includes(id)) await add(id).catch(warn);
  }
  return statuses;
}

export async function describeEpic(opened: Context, epic: Epic, tips?: Tips): Promise<EpicStatus> {
  const context = settingFor(opened, epic);
  const warnings = proofWarnings(epic, context.policy);
  const [leases, edits] = await Promise.all([liveLeases(context, epic, warnings), unrecordedEdits(context, epic)]);
  if (edits) warnings.push(edits);
  const strayed = tips !== undefined && !epic.merged && hasStrayed(epic, tips);
  if (strayed) warnings.push(`${epicBranch(epic)} is not where the journal left it. The next drive audits it.`);
  const branch = branchToMerge(epic, context.policy);
  const isStale = tips !== undefined && isOfferStale(epic, context.policy, tips);
  if (isStale)
    warnings.push(`${branch} is not as Drover would offer it now. Drive the epic again before you merge it.`);
  const known = statusOf(epic, context.policy, leases);
  const summary = epicState(epic) === "ready-for-human-merge" ? summaryOf(epic) : null;
  // The merge command would take the branch as it is now.
  const unverified = (strayed || isStale) && {
    why: `${branch} is not as it was verified and reviewed. Drive the epic again before you merge it.`,
    command: known.driveCommand,
  };
  const waitingOn = known.waitingOn.map((wait) => ({
    ...wait,
    ...(wait.kind === "epic-merge" && unverified),
    choices: choicesFor(epic, context.policy, wait),
  }));
  return { ...known, waitingOn, coherencePending: known.coherencePending || strayed, warnings, summary };
}

async function liveLeases(context: Context, epic: Epic, warnings: string[]): Promise<Lease[]> {
  if (!epic.signoff || isOver(epic)) return [];
  try {
    const { leases } = await (await context.openLeases()).list();
    const dead = deadRuns(context.ports);
    if (epic.owner?.exit === null && dead.has(epic.owner.run))
      warnings.push(`The driver on this machine has died. To go on: ${driveCommand(epic, context.policy)}`);
    return leases.filter(({ metadata }) => !dead.has(metadata.run ?? ""));
  } catch (error) {
    // Before the first drive there may be no store.
    if (epic.owner) warnings.push(`Who holds the leases is unknown: ${messageOf(error)}`);
    return [];
  }
}
