import { jsonIn } from "../../json.js";
import type { LeaseCommand } from "../../rules/commands.js";
import { needsOf } from "../../rules/needs.js";
import type { State } from "../../rules/state.js";
import { corrupt, NoStore } from "./faults.js";
import {
  allGrantsFiles,
  type File,
  grantsFile,
  headFile,
  type Manifest,
  manifestFile,
  manifestSchema,
  marksFile,
  range,
  storedTopic,
} from "./format.js";
import type { View } from "./view.js";

/** The shards do not have the settings that were assumed: they changed, or a fetch saw half of the change. */
export class SettingsMoved extends Error {}

export interface Loaded {
  state: State;
  /** Shards that the commands name. If anything is written, each gets a commit, which proves it unchanged. */
  guarded: number[];
  /** Shards that were read. */
  read: number[];
}

export function cachedManifest(view: View): Manifest | undefined {
  return manifestSchema.safeParse(jsonIn(view.branches.cache.note("manifest"))).data;
}

/** The settings, which say where everything else is. With an earlier guess at them, every shard is fetched anew. */
export async function fetchManifest(view: View, guess?: Manifest): Promise<Manifest> {
  await view.fetch(range(guess?.settings.shards ?? 1), guess !== undefined);
  if (!view.tip(0)) {
    view.branches.cache.keepNote("manifest", "");
    throw new NoStore(view.branches.location);
  }
  await view.load([manifestFile(0), headFile(0)]);
  const manifest = view.require(manifestFile(0));
  view.branches.cache.keepNote("manifest", JSON.stringify(manifest));
  if (guess) await view.fetch(range(manifest.settings.shards).slice(guess.settings.shards), true);
  return manifest;
}

/** Loads the files, and checks that their shards belong to the store that `manifest` describes. */
export async function loadChecked(
  view: View,
  manifest: Manifest,
  files: readonly File<unknown>[],
  wantsFresh: (shard: number) => boolean = () => false,
): Promise<void> {
  const shards = shardsOf(files);
  await view.fetch(shards.filter((shard) => !view.fresh.has(shard) && (!view.tip(shard) || wantsFresh(shard))));
  if (shards.some((shard) => !view.tip(shard))) throw new SettingsMoved();
  await view.load([...shards.flatMap((shard) => [manifestFile(shard), headFile(shard)]), ...files]);
  for (const shard of shards) {
    const { storeId, revision } = view.require(manifestFile(shard)).settings;
    if (storeId !== manifest.settings.storeId || revision !== manifest.settings.revision) throw new SettingsMoved();
    if (view.require(headFile(shard)).shard !== shard) {
      throw corrupt(view.branches.location, `the branch of shard ${shard} holds another shard`);
    }
  }
}

export async function loadState(
  view: View,
  manifest: Manifest,
  commands: readonly LeaseCommand[],
  wantsFresh: (shard: number) => boolean,
): Promise<Loaded> {
  const { shards } = manifest.settings;
  const needs = needsOf(manifest.settings, commands);
  const units = distinct([...needs.units].map((unit) => grantsFile("units", unit, shards)));
  const agents = distinct([...needs.agents].map((agent) => grantsFile("agents", agent, shards)));
  const topics = new Map([...needs.topics].map((topic) => [storedTopic(topic), topic]));
  const marks = distinct([...topics.keys()].map((topic) => marksFile(topic, shards)));
  const main = commands.some(({ op }) => op === "settings" || op === "configure") ? [headFile(0)] : [];
  const named = [...units, ...agents, ...marks, ...main];
  const everything = needs.allGrants ? allGrantsFiles(shards) : [];
  const files = [...named, ...everything];
  await loadChecked(view, manifest, files, (shard) => needs.allGrants || wantsFresh(shard));

  const read = shardsOf(files);
  const copies = agents.flatMap((file) => view.get(file) ?? []);
  const originals = (needs.allGrants ? everything : units).flatMap((file) => view.get(file) ?? []);
  // Where a unit's own file was read, it has the last word over an agent's copy.
  const unread = needs.allGrants ? [] : copies.filter(({ unit }) => !needs.units.has(unit));
  const state: State = {
    settings: view.require(manifestFile(read[0] ?? 0)).settings,
    substrate: manifest.substrate,
    token: Math.max(...read.map((shard) => view.require(headFile(shard)).token)),
    grants: [
      ...originals.filter(({ unit }) => needs.allGrants || needs.units.has(unit)),
      ...unread.filter(({ agent }) => needs.agents.has(agent)),
    ],
    marks: marks
      .flatMap((file) => view.get(file) ?? [])
      .flatMap((mark) => {
        const topic = topics.get(mark.topic);
        return topic === undefined ? [] : { ...mark, topic };
      }),
  };
  return { state, guarded: shardsOf(named), read };
}

function shardsOf(files: readonly File<unknown>[]): number[] {
  return [...new Set(files.map(({ shard }) => shard))];
}

function distinct<F extends File<unknown>>(files: F[]): F[] {
  return [...new Map(files.map((file) => [`${file.shard}:${file.path}`, file])).values()];
}
