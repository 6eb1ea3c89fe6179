import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DroverError, messageOf } from "../../errors.js";
import {
  EVENTS_FILE,
  type EventSource,
  MANIFEST_FILE,
  nextPacks,
  type Pack,
  packsAmong,
  type TimeRange,
} from "./pack.js";

export interface Exported {
  /** The names of the new packs. */
  packs: string[];
  events: number;
}

/** Adds to the chain of packs in a folder, or starts one. */
export async function writePacks(source: EventSource, folder: string, range: TimeRange): Promise<Exported> {
  const refuse = (cause: unknown): never => {
    const message = `Cannot add a pack to ${folder}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Name a folder that you can write to, and that no other export is using.");
  };
  const last = await lastManifest(folder).catch(refuse);
  const exported: Exported = { packs: [], events: 0 };
  for await (const pack of nextPacks(source, last, range)) {
    await writePack(folder, pack).catch(refuse);
    exported.packs.push(pack.name);
    exported.events += pack.eventCount;
  }
  return exported;
}

async function lastManifest(folder: string): Promise<string | undefined> {
  await mkdir(folder, { recursive: true });
  const last = packsAmong(await readdir(folder)).at(-1);
  return last && readFile(join(folder, last, MANIFEST_FILE), "utf8");
}

/** The pack appears whole or not at all, and the rename fails if another export got there first. */
async function writePack(folder: string, { name, manifest, events }: Pack): Promise<void> {
  const draft = await mkdtemp(join(folder, ".draft-"));
  try {
    await mkdir(join(draft, name));
    await writeFile(join(draft, name, EVENTS_FILE), events, { flush: true });
    await writeFile(join(draft, name, MANIFEST_FILE), manifest, { flush: true });
    await rename(join(draft, name), join(folder, name));
  } finally {
    await rm(draft, { recursive: true });
  }
}
