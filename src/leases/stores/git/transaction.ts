import { randomUUID } from "node:crypto";
import { type Backoff, backoffMs } from "../../../backoff.js";
import type { Clock } from "../../../clock.js";
import { DroverError } from "../../../errors.js";
import { type Answer, conflictsIn, isRead, type LeaseCommand } from "../../rules/commands.js";
import { type Decision, decide } from "../../rules/decide.js";
import type { Changes } from "../../rules/draft.js";
import type { LeaseEvent } from "../../rules/events.js";
import type { NewCommit, Pushed } from "./branches.js";
import { type ConflictNotes, countUnits } from "./conflicts.js";
import { corrupt, faultOf, finalFault, refusalOf } from "./faults.js";
import {
  type CommitRecord,
  commitMessage,
  fileText,
  headFile,
  type Manifest,
  placeOf,
  range,
  shardOf,
  type Tally,
} from "./format.js";
import { PlaceInLine, patienceMs } from "./line.js";
import { cachedManifest, fetchManifest, type Loaded, loadState, SettingsMoved } from "./load.js";
import { nameOf } from "./location.js";
import type { Pace } from "./pace.js";
import { type Plan, planChanges, planCreation } from "./plan.js";
import { askForQuiet, Quiet } from "./quiet.js";
import type { Inspector, View } from "./view.js";

/** What a push is about to record. */
export interface Entry {
  before: Manifest | undefined;
  commands: readonly LeaseCommand[];
  answers: readonly Answer[];
  now: number;
}

/** What makes a git store a signed log. */
export interface Notary {
  inspect: Inspector;
  /** Whether this client may write to a store with these settings. If not, it gets the reason as its answer. */
  refusal(manifest: Manifest): Answer | undefined;
  sign(view: View, commit: NewCommit, record: CommitRecord, entry: Entry): Promise<NewCommit>;
  landed(view: View): Promise<void>;
}

export interface Context {
  substrate: Manifest["substrate"];
  clock: Clock;
  pace: Pace;
  conflicts: ConflictNotes;
  /** When to give up on a store that answers but is too busy, by the monotonic clock. */
  deadline: number;
  notary?: Notary;
}

/** A batch on many shards loses whenever one of them moves, so it is better retried in parts. */
export class TooWide extends Error {
  /** The positions in the batch of the commands of each shard. */
  constructor(readonly parts: number[][]) {
    super();
  }
}

const REFUSALS_TOLERATED = 5;
const AFTER_REFUSAL: Backoff = { firstMs: 60, jitter: 1 / 3 };
const SETTINGS_RELOADS = 6;

/** Decides a batch and pushes it by compare-and-swap. After a loss it decides again; it never rebases. */
export class Transaction {
  private readonly startedAt: number;
  private readonly place: PlaceInLine;
  private readonly quiet: Quiet;
  private losses = 0;
  private refusals = 0;
  private carried: string[] = [];

  constructor(
    private readonly view: View,
    private readonly context: Context,
  ) {
    this.startedAt = context.clock.monotonic();
    this.place = new PlaceInLine(view, context.clock, context.pace, this.startedAt);
    this.quiet = new Quiet(view, context.clock);
  }

  /** Makes the store, unless someone else does so first. */
  async create(manifest: Manifest): Promise<void> {
    const { view, context } = this;
    while (!view.tip(0)) {
      const now = context.clock.now();
      const plan = await planCreation(view, manifest, now).catch((error: unknown) => {
        if (!view.tip(0)) throw error;
      });
      if (plan && !view.tip(0)) await this.push(plan, [], { before: undefined, commands: [], answers: [], now });
    }
  }

  async commit(commands: readonly LeaseCommand[]): Promise<Answer[]> {
    const { view, context } = this;
    const answers = await this.withManifest((manifest) => this.attempt(manifest, commands));
    context.conflicts.add([...this.carried, ...conflictsIn(commands, answers)]);
    if (view.moved.size > 0) context.pace.sawCache([...view.moved], true);
    return answers;
  }

  /** What the commands would do to the store as it is now. Nothing is written. */
  preview(commands: readonly LeaseCommand[]): Promise<Decision> {
    return this.withManifest(async (manifest) => {
      const loaded = await loadState(this.view, manifest, commands, () => true);
      return decide(loaded.state, commands, this.now(loaded));
    });
  }

  /** Runs `attempt` until it has a result, each time with the best known settings. */
  private async withManifest<T>(attempt: (manifest: Manifest) => Promise<T | undefined>): Promise<T> {
    const { view, context } = this;
    const { location } = view.branches;
    const cached = cachedManifest(view);
    let manifest = cached?.substrate === context.substrate ? cached : await fetchManifest(view);
    for (let reloads = 0; ; ) {
      if (manifest.substrate !== context.substrate) {
        throw corrupt(
          location,
          `it is a ${manifest.substrate} store, so its address starts with ${manifest.substrate}+`,
        );
      }
      try {
        const result = await attempt(manifest);
        if (result !== undefined) return result;
      } catch (error) {
        if (!(error instanceof SettingsMoved)) throw error;
        if (++reloads > SETTINGS_RELOADS) throw corrupt(location, "a shard is missing, or has other settings");
        manifest = await fetchManifest(view, manifest);
      }
    }
  }

  /** Undefined if it must be tried again. */
  private async attempt(manifest: Manifest, commands: readonly LeaseCommand[]): Promise<Answer[] | undefined> {
    const { view, context } = this;
    const { pace, notary } = context;
    const onlyReads = commands.every(isRead);
    const loaded = await loadState(view, manifest, commands, (shard) => onlyReads || pace.wantsFresh(shard));
    const before = { ...manifest, settings: loaded.state.settings };
    const now = this.now(loaded);
    const { answers, changes } = decide(loaded.state, commands, now);
    const refusal = changes && notary?.refusal(before);
    if (!changes || refusal) {
      // An answer that pushes nothing has no swap to prove that the cache was current.
      const unproven = loaded.read.filter((shard) => !view.fresh.has(shard));
      const assumed = unproven.map((shard) => view.tip(shard));
      await view.fetch(unproven);
      if (unproven.some((shard, index) => view.tip(shard) !== assumed[index])) return undefined;
      return refusal ? this.refuseWrites(loaded, commands, refusal) : answers;
    }
    if (!changes.settings && (await this.waitForOthers(loaded, changes, now))) return undefined;
    const plan = await planChanges(view, before, changes, loaded.guarded, now);
    if (!changes.settings) plan.recordWaits((shard) => this.place.waitMs(shard));
    if (await this.push(plan, changes.events, { before, commands, answers, now })) return answers;
    // A log has one writer, and records nothing but requests.
    if (changes.settings && !notary) {
      const entry = { before, commands: [], answers: [], now };
      await askForQuiet(view, before, context.clock, (ask) => new Transaction(view, context).push(ask, [], entry));
    }
    const homes = commands.map((command) => homeOf(command, before));
    const parts = [...new Set(homes)].map((home) => range(homes.length).filter((index) => homes[index] === home));
    if (this.losses >= 2 && parts.length > 1) throw new TooWide(parts);
    return undefined;
  }

  /** True if it waited for a change of settings or for older writers, and fetched the shards again. */
  private async waitForOthers({ guarded, state }: Loaded, changes: Changes, now: number): Promise<boolean> {
    // Half of the time is kept for racing, before the store counts as too busy.
    const longestMs = Math.min((this.context.deadline - this.startedAt) / 2, patienceMs(state.grants, changes, now));
    return (await this.quiet.keep(guarded)) || this.place.holdBack(guarded, longestMs);
  }

  private refuseWrites(loaded: Loaded, commands: readonly LeaseCommand[], refusal: Answer): Answer[] {
    return commands.flatMap((each) =>
      isRead(each) ? decide(loaded.state, [each], this.now(loaded)).answers : refusal,
    );
  }

  /** A log's time never goes back. */
  private now({ read }: Loaded): number {
    const floors = this.context.notary ? read.map((shard) => this.view.require(headFile(shard)).order + 1) : [];
    return Math.max(this.context.clock.now(), ...floors);
  }

  /** True if it landed. If not, the view has been fetched again. */
  private async push(plan: Plan, events: LeaseEvent[], entry: Entry): Promise<boolean> {
    const { view, context } = this;
    const { clock, pace } = context;
    const swaps = await view.branches.write(await this.commitsOf(plan, events, entry));
    const shards = swaps.map(({ shard }) => shard);
    const sentAt = clock.monotonic();
    const pushed = await view.branches.push(swaps);
    const pushMs = clock.monotonic() - sentAt;
    if (pushed.outcome === "landed") {
      for (const swap of swaps) view.advance(swap, plan.touch(swap.shard), plan.fromScratch);
      if (plan.manifest.settings !== entry.before?.settings) {
        view.branches.cache.keepNote("manifest", JSON.stringify(plan.manifest));
      }
      await context.notary?.landed(view);
      pace.sawCache(shards, view.moved.size > 0);
      pace.won(shards, pushMs);
    } else {
      if (pushed.outcome === "refused") await pace.backOff(++this.losses, pushMs);
      await view.fetch(shards, plan.fromScratch);
      if (!swaps.every(({ shard, to }) => view.tip(shard) === to)) {
        const moved = swaps.some(({ shard, from }) => view.tip(shard) !== from);
        await this.allowRetry(pushed, moved, entry);
        return false;
      }
    }
    this.carried = [];
    return true;
  }

  private async allowRetry(
    pushed: Exclude<Pushed, { outcome: "landed" }>,
    moved: boolean,
    entry: Entry,
  ): Promise<void> {
    const { location } = this.view.branches;
    const { clock, deadline } = this.context;
    // A signed request is good only once, so deciding it again could deny what has in fact been granted.
    const isSigned = entry.commands.some(({ proof }) => typeof proof === "object");
    const isUnknown = pushed.outcome === "unknown";
    this.refusals = moved ? 0 : this.refusals + 1;
    const fault = faultOf(location, "push to", pushed.result);
    if (isUnknown && !moved) throw fault;
    if (isUnknown && isSigned) throw finalFault(fault);
    if (this.refusals > REFUSALS_TOLERATED) throw refusalOf(location, pushed.result);
    if (clock.monotonic() > deadline) {
      const message = `The lease store at ${nameOf(location)} is too busy: ${this.losses} pushes lost their race.`;
      throw new DroverError("unavailable", message, "Try again. `drover lease stats` says if it needs more shards.");
    }
    // Nothing moved, so a rival may still hold the lock of the branch.
    if (!moved) await clock.sleep(backoffMs(AFTER_REFUSAL, this.refusals, Math.random));
  }

  private async commitsOf(plan: Plan, events: LeaseEvent[], entry: Entry): Promise<NewCommit[]> {
    const nonce = randomUUID();
    const [first] = plan.shards.keys();
    const homes = events.map(({ work_unit_id: unit }) => {
      const home = unit === null ? first : shardOf(placeOf(unit), plan.manifest.settings.shards);
      return home !== undefined && plan.shards.has(home) ? home : first;
    });
    const commits = [...plan.shards].map(([shard, values]) => {
      const own = [...events.entries()].filter(([position]) => homes[position] === shard);
      const record: CommitRecord = { nonce, events: own, tally: shard === first ? this.tally(entry) : undefined };
      const files = new Map([...values].map(([path, value]) => [path, fileText(value)]));
      const { fromScratch, order: timeMs } = plan;
      const commit = {
        shard,
        parent: this.view.tip(shard),
        fromScratch,
        files,
        timeMs,
        message: commitMessage(record, timeMs),
      };
      return this.context.notary?.sign(this.view, commit, record, entry) ?? commit;
    });
    return Promise.all(commits);
  }

  private tally({ commands, answers }: Entry): Tally {
    this.carried.push(...this.context.conflicts.take());
    const attempts = commands.filter((command) => !isRead(command)).length - conflictsIn(commands, answers).length;
    const waitedMs = Math.round(attempts * (this.context.clock.monotonic() - this.startedAt));
    const conflicts = countUnits(this.carried.map((unit) => [unit, 1]));
    return { attempts, retries: attempts * this.losses, failedPushes: this.losses, waitedMs, conflicts };
  }
}

export function homeOf(command: LeaseCommand, { settings }: Manifest): number {
  return "unit" in command ? shardOf(placeOf(command.unit), settings.shards) : 0;
}
