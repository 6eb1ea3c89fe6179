import type { Tier } from "../agents/roles.js";
import { hasRules } from "../commit-message.js";
import { DEFAULT_BRANCHES } from "../config/branch-patterns.js";
import { noConfigFile } from "../config/load.js";
import { seenFromFolder } from "../config/project-folder.js";
import type { Reading } from "../driver/ports.js";
import { type Author, type DriveFlags, type Event, JOURNAL_VERSION, versionFor } from "../epic/model/events.js";
import { epicBranch } from "../epic/model/names.js";
import { type Epic, isOver, known } from "../epic/model/state.js";
import { FOR_VOLUNTEERS } from "../epic/rules/drive-flags.js";
import { type Estimate, estimate, whyLanesAreWasted } from "../epic/rules/estimate.js";
import { leastRuns } from "../epic/rules/tiers.js";
import { editedTooLate, recorded } from "../epic/rules/tracker-diff.js";
import { driveCommand, driveLine } from "../epic/views/drive-command.js";
import { DroverError } from "../errors.js";
import { filterWarning, refuseFilteredTickets } from "../git/filters.js";
import { epicsIn, openEach, openJournal } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import { takesForks } from "../leases/rules/roster.js";
import type { Mode } from "../modes.js";
import type { TrackedEpic } from "../trackers/contract.js";
import { checkGraph, checkId } from "../trackers/graph.js";
import { commandLine } from "../words.js";
import type { Context } from "./context.js";
import type { FinishedFiles } from "./finished-tickets.js";
import { leaseSettings } from "./lease-settings.js";
import { appendAsPerson, isMerged, signedOffJournal } from "./steer.js";
import { unpushedWarnings } from "./unpushed.js";
import { fixWorkRemote } from "./work-remote.js";

export const UPGRADE =
  "The first release of Drover cannot read this epic's journal, and will ask to be upgraded. Upgrade every machine that runs Drover in this repository.";

export interface SignedOff {
  epic: string;
  /** False if the epic was already signed off, with the same tickets. */
  changed: boolean;
  base: string;
  tickets: number;
  /** The least number of agent runs that it still takes, by tier. */
  leastRuns: Record<Tier, number>;
  /** From the merged tickets of this repository's epics. Null if there are none. */
  estimate: Estimate | null;
  /** What was read in a way that its writer may not have meant, such as an unknown status. */
  warnings: string[];
  /** The command that drives it. */
  driveCommand: string;
}

interface Place {
  repo: string;
  base: string;
}

interface SignoffOptions {
  mode?: Mode;
  /** The branch of an epic that the `drive-epic` skill began. */
  adopt?: string;
  by?: Author;
  nonce?: string;
  /** Sees what would be recorded, inside the append, and throws to refuse it. */
  vet?(epic: Epic, records: Event[]): void;
}

/** Checks the graph, and records the intent and the tickets. */
export async function signoff(context: Context, id: string, options: SignoffOptions = {}): Promise<SignedOff> {
  if (context.guess) throw noConfigFile(context.checkout.root);
  const { directory: root, tracker } = seenFromFolder(context.checkout, context.config);
  if (tracker.kind !== "files") return record(context, id, options, () => []);
  const { checkForLists, withPointer } = await import("../import/pointer.js");
  try {
    return await record(context, id, options, (signedOff) => checkForLists(root, tracker.dir, id, signedOff));
  } catch (error) {
    throw withPointer(error, root, tracker.dir, id);
  }
}

/** `checkForLists` warns of other tools' task lists among the tickets, or refuses them. */
async function record(
  context: Context,
  id: string,
  { mode, adopt, by, nonce, vet }: SignoffOptions,
  checkForLists: (signedOff: boolean) => string[],
): Promise<SignedOff> {
  checkId(id, "EPIC");
  const remember = await context.ports.ticketFiles?.recording();
  const reading = await read(context, id);
  const tips = await context.ports.remote.tips();
  const journal = await openJournal(context.ports, id, tips);
  refuseTask(journal.epic);
  const tracked = reading.tracked(journal.epic);
  if (tracked.tickets.length === 0)
    throw new DroverError("usage", `${tracked.source}: ${id} has no tickets.`, "Add at least one.");
  check(journal.epic, tracked);
  const lists = checkForLists(Boolean(journal.epic.signoff));
  const place = journal.epic.signoff ?? (await placeOf(context, tips));
  if (journal.epic.signoff && adopt && adopt !== epicBranch(journal.epic)) {
    throw new DroverError(
      "usage",
      `${id} is already signed off, on ${epicBranch(journal.epic)}.`,
      "Leave out --adopt.",
    );
  }
  const ofPlace = journal.epic.signoff ? [] : await fixWorkRemote(context, id);
  const past = journal.epic.signoff ? [] : await reading.past({ branch: adopt, base: place.base, tips });

  const decide = (epic: Epic): Event[] => {
    const first = firstEvents(context, epic, place, { adopt });
    const records = reading.news(epic);
    vet?.(epic, records);
    const pinned = epic.modePinned && epic.mode === mode && !records.some(({ type }) => type === "mode-set");
    const pin: Event[] = mode && !pinned ? [{ type: "mode-set", mode, pinned: true, why: "pinned at sign-off" }] : [];
    return [...first, ...records, ...(epic.signoff ? [] : past), ...pin];
  };
  const filtered = await filterWarning(context.checkout);
  const unpushed = await unpushedWarnings(context, place.base, tips.get(place.base));
  const events = await appendAsPerson(context, journal, decide, { by, nonce });
  remember?.(tracked);
  const { epic } = journal;
  const others = await openEach(
    epicsIn(tips).filter((other) => other !== id),
    (other) => openJournal(context.ports, other, tips),
  );
  const wasted = whyLanesAreWasted(epic, context.policy);
  return {
    epic: id,
    changed: events.length > 0,
    base: place.base,
    tickets: epic.tickets.size,
    leastRuns: leastRuns(epic, context.policy),
    estimate: estimate(epic, context.policy, [epic, ...others.opened.map((other) => other.epic)]),
    driveCommand: epic.owner ? driveCommand(epic, context.policy) : driveLine(await firstFlags(context)),
    warnings: [
      ...(wasted ? [wasted] : []),
      ...lists,
      ...ticketWarnings(context, epic, tracked),
      ...ofPlace,
      ...(filtered ? [filtered] : []),
      ...unpushed,
      ...(versionFor(events) > JOURNAL_VERSION || (events.length > 0 && hasRules(context.clone.committer))
        ? [UPGRADE]
        : []),
    ],
  };
}

/** A project that takes work from forks leaves the code to them. It needs a sandbox, so no other asks the store. */
async function firstFlags(context: Context): Promise<DriveFlags> {
  if (!context.config.sandbox) return {};
  const settings = await leaseSettings(context);
  return settings && takesForks(settings) ? FOR_VOLUNTEERS : {};
}

/** The events with which a journal begins. None if it has begun. */
export function firstEvents(
  { config: { folder, branches, maxEpics } }: Context,
  epic: Epic,
  { repo, base }: Place,
  { adopt, task }: { adopt?: string | undefined; task?: true },
): Event[] {
  if (epic.signoff) return [];
  const signedOff: Event = {
    type: "signed-off",
    ...(folder && { folder }),
    repo,
    base,
    branch: adopt ?? epicBranch(epic, branches.epic),
    ...(branches.ticket !== DEFAULT_BRANCHES.ticket && { ticketBranches: branches.ticket }),
    ...(task && { task }),
  };
  return task || maxEpics > 1 ? [signedOff, { type: "lease-separated" }] : [signedOff];
}

function refuseTask({ id, task }: Epic): void {
  const hint = `To ask for a change: ${commandLine("drover", "revise", id)} TEXT`;
  if (task) throw new DroverError("usage", `${id} is a task of \`drover do\`, and has no tickets to read.`, hint);
}

/** Records edits to the tickets, and gives the events. Once the epic is merged, it is the ticket files that may change. */
export async function sync(
  context: Context,
  id: string,
  { markDone = false }: { markDone?: boolean | undefined } = {},
): Promise<{ events: Event[] } & FinishedFiles> {
  const journal = await signedOffJournal(context, id);
  refuseTask(journal.epic);
  if (!context.hosted && (await isMerged(context, journal.epic))) {
    const tracked = await context.tracker.read(id);
    if (!markDone && tracked.tickets.some((ticket) => !journal.epic.tickets.has(ticket.id)))
      throw tooLate(journal.epic);
    const { finishedFiles } = await import("./finished-tickets.js");
    return { events: [], ...finishedFiles(context.checkout.root, journal.epic, tracked, markDone) };
  }
  if (markDone) {
    const why = context.hosted ? "its tickets are not files" : "it is not merged yet";
    throw new DroverError("usage", `The files of ${id} cannot be marked done: ${why}.`, "Leave out --mark-done.");
  }
  const remember = await context.ports.ticketFiles?.recording();
  const reading = await read(context, id);
  const tracked = reading.tracked(journal.epic);
  check(journal.epic, tracked);
  const events = await appendAsPerson(context, journal, reading.news);
  remember?.(tracked);
  return { events, marked: [], unmarked: [], warnings: ticketWarnings(context, journal.epic, tracked) };
}

function ticketWarnings({ hosted }: Context, epic: Epic, tracked: TrackedEpic): string[] {
  const late = (hosted ? [] : editedTooLate(epic, tracked)).map(
    ({ id, source }) =>
      `${source} has changed since ${id} was merged, and no agent will act on that. Put the new work in a new ticket, or run: ${commandLine("drover", "revise", epic.id)} TEXT`,
  );
  return [...(tracked.warnings ?? []), ...late];
}

function tooLate({ id, merged }: Epic): DroverError {
  return new DroverError(
    "usage",
    `${id} is ${merged ? "merged" : "closed"}.`,
    "Put further work in an epic with a new id.",
  );
}

async function read({ tracker, hosted, ports, checkout }: Context, id: string): Promise<Reading> {
  if (hosted) return (await import("../adapters/board/read-epic.js")).readHosted(ports, hosted, id);
  const tracked = await tracker.read(id);
  await refuseFilteredTickets(
    checkout,
    [tracked, ...tracked.tickets].map(({ source }) => source),
  );
  const against = (epic: Epic): TrackedEpic => ports.ticketFiles?.withRecordedStatus(epic, tracked) ?? tracked;
  return {
    tracked: against,
    news: (epic) => recorded(epic, against(epic)),
    async past({ branch }) {
      if (!branch) return [];
      throw new DroverError("usage", "--adopt needs a hosted tracker.", "Set `tracker` in drover.yaml.");
    },
  };
}

/** A blocker may be a ticket that only the journal has: a corrective, or a finished one whose file was removed. */
function check(epic: Epic, tracked: TrackedEpic): void {
  if (isOver(epic)) throw tooLate(epic);
  const kept = [...epic.tickets.values()].filter(({ corrective, end }) => corrective || end).map(({ id }) => id);
  checkGraph({ ...tracked, outsideBlockers: [...tracked.outsideBlockers, ...kept] });
}

/** The base branch, and a name for the repository that is the same in every clone: that of its first commit. */
export async function placeOf({ config, ports, clone }: Context, tips: Tips): Promise<Place> {
  // Where the repository is its own remote, HEAD is only what the user has checked out.
  const usual = ["main", "master"].find((branch) => tips.has(branch));
  const named = config.base ?? (config.remote ? undefined : usual) ?? (await ports.remote.defaultBranch());
  const base = config.base ?? (named && tips.has(named) ? named : usual);
  if (!base || !tips.has(base)) {
    const hint = config.remote
      ? `Push it (${commandLine("git", "push", config.remote, base ?? "HEAD")})`
      : "Commit to it";
    throw new DroverError(
      "usage",
      `${config.remote ?? "The repository"} has no base branch${base ? ` ${base}` : ""}.`,
      `${hint}, or set "base" in drover.yaml.`,
    );
  }
  const { opened } = await openEach(epicsIn(tips), (id) => openJournal(ports, id, tips));
  const repo = opened[0]?.epic.signoff?.repo;
  if (repo) return { repo, base };
  await ports.remote.fetch([base]);
  const root = await clone.git.run(["rev-list", "--first-parent", "--max-parents=0", known(tips.get(base), "a base")]);
  return { repo: root.slice(0, 12), base };
}
