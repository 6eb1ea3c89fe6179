import { backoffMs } from "../backoff.js";
import { isoTime } from "../clock.js";
import type { Entry } from "../epic/model/events.js";
import type { Epic } from "../epic/model/state.js";
import { isActive } from "../epic/rules/epic-state.js";
import { DiskFullError, DroverError, messageOf } from "../errors.js";
import { RewrittenError } from "../journal/errors.js";
import { boot } from "./boot.js";
import { type ChoiceOptions, chooseEpic } from "./choose-epic.js";
import type { Exit } from "./loop/loop.js";
import type { Ports } from "./ports.js";
import { tell } from "./reconcile/announce.js";
import { isOutage, retryingOutages } from "./retry-outages.js";
import { newRun, type Setting } from "./run/run.js";
import { probe } from "./steps/probe-model.js";

const HOUR_MS = 3_600_000;
/** Under `--once`, how long `chooseEpic` retries during an outage. */
const BRIEF_OUTAGE_LIMIT_MS = 10_000;

export interface DriveRequest extends ChoiceOptions {
  /** When the epic parks, release the lease and keep looking for work, instead of exiting. */
  watch?: boolean;
  /** Stops the workers, saves their work, and parks. */
  signal?: AbortSignal;
}

export interface Driven extends Exit {
  epic?: Epic;
  /** With the exit `no-op`: another driver is live. */
  otherDriver?: true;
  /** With the exit `error`. */
  error?: unknown;
  /** When the usage limit that parked it resets. */
  retryAt?: string | null;
}

/**
 * Chooses an epic, and drives it until it parks. It starts again after a usage limit and, with `watch`, after any park.
 */
export async function drive(setting: Setting, options: DriveRequest = {}): Promise<Driven> {
  const { ports, config } = setting;
  const signal = options.signal ?? new AbortController().signal;
  const beat = heart(ports);
  let { takeOver } = options;
  // No jitter: only one driver is parked, and `pollEvery` is the user's own choice.
  const polling = { firstMs: config.pollEveryMs, longestMs: Math.max(HOUR_MS, config.pollEveryMs), jitter: 0 };
  let parks = 0;
  let lastReason = "";
  for (;;) {
    const driven = await driveOnce(setting, { ...options, takeOver, signal }, beat);
    takeOver = false;
    const { exit, reason, error, epic, retryAt } = driven;
    const resetsInMs = retryAt && exit === "parked" ? Date.parse(retryAt) - ports.clock.now() : 0;
    const watching =
      options.watch && (exit === "error" ? isOutage(error) : exit !== "bloat-handoff" && exit !== "taken-over");
    if (options.once || signal.aborted || !(watching || retryAt)) return driven;

    if (reason !== lastReason)
      ports.report({ type: "note", text: `${reason} ${retryAt ? `Waiting until ${retryAt}.` : "Watching."}` });
    lastReason = reason;
    // What only a person can mend, such as a login, is tried less and less often.
    parks = epic?.environment || epic?.capacity ? parks + 1 : 0;
    const pauseMs = backoffMs(polling, parks + 1, ports.random);
    await ports.clock.sleep(retryAt ? Math.max(0, Math.min(resetsInMs, config.pollEveryMs)) : pauseMs, signal);
    if (signal.aborted) return { exit: "parked", reason: "A signal asked it to stop.", epic };
  }
}

async function driveOnce(plain: Setting, options: DriveRequest & { signal: AbortSignal }, beat: Beat): Promise<Driven> {
  const { outageLimitMs } = plain.config;
  let retryForMs = options.once ? Math.min(outageLimitMs, BRIEF_OUTAGE_LIMIT_MS) : outageLimitMs;
  const ports = retryingOutages(plain.ports, () => retryForMs, options.signal);
  const setting = { ...plain, ports };
  let epic: Epic | undefined;
  try {
    const { go, journal, reason, otherDriver } = await chooseEpic(setting, options);
    epic = journal?.epic;
    await beat(go ? `go: ${reason}` : `no-op: ${reason}`, HOUR_MS);
    if (!go) return { exit: "no-op", reason, epic, otherDriver };
    // If the disk is still full, stop here: recording the same park at each drive would use up the last of the room.
    if (journal.epic.environment && journal.epic.owner?.exit !== null) ports.host.checkRoom?.();

    const run = newRun(setting, journal);
    journal.listeners.add((entry: Entry) => ports.report({ type: "entry", epic: journal.epic, entry }));
    try {
      const probed = isActive(journal.epic) ? await probe(run, options.signal) : { restored: [] };
      // The model is still unavailable, so stay parked, unless there is a dead run to clean up after or a
      // `--take-over`.
      if (!probed.restored && !options.takeOver && journal.epic.owner?.exit !== null)
        return { exit: "parked", reason: probed.why, epic, retryAt: future(ports, probed.retryAt) };
      retryForMs = outageLimitMs;
      const exit = await boot(run, {
        ...options,
        reason,
        restored: probed.restored ?? [],
        pulse: () => beat(`go: ${reason}`, 24 * HOUR_MS),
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
    return { ...(await failure(ports, ports.host.asDiskFull(error) ?? error, epic)), epic };
  }
}

function future({ clock }: Ports, time: string | null): string | null {
  return time && Date.parse(time) > clock.now() ? time : null;
}

/**
 * Reports an error once a day, and again if the epic has moved on. This host remembers that, as the journal may be
 * down.
 */
async function failure(ports: Ports, error: unknown, epic: Epic | undefined): Promise<Driven> {
  const why = messageOf(error);
  const key = `error:${why.slice(0, 60)}:${epic?.lastProgress?.seq ?? ""}:${isoTime(ports.clock.now()).slice(0, 10)}`;
  const hint = error instanceof DroverError ? error.hint : "";
  if (ports.host.firstTime(key))
    await tell(ports, {
      kind: "error",
      key,
      epic: epic?.id ?? null,
      why: `${why} ${hint}`.trim(),
      command: "drover drive",
    });
  return error instanceof RewrittenError || error instanceof DiskFullError
    ? { exit: "parked", reason: `${why} ${hint}` }
    : { exit: "error", reason: why, error };
}

type Beat = (outcome: string, everyMs: number) => Promise<void>;

/** Refreshes the heartbeat if the outcome is new, or the last beat is older than `everyMs`. A failure stops nothing. */
function heart({ remote, clock, host, report }: Ports): Beat {
  let last = { kind: "", at: 0 };
  return async (outcome, everyMs) => {
    const kind = outcome.slice(0, outcome.indexOf(":"));
    if (kind === last.kind && clock.now() - last.at < everyMs) return;
    last = { kind, at: clock.now() };
    await remote.beat({ at: isoTime(last.at), host: host.name, outcome }).catch((error: unknown) => {
      report({ type: "note", text: `The heartbeat was not refreshed: ${messageOf(error)}` });
    });
  };
}
