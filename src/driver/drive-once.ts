import { isoTime } from "../clock.js";
import type { Entry } from "../epic/model/events.js";
import type { Epic } from "../epic/model/state.js";
import { ownFlags } from "../epic/rules/drive-flags.js";
import { isActive } from "../epic/rules/epic-state.js";
import { driveLine } from "../epic/views/drive-command.js";
import { DiskFullError, DroverError, messageOf } from "../errors.js";
import { RewrittenError, rewrittenHint } from "../journal/errors.js";
import type { Journal } from "../journal/journal.js";
import { boot } from "./boot.js";
import { type Choice, type ChoiceOptions, chooseEpics, type Skips } from "./choose-epic.js";
import type { Driven } from "./driven.js";
import type { Beat } from "./heartbeat.js";
import type { SharedLanes } from "./loop/shared-lanes.js";
import type { Ports } from "./ports.js";
import { tell } from "./reconcile/announce.js";
import { retryingOutages } from "./retry-outages.js";
import { newRun, type Setting } from "./run/run.js";
import { probe } from "./steps/probe-model.js";

const HOUR_MS = 3_600_000;
/** Under `--once`, how long `chooseEpics` retries during an outage. */
const BRIEF_OUTAGE_LIMIT_MS = 10_000;

/** What the runs of one drive have in common. */
export interface DriveParts extends ChoiceOptions {
  signal: AbortSignal;
  lanes: SharedLanes;
  beat: Beat;
  running: Map<string, Journal>;
}

function firstLimitMs({ config }: Setting, { once }: DriveParts): number {
  return once ? Math.min(config.outageLimitMs, BRIEF_OUTAGE_LIMIT_MS) : config.outageLimitMs;
}

/** `chooseEpics`, with a heartbeat. If it fails, it gives the drive's exit. */
export async function look(plain: Setting, options: DriveParts, skips?: Skips): Promise<Choice[] | Driven> {
  const ports = retryingOutages(plain.ports, () => firstLimitMs(plain, options), options.signal);
  try {
    const choices = await chooseEpics({ ...plain, ports }, options, skips);
    const shown = choices.find(({ go }) => go) ?? (skips ? undefined : choices[0]);
    if (shown) await options.beat(`${shown.go ? "go" : "no-op"}: ${shown.reason}`, HOUR_MS);
    return choices;
  } catch (error) {
    return failure({ ...plain, ports }, options, error, undefined);
  }
}

export function idle({ reason, journal, otherDriver }: Choice): Driven {
  return { exit: "no-op", reason, epic: journal?.epic, otherDriver };
}

/** Makes the run that was chosen, if one was. */
export async function driveOnce(plain: Setting, options: DriveParts, choice: Choice): Promise<Driven> {
  if (!choice.go) return idle(choice);
  const { journal, reason } = choice;
  const { epic } = journal;
  let retryForMs = firstLimitMs(plain, options);
  const ports = retryingOutages(plain.ports, () => retryForMs, options.signal);
  journal.use(ports);
  options.running.set(epic.id, journal);
  try {
    // If the disk is still full, stop here: recording the same park at each drive would use up the last of the room.
    if (journal.epic.environment && journal.epic.owner?.exit !== null) ports.host.checkRoom?.();

    const run = newRun({ ...plain, ports }, journal);
    journal.listeners.add((entry: Entry) => ports.report({ type: "entry", epic: journal.epic, entry }));
    try {
      const probed = await probe(run, options.signal);
      // The model is still unavailable, so stay parked, unless there is a dead run to clean up after or a
      // `--take-over`.
      if (!probed.restored && !options.takeOver && journal.epic.owner?.exit !== null)
        return { exit: "parked", reason: probed.why, epic, retryAt: future(ports, probed.retryAt) };
      retryForMs = plain.config.outageLimitMs;
      const exit = await boot(run, {
        ...options,
        reason,
        restored: probed.restored ?? [],
        pulse: () => options.beat(`go: ${reason}`, 24 * HOUR_MS),
        hurry: () => {
          retryForMs = 0;
        },
      });
      return {
        ...exit,
        epic,
        retryAt: exit.exit === "parked" && isActive(journal.epic) ? journal.epic.capacity?.retryAt : null,
      };
    } finally {
      await run.workspaces.close();
      journal.remember();
    }
  } catch (error) {
    return { ...(await failure({ ...plain, ports }, options, error, epic)), epic };
  } finally {
    options.running.delete(epic.id);
  }
}

function future({ clock }: Ports, time: string | null): string | null {
  return time && Date.parse(time) > clock.now() ? time : null;
}

/**
 * Reports an error once a day, and again if the epic has moved on. This host remembers that, as the journal may be
 * down.
 */
async function failure(
  { ports, policy }: Setting,
  options: DriveParts,
  caught: unknown,
  epic: Epic | undefined,
): Promise<Driven> {
  const error = ports.host.asDiskFull(caught) ?? caught;
  const flags = ownFlags(policy);
  const why = messageOf(error);
  const key = `error:${why.slice(0, 60)}:${epic?.lastProgress?.seq ?? ""}:${isoTime(ports.clock.now()).slice(0, 10)}`;
  const usual = error instanceof DroverError ? error.hint : "";
  const hint = error instanceof RewrittenError ? rewrittenHint(error.epic, flags) : usual;
  if (ports.host.firstTime(key))
    await tell(ports, {
      kind: "error",
      key,
      epic: epic?.id ?? null,
      why: `${why} ${hint}`.trim(),
      command: driveLine(flags, ...(options.epic ? [options.epic] : [])),
    });
  return error instanceof RewrittenError || error instanceof DiskFullError
    ? { exit: "parked", reason: `${why} ${hint}` }
    : { exit: "error", reason: why, error };
}
