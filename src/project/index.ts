import type { Progress } from "../driver/ports.js";
import type { ExitKind } from "../epic/model/events.js";
import type { Command } from "../epic/rules/commands.js";
import type { Imported, ImportOptions } from "../import/import.js";
import type { Mode } from "../modes.js";
import type { Context } from "./context.js";
import { driveEpic } from "./drive.js";
import { type FollowOptions, follow, type WorkerOutput } from "./follow.js";
import { importList } from "./import.js";
import { type LoggedEvent, log, loggedEvents } from "./log.js";
import { openContext } from "./open.js";
import { type SignedOff, signoff, sync } from "./signoff.js";
import { type EpicStatus, status, statusOfAll } from "./status.js";
import { command, rule } from "./steer.js";
import { signOffTask, type TaskOptions } from "./task.js";

export interface DriveOptions {
  epic?: string;
  /** Never wait, and stop after `seamBudget` changes of a ticket's state. */
  once?: boolean;
  /** When the epic parks, keep looking for work until the signal aborts. */
  watch?: boolean;
  /** Stops the workers, saves their work, and parks. */
  signal?: AbortSignal;
  /** If it throws, the drive parks and then throws the same. */
  onEvent?(event: LoggedEvent): void;
}

export interface DriveResult {
  exit: ExitKind;
  reason: string;
}

type DoOptions = TaskOptions & Pick<DriveOptions, "signal" | "onEvent">;

/** `branch` is verified and reviewed only if `state` is `ready-for-human-merge`. Otherwise `waitingOn` says why not. */
type DoResult = DriveResult &
  Pick<EpicStatus, "epic" | "branch" | "state" | "nothingToMerge" | "waitingOn" | "warnings">;

/** What the commands of the same names do. A method that gives a boolean says whether anything changed. */
export interface Project {
  /** It throws where the command would exit `error`. The same text again goes on with its task. */
  do(text: string, options?: DoOptions): Promise<DoResult>;
  /** A relative path is from the repository's root. */
  import(path: string, options?: ImportOptions): Promise<Imported>;
  signoff(epic: string, options?: { mode?: Mode; adopt?: string }): Promise<SignedOff>;
  /** With `markDone`, it sets the status in the files of a merged epic's finished tickets. */
  sync(epic: string, options?: { markDone?: boolean }): Promise<boolean>;
  /** It throws where the command would exit `error`. */
  drive(options?: DriveOptions): Promise<DriveResult>;
  status(epic: string): Promise<EpicStatus>;
  epics(): Promise<EpicStatus[]>;
  log(epic: string, ticket?: string): Promise<LoggedEvent[]>;
  /** As `log --follow`. It ends when the signal aborts, or the epic is merged or closed. */
  follow(epic: string, options?: FollowOptions): AsyncIterable<LoggedEvent | WorkerOutput>;
  /** A command that steers an epic, such as `answer`, `tell` or `revert`. */
  command(epic: string, command: Command): Promise<boolean>;
  ruleCoherence(sha: string, ruling: string): Promise<boolean>;
  close(): Promise<void>;
}

/** The repository at `directory`, with its drover.yaml. With `guessConfig` it needs none, as long as it is for `do`. */
export async function openProject(
  directory = ".",
  { guessConfig, verify }: { guessConfig?: boolean; verify?: string } = {},
): Promise<Project> {
  const context = await openContext(directory, { guessConfig, verify });
  return {
    async do(text, { fixesBase, signal, onEvent } = {}) {
      const { epic, warnings } = await signOffTask(context, text, { fixesBase });
      const result = await driveWith(context, { epic, signal, onEvent });
      const { branch, state, nothingToMerge, waitingOn } = await status(context, epic);
      return { ...result, epic, branch, state, nothingToMerge, waitingOn, warnings };
    },
    import: (path, options) => importList(context, path, options),
    signoff: (epic, options) => signoff(context, epic, options),
    async sync(epic, options) {
      const { events, marked } = await sync(context, epic, options);
      return events.length + marked.length > 0;
    },
    drive: (options = {}) => driveWith(context, options),
    status: (epic) => status(context, epic),
    epics: () => statusOfAll(context),
    log: (epic, ticket) => log(context, epic, ticket),
    follow: (epic, options) => follow(context, epic, options),
    command: async (epic, order) => (await command(context, epic, order)).changed,
    ruleCoherence: async (sha, ruling) => (await rule(context, sha, ruling)).events.length > 0,
    close: () => context.close(),
  };
}

async function driveWith(context: Context, { epic, once, watch, signal, onEvent }: DriveOptions): Promise<DriveResult> {
  // What `onEvent` throws parks the drive as a signal does, and is thrown from here once the work is saved.
  const thrown: unknown[] = [];
  const stop = new AbortController();
  const report = (progress: Progress): void => {
    if (progress.type !== "entry" || !onEvent || thrown.length > 0) return;
    try {
      // A copy, because the epic's state shares objects with its events.
      for (const event of loggedEvents(progress.epic.id, progress.epic.seq, structuredClone(progress.entry)))
        onEvent(event);
    } catch (error) {
      thrown.push(error);
      stop.abort();
    }
  };
  const { exit, reason, error } = await driveEpic(
    context,
    { epic, once, watch, signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal },
    report,
  );
  if (thrown.length > 0) throw thrown[0];
  if (exit === "error") throw error;
  return { exit, reason };
}
