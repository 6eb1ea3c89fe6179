import { stripVTControlCharacters } from "node:util";
import { keepCommands, keepGuess } from "../config/guess.js";
import { recordMerge } from "../driver/reconcile/record-merge.js";
import { isReadyToMerge } from "../epic/rules/epic-state.js";
import { branchToMerge } from "../epic/rules/offered-branch.js";
import { goesOnWith, taskId, taskRecorded } from "../epic/rules/task.js";
import { DroverError } from "../errors.js";
import { filterWarning } from "../git/filters.js";
import { OtherProjectError } from "../journal/errors.js";
import { epicsIn, type Journal, openEach, openJournal } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import { MAX_FILE_KIB } from "../trackers/files.js";
import { knownSecrets } from "../workers/known-secrets.js";
import type { Context } from "./context.js";
import { refuseOwnWorker } from "./require-person.js";
import { firstEvents, placeOf, UPGRADE } from "./signoff.js";
import { appendAsPerson, isMerged } from "./steer.js";
import { uncommittedWarnings, unpushedWarnings } from "./unpushed.js";
import { fixWorkRemote } from "./work-remote.js";

/** Each look at an earlier task costs a fetch. */
const MOST_LOOKED_AT = 3;

export interface TaskOptions {
  /** The task is to mend a base on which `verify` fails, and may start from it. */
  fixesBase?: boolean | undefined;
}

export interface Task {
  epic: string;
  branch: string;
  base: string;
  /** False if the same text was already a task that is not over. */
  isNew: boolean;
  warnings: string[];
}

/** Signs the text off as a task, in one entry. It runs nothing. */
export async function signOffTask(
  context: Context,
  given: string,
  { fixesBase = false }: TaskOptions = {},
): Promise<Task> {
  refuseOwnWorker(context, "start a task");
  const typed = taskText(given);
  const text = await withoutSecrets(context, typed);
  const tips = await context.ports.remote.tips();
  const journal = await journalFor(context, text, tips);
  const isNew = !journal.epic.signoff;
  const place = journal.epic.signoff ?? (await placeOf(context, tips));
  const { opened: others } = await openEach(isNew ? epicsIn(tips) : [], (id) => openJournal(context.ports, id, tips));
  await recordMergedTasks(context, others, tips);
  // Only the first task shuts the first release out, and that matters only where it may be in use.
  const shutsOut = others.length > 0 && !others.some(({ epic }) => epic.hasOwnLease);
  const warnings = [
    ...(text === typed ? [] : ["The text goes to the remote, so what looks like a secret in it is masked."]),
    ...(isNew ? await warningsFor(context, journal.epic.id, place.base, tips) : []),
    ...(shutsOut ? [UPGRADE] : []),
  ];
  if (context.guess) {
    const { checkout, guess, config, isVerifyGiven, commandsOf } = context;
    keepGuess(checkout, guess);
    if (isNew || isVerifyGiven || !commandsOf?.(journal.epic.id)) keepCommands(checkout, journal.epic.id, config);
  }
  await appendAsPerson(context, journal, (epic) => [
    ...firstEvents(context, epic, place, { task: true }),
    ...taskRecorded(epic, text, fixesBase),
  ]);
  return {
    epic: journal.epic.id,
    branch: branchToMerge(journal.epic, context.policy),
    base: place.base,
    isNew,
    warnings,
  };
}

/** With no colours, which the output of a command may bring, and with `\n` line ends. */
export function taskText(given: string): string {
  if (Buffer.byteLength(given) > MAX_FILE_KIB * 1024) {
    const hint = "Shorten it, or commit the bulk of it as a file and name that file.";
    throw new DroverError("usage", `The task is longer than ${MAX_FILE_KIB} KiB.`, hint);
  }
  if (given.includes("\0"))
    throw new DroverError("usage", "The task is not text: it holds a NUL character.", "Give it as UTF-8.");
  const text = stripVTControlCharacters(given).replace(/\r\n?/g, "\n").trim();
  if (/[^\s\p{C}]/u.test(text)) return text;
  throw new DroverError(
    "usage",
    "The task is empty.",
    'Say what you want, as in: drover do "Fix the typo in the greeting"',
  );
}

async function withoutSecrets({ config, checkout }: Context, text: string): Promise<string> {
  if (config.guards.secrets === "off") return text;
  const { maskFor } = await import("../guards/secrets.js");
  return (await maskFor("task", text, knownSecrets(process.env, checkout.root, config.copy)))(text);
}

/** That of the text's task that is not over, or else an empty one. */
async function journalFor(context: Context, text: string, tips: Tips): Promise<Journal> {
  for (let nth = 1; ; nth++) {
    const journal = await openJournal(context.ports, taskId(text, nth), tips).catch((error: unknown) => {
      if (!(error instanceof OtherProjectError)) throw error;
    });
    if (!journal) continue;
    const { epic } = journal;
    if (!epic.signoff || (goesOnWith(epic, text) && !(await isMerged(context, epic)))) return journal;
  }
}

/** Someone who only ever runs `do` has no drive to record these, and each one left open slows `status`. */
async function recordMergedTasks(context: Context, journals: Journal[], tips: Tips): Promise<void> {
  const readyAt = ({ epic }: Journal): number => Date.parse(epic.finish?.at ?? "");
  const ready = journals
    .filter(({ epic }) => epic.task && isReadyToMerge(epic))
    .sort((a, b) => readyAt(b) - readyAt(a));
  for (const journal of ready.slice(0, MOST_LOOKED_AT)) await recordMerge(context, journal, tips);
}

async function warningsFor(context: Context, id: string, base: string, tips: Tips): Promise<string[]> {
  const filtered = await filterWarning(context.checkout);
  return [
    ...(await fixWorkRemote(context, id)),
    ...(filtered ? [filtered] : []),
    ...(await unpushedWarnings(context, base, tips.get(base))),
    ...(await uncommittedWarnings(context, base)),
  ];
}
