import type { Changes } from "../../rules/draft.js";
import { countsAgents, type Settings } from "../../rules/settings.js";
import type { Grant, Mark } from "../../rules/state.js";
import { corrupt } from "./faults.js";
import {
  allGrantsFiles,
  allMarksFiles,
  type File,
  type GrantsFile,
  grantsFile,
  type Head,
  headFile,
  type Manifest,
  manifestFile,
  marksFile,
  range,
  storedTopic,
} from "./format.js";
import { loadChecked } from "./load.js";
import type { View } from "./view.js";

/** The new content of files, by shard and path. Each shard in it gets a commit, even one with no files here. */
export class Plan {
  readonly shards = new Map<number, Map<string, unknown>>();

  constructor(
    private readonly view: View,
    /** The settings as they will be. */
    readonly manifest: Manifest,
    readonly fromScratch: boolean,
    /** The time of the push in the store's history. */
    public order: number,
  ) {}

  touch(shard: number): Map<string, unknown> {
    const files = this.shards.get(shard) ?? new Map();
    this.shards.set(shard, files);
    return files;
  }

  set<T>(file: File<T>, value: T): void {
    this.touch(file.shard).set(file.path, value);
  }

  /** This plan's own copy of a list, to change in place. It starts with the stored entries that pass `keep`. */
  list<T>(file: File<T[]>, keep: (entry: T) => boolean): T[] {
    const files = this.touch(file.shard);
    if (!files.has(file.path)) files.set(file.path, this.fromScratch ? [] : (this.view.get(file) ?? []).filter(keep));
    return files.get(file.path) as T[];
  }

  /** Gives each shard its head. Tokens and order pass among the shards of a push, so both rise across a reshard. */
  finish(token: number): this {
    const heads = [...this.shards.keys()].flatMap((shard) => this.view.get(headFile(shard)) ?? []);
    this.order = Math.max(this.order, ...heads.map(({ order }) => order + 1));
    const highest = Math.max(token, ...heads.map((head) => head.token));
    for (const shard of this.shards.keys()) this.set(headFile(shard), { shard, token: highest, order: this.order });
    return this;
  }

  /** Adds to each head how long writers wait there, if they do. */
  recordWaits(waitMsOf: (shard: number) => number): void {
    for (const [shard, files] of this.shards) {
      const head = headFile(shard);
      this.set(head, { ...(files.get(head.path) as Head), waitMs: waitMsOf(shard) || undefined });
    }
  }
}

export async function planCreation(view: View, manifest: Manifest, now: number): Promise<Plan> {
  await claimBranches(view, manifest, range(manifest.settings.shards).slice(1));
  const plan = new Plan(view, manifest, true, now);
  for (const shard of range(manifest.settings.shards)) plan.set(manifestFile(shard), manifest);
  return plan.finish(0);
}

export async function planChanges(
  view: View,
  before: Manifest,
  changes: Changes,
  guarded: readonly number[],
  now: number,
): Promise<Plan> {
  const [old, settings] = [before.settings, changes.settings ?? before.settings];
  const moves = settings.shards !== old.shards || countsAgents(settings) !== countsAgents(old);
  const plan = new Plan(view, { ...before, settings }, moves, now);
  for (const shard of guarded) plan.touch(shard);
  if (changes.settings) {
    await loadChecked(view, before, range(old.shards).map(headFile));
    await claimBranches(view, before, range(settings.shards).slice(old.shards));
    // A branch that is no longer needed gets them too. That seals it: they tell a stale client to look elsewhere.
    for (const shard of range(Math.max(old.shards, settings.shards))) plan.set(manifestFile(shard), plan.manifest);
  }
  const added = changes.marks.map(({ topic, until }) => ({ topic: storedTopic(topic), until }));
  if (moves) {
    const [grants, marks] = [allGrantsFiles(old.shards), allMarksFiles(old.shards)];
    await loadChecked(view, before, [...grants, ...marks]);
    const stored = <T>(files: File<T[]>[]): T[] => files.flatMap((file) => view.get(file) ?? []);
    fileAway(plan, stored(grants), [], [...stored(marks).filter(({ until }) => until > now), ...added], now);
  } else {
    const grants = [...changes.put, ...changes.remove].flatMap((grant) => filesOf(grant, settings));
    await loadChecked(view, before, [...grants, ...added.map(({ topic }) => marksFile(topic, old.shards))]);
    fileAway(plan, changes.put, changes.remove, added, now);
  }
  return plan.finish(changes.token);
}

function fileAway(plan: Plan, put: Grant[], remove: Grant[], marks: Mark[], now: number): void {
  const { settings } = plan.manifest;
  const replaced = new Set([...put, ...remove].map(({ leaseId }) => leaseId));
  const listsOf = (grant: Grant): Grant[][] =>
    filesOf(grant, settings).map((each) => plan.list(each, ({ leaseId }) => !replaced.has(leaseId)));
  for (const grant of remove) listsOf(grant);
  for (const grant of put) for (const list of listsOf(grant)) list.push(grant);
  for (const mark of marks) plan.list(marksFile(mark.topic, settings.shards), ({ until }) => until > now).push(mark);
}

function filesOf({ unit, agent }: Grant, settings: Settings): GrantsFile[] {
  const copies = countsAgents(settings) ? [grantsFile("agents", agent, settings.shards)] : [];
  return [grantsFile("units", unit, settings.shards), ...copies];
}

/** The branch of a new shard must not exist, or be one that this store sealed. */
async function claimBranches(view: View, { settings }: Manifest, shards: number[]): Promise<void> {
  const unseen = shards.filter((shard) => !view.fresh.has(shard));
  if (unseen.length > 0) await view.fetch(unseen, true);
  const taken = shards.filter((shard) => view.tip(shard));
  await view.load(taken.flatMap((shard) => [manifestFile(shard), headFile(shard)]));
  const foreign = taken.find((shard) => view.get(manifestFile(shard))?.settings.storeId !== settings.storeId);
  if (foreign !== undefined) throw corrupt(view.branches.location, `the branch for shard ${foreign} is someone else's`);
}
