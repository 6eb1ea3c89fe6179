import { backoffMs } from "../backoff.js";
import type { Epic } from "../epic/model/state.js";
import { PROBE_EVERY_MS } from "../epic/rules/fallback.js";
import { messageOf } from "../errors.js";
import type { Choice, ChoiceOptions, Skips } from "./choose-epic.js";
import { type DriveParts, driveOnce, idle, look } from "./drive-once.js";
import { type Driven, together } from "./driven.js";
import { heart } from "./heartbeat.js";
import { SharedLanes } from "./loop/shared-lanes.js";
import { isOutage } from "./retry-outages.js";
import type { Setting } from "./run/run.js";

const HOUR_MS = 3_600_000;
/** Among the exits, the key of a look that failed. No lease has it. */
const LOOK = " ";
const STOPPED = { exit: "parked", reason: "A signal asked it to stop." } as const;

export interface DriveRequest extends ChoiceOptions {
  /** When the epic parks, release the lease and keep looking for work, instead of exiting. */
  watch?: boolean;
  /** Stops the workers, saves their work, and parks. */
  signal?: AbortSignal;
}

/**
 * Chooses an epic for each lease, and drives them side by side until they park. One starts again after a usage limit
 * and, with `watch`, after any park.
 */
export function drive(setting: Setting, request: DriveRequest = {}): Promise<Driven> {
  return new Drive(setting, request).toTheEnd();
}

class Drive {
  private readonly parts: DriveParts;
  /** The leases that are being served. */
  private readonly serving = new Map<string, Promise<void>>();
  /** How it last ended, by lease. */
  private readonly exits = new Map<string, Driven>();
  /** Aborts when the drive is not to watch, or no longer. */
  private readonly unwatched = new AbortController();
  private alarm = new AbortController();
  /** Whether a run has ended since the last look. Its epic may have made room for another. */
  private hasRun = false;
  private lastNote = "";

  constructor(
    private readonly setting: Setting,
    private readonly request: DriveRequest,
  ) {
    const { epic, once, watch, signal = new AbortController().signal } = request;
    this.parts = {
      epic,
      once,
      signal,
      lanes: new SharedLanes(setting.policy),
      beat: heart(setting.ports),
      running: new Map(),
    };
    if (!watch) this.unwatched.abort();
  }

  async toTheEnd(): Promise<Driven> {
    const { ports, config, policy } = this.setting;
    const { epic, once, signal } = this.parts;
    let hasSeveral = !epic && !once && policy.maxEpics > 1;
    for (let isFirst = true; ; isFirst = false) {
      await this.startRuns(isFirst);
      hasSeveral ||= !once && this.exits.size + this.serving.size > 1;
      if (hasSeveral && this.serving.size > 0) await ports.clock.sleep(config.pollEveryMs, this.alarm.signal);
      const isBloated = [...this.exits.values()].some(({ exit }) => exit === "bloat-handoff");
      if (!hasSeveral || signal.aborted || isBloated) await Promise.all(this.serving.values());
      if (this.serving.size > 0) continue;

      const driven = together([...this.exits.values()]);
      if (once || signal.aborted || isBloated) return driven;
      if (!this.isWatching) {
        if (hasSeveral && this.hasRun) continue;
        return driven;
      }
      this.note(`${driven.reason} Watching.`);
      await ports.clock.sleep(config.pollEveryMs, signal);
      if (signal.aborted) return { ...STOPPED, epic: driven.epic };
    }
  }

  private get isWatching(): boolean {
    return !this.unwatched.signal.aborted;
  }

  /** Looks at each lease that is not being served, and serves those that have work. */
  private async startRuns(isFirst: boolean): Promise<void> {
    const { exits, serving } = this;
    const isAfresh = isFirst || (this.isWatching && serving.size === 0);
    this.alarm = new AbortController();
    this.hasRun = false;
    for (const [lease, { exit }] of exits) if (this.isWatching || exit === "no-op") exits.delete(lease);
    // What is being served now may end during the look, whose reading of it is then out of date.
    const busy = new Set(serving.keys());
    const skips: Skips = (lease, epics) => busy.has(lease) || this.isDoneWith(exits.get(lease), epics);
    const parts = { ...this.parts, takeOver: isFirst && this.request.takeOver };
    const choices = await look(this.setting, parts, isAfresh ? undefined : skips);
    if (!Array.isArray(choices)) return this.end(LOOK, choices);

    exits.delete(LOOK);
    for (const choice of choices) {
      const { lease } = choice;
      if (!choice.go) this.end(lease, idle(choice));
      else {
        const ending = this.serve(parts, choice).catch(
          (error: unknown): Driven => ({ exit: "error", reason: messageOf(error), error }),
        );
        serving.set(
          lease,
          ending.then((driven) => this.served(lease, driven)),
        );
      }
    }
  }

  /** A drive that does not watch returns to an epic only while it waits for others, and only after a person's word. */
  private isDoneWith(last: Driven | undefined, epics: Epic[]): boolean {
    if (!last) return false;
    const [left, now] = [last.epic, epics.find(({ id }) => id === last.epic?.id)];
    const hasNews = !!left && !!now && now.seq > left.seq && now.owner?.run === left.owner?.run;
    return !hasNews || last.exit !== "parked" || this.serving.size === 0;
  }

  private served(lease: string, driven: Driven): void {
    this.serving.delete(lease);
    this.end(lease, driven);
    this.hasRun ||= driven.exit !== "no-op";
    if (this.serving.size === 0 || (this.hasRun && !this.isWatching)) this.alarm.abort();
  }

  private end(lease: string, driven: Driven): void {
    const last = this.exits.get(lease);
    const addsNothing = last && last.exit !== "no-op" && driven.exit === "no-op";
    this.exits.set(lease, addsNothing ? { ...last, epic: driven.epic ?? last.epic } : driven);
    if (endsWatch(driven)) this.unwatched.abort();
  }

  /** Makes the run that was chosen, and another after each park that time may lift. */
  private async serve(parts: DriveParts, choice: Choice): Promise<Driven> {
    const { ports, config } = this.setting;
    const { once, signal } = parts;
    // No jitter: only one driver is parked, and `pollEvery` is the user's own choice.
    const longestMs = Math.max(config.fallback?.length ? PROBE_EVERY_MS : HOUR_MS, config.pollEveryMs);
    const polling = { firstMs: config.pollEveryMs, longestMs, jitter: 0 };
    let driven = await driveOnce(this.setting, parts, choice);
    for (let parks = 1; ; parks++) {
      const { exit, reason, epic, retryAt } = driven;
      const isBroken = this.isWatching && !endsWatch(driven) && (epic?.environment || epic?.capacity);
      if (once || signal.aborted || !(isBroken || retryAt)) return driven;

      this.note(`${reason} ${retryAt ? `Waiting until ${retryAt}.` : "Watching."}`);
      const resetsInMs = retryAt && exit === "parked" ? Date.parse(retryAt) - ports.clock.now() : 0;
      // What only a person can mend, such as a login, is tried less and less often.
      if (retryAt) await ports.clock.sleep(Math.max(0, Math.min(resetsInMs, config.pollEveryMs)), signal);
      else
        await ports.clock.sleep(
          backoffMs(polling, parks + 1, ports.random),
          AbortSignal.any([signal, this.unwatched.signal]),
        );
      if (signal.aborted) return { ...STOPPED, epic };
      if (!retryAt && !this.isWatching) return driven;

      const choices = await look(this.setting, this.parts, (lease) => lease !== choice.lease);
      if (!Array.isArray(choices)) return choices;
      driven = await driveOnce(
        this.setting,
        this.parts,
        choices[0] ?? { ...choice, go: false, reason: "There is nothing to do." },
      );
    }
  }

  private note(text: string): void {
    if (text !== this.lastNote) this.setting.ports.report({ type: "note", text });
    this.lastNote = text;
  }
}

function endsWatch({ exit, error }: Driven): boolean {
  return exit === "error" ? !isOutage(error) : exit === "bloat-handoff" || exit === "taken-over";
}
