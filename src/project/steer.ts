import { mirror } from "../driver/reconcile/announce.js";
import { baseNews } from "../driver/reconcile/tracker-and-forge.js";
import { type Author, type Event, isSteering } from "../epic/model/events.js";
import type { Epic } from "../epic/model/state.js";
import { ruled } from "../epic/rules/coherence.js";
import { type Command, commanded } from "../epic/rules/commands.js";
import { isReadyToMerge } from "../epic/rules/epic-state.js";
import { adviceOn } from "../epic/views/advice.js";
import { driveCommand } from "../epic/views/drive-command.js";
import { DroverError } from "../errors.js";
import { settingOf } from "../git/checkout.js";
import { type Journal, openJournal, ownEpicsIn, readableJournals } from "../journal/journal.js";
import { checkId } from "../trackers/graph.js";
import { commandLine } from "../words.js";
import type { Context } from "./context.js";

export type { Command };

/** The commands that speak for a person, each in the words with which a worker is refused. */
const PERSONAL: Partial<Record<string, string>> = {
  allow: "allow what a guard stopped",
  tell: "give a ticket a note",
  take: "take a ticket",
  "hand-back": "hand a ticket back",
  revert: "revert a ticket",
  close: "close an epic",
};

export async function requirePersonFor(context: Context, command: string): Promise<void> {
  const personal = PERSONAL[command];
  if (personal) (await import("./require-person.js")).refuseOwnWorker(context, personal);
}

function personOf({ checkout }: Context): Author {
  return { kind: "person", name: settingOf(checkout, "user.name") ?? process.env.USER ?? "a person" };
}

export async function signedOffJournal({ ports }: Context, epic: string): Promise<Journal> {
  checkId(epic, "EPIC");
  const tips = await ports.remote.tips();
  const journal = await openJournal(ports, epic, tips);
  if (journal.epic.signoff) return journal;
  const others = await ownEpicsIn(ports, tips);
  const hint = `Run \`${commandLine("drover", "signoff", epic)}\`${others.length > 0 ? `, or name one of: ${others.join(", ")}` : ""}.`;
  throw new DroverError("usage", `${epic} is not signed off.`, hint);
}

export async function allJournals({ ports }: Context): Promise<Journal[]> {
  return readableJournals(ports, await ports.remote.tips());
}

/** Records what a person did, and gives the events. It needs no lease, so it works while a driver is live. */
export async function appendAsPerson(
  context: Context,
  journal: Journal,
  decide: (epic: Epic) => Event[],
  { by = personOf(context), nonce }: { by?: Author; nonce?: string } = {},
): Promise<Event[]> {
  if (isReadyToMerge(journal.epic) && decide(journal.epic).length > 0) await refuseIfMerged(context, journal.epic);
  let events: Event[] = [];
  const decideAndKeep = (epic: Epic): Event[] => {
    events = decide(epic);
    return events;
  };
  await journal.append(by, decideAndKeep, nonce);
  if (events.some(isSteering)) context.ports.host.nudge?.(journal.epic.id);
  // A live driver mirrors it at its next re-scan, and two writers could each post the same comment.
  if (journal.epic.owner?.exit !== null) await mirror(context.ports, journal.epic);
  journal.remember();
  return events;
}

/** Whether a person has merged the epic, though no drive may have recorded that yet. */
export async function isMerged(context: Context, epic: Epic): Promise<boolean> {
  if (!isReadyToMerge(epic)) return epic.merged;
  const news = await baseNews(context, epic, await context.ports.remote.tips());
  return news.some(({ type }) => type === "epic-merged");
}

/**
 * A person may have merged the epic since the last drive. A command must not make it active again, so this checks
 * first.
 */
async function refuseIfMerged(context: Context, epic: Epic): Promise<void> {
  if (await isMerged(context, epic))
    throw new DroverError("usage", `${epic.id} is merged.`, "Put further work in a new epic.");
}

interface Steered {
  epic: string;
  changed: boolean;
  /** None if it was already so. */
  events: Event[];
  /** What the person should know or do next. */
  advice: string[];
  driveCommand: string;
}

export async function command(context: Context, epic: string, order: Command): Promise<Steered> {
  await requirePersonFor(context, order.command);
  const journal = await signedOffJournal(context, epic);
  const events =
    order.command === "hand-back"
      ? await handBack(context, journal, order)
      : await appendAsPerson(context, journal, (now) => commanded(now, context.policy, order, new Map()));
  const advice = adviceOn(journal.epic, order, events);
  if (order.command === "take")
    advice.push(...(await (await import("./by-hand.js")).handOver(context, journal, order.ticket)));
  return { epic, changed: events.length > 0, events, advice, driveCommand: driveCommand(journal.epic, context.policy) };
}

/**
 * A branch that is not at the ticket's head has a person's work. If a run moves both before the entry lands, the branch is
 * read again: its old tip would make an agent's unfinished work pass for the person's.
 */
async function handBack(
  context: Context,
  journal: Journal,
  order: Extract<Command, { command: "hand-back" }>,
): Promise<Event[]> {
  const headIn = (epic: Epic): string | null | undefined => epic.tickets.get(order.ticket)?.head;
  for (;;) {
    const tips = await journal.refresh();
    const head = headIn(journal.epic);
    const events = await appendAsPerson(context, journal, (now) =>
      headIn(now) === head ? commanded(now, context.policy, order, tips) : [],
    );
    if (events.length > 0 || headIn(journal.epic) === head) return events;
  }
}

interface Ruled {
  epic: string;
  sha: string;
  /** None if the same ruling was already there. */
  events: Event[];
  driveCommand: string;
}

/** Rules on the pending entry whose commit starts with `prefix`, in whichever epic has it. */
export async function rule(context: Context, prefix: string, ruling: string): Promise<Ruled> {
  const wanted = prefix.trim().toLowerCase();
  const found = (await allJournals(context)).flatMap((journal) =>
    journal.epic.verdicts
      .filter(({ sha, flags }) => wanted && flags.length > 0 && sha.startsWith(wanted))
      .map(({ sha }) => ({ journal, sha })),
  );
  const [match] = found;
  if (!match)
    throw new DroverError(
      "usage",
      `No commit that starts with "${prefix}" waits for a ruling.`,
      "`drover status` lists those that do.",
    );
  if (found.some(({ sha }) => sha !== match.sha)) {
    throw new DroverError(
      "usage",
      `"${prefix}" starts more than one commit: ${found.map(({ sha }) => sha).join(", ")}.`,
      "Give more of it.",
    );
  }
  const events = await appendAsPerson(context, match.journal, (epic) => ruled(epic, context.policy, match.sha, ruling));
  const { epic } = match.journal;
  return { epic: epic.id, sha: match.sha, events, driveCommand: driveCommand(epic, context.policy) };
}
