import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { DroverError, messageOf } from "../../errors.js";
import { canonicalJson, digest } from "../rules/digest.js";
import { eventSchema, firstIssue } from "../schemas.js";
import { EVENTS_FILE, MANIFEST_FILE, type Manifest, packName, packsAmong, parseManifest } from "./pack.js";
import { Replay } from "./replay.js";

interface Verification {
  ok: boolean;
  packs: number;
  events: number;
  /** The SHA-256 of each chain's last manifest. Only a copy kept elsewhere can show that the last packs were dropped. */
  heads: string[];
  faults: { where: string; why: string }[];
}

/** Checks a folder of packs, or a checkout of the evidence branch, which has such a folder for each store. */
export async function verifyEvidence(folder: string): Promise<Verification> {
  const chains = await chainsIn(folder).catch((cause: unknown) => {
    throw new DroverError("usage", `Cannot read ${folder}: ${messageOf(cause)}.`, "Name a folder of evidence packs.");
  });
  if (chains.length === 0) {
    const hint = "Name the folder that `drover lease export --pack` was given, or a checkout of the evidence branch.";
    throw new DroverError("usage", `There are no evidence packs in ${folder}.`, hint);
  }
  const result: Verification = { ok: true, packs: 0, events: 0, heads: [], faults: [] };
  for (const chain of chains) await verifyChain(chain, result);
  return { ...result, ok: result.faults.length === 0 };
}

async function chainsIn(folder: string): Promise<string[]> {
  const hasPacks = async (path: string): Promise<boolean> => packsAmong(await readdir(path)).length > 0;
  if (await hasPacks(folder)) return [folder];
  const chains: string[] = [];
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory() && (await hasPacks(join(folder, entry.name)))) chains.push(join(folder, entry.name));
  }
  return chains.sort();
}

/** Stops at the first broken link: what comes after it proves nothing. */
async function verifyChain(folder: string, result: Verification): Promise<void> {
  let before: { manifest: Manifest; digest: string } | undefined;
  let replay: Replay | undefined;
  for (const name of packsAmong(await readdir(folder))) {
    const [manifestPath, eventsPath] = [join(folder, name, MANIFEST_FILE), join(folder, name, EVENTS_FILE)];
    try {
      const [text, events] = await Promise.all([readPackFile(manifestPath), readPackFile(eventsPath)]);
      const manifest = parseManifest(text, MANIFEST_FILE);
      const lines = events.split("\n").filter(Boolean);
      const broken = brokenLink(name, manifest, before) ?? brokenSeal(manifest, events, lines.length);
      if (broken) throw new Error(broken);
      replay ??= new Replay(manifest.caps, manifest.since === null);
      for (const [index, line] of lines.entries()) {
        const event = eventSchema.safeParse(JSON.parse(line));
        const faults = event.success ? replay.check(event.data) : [firstIssue(event.error)];
        for (const why of faults) result.faults.push({ where: `${eventsPath}:${index + 1}`, why });
      }
      before = { manifest, digest: digest(text) };
      result.packs++;
      result.events += lines.length;
    } catch (error) {
      result.faults.push({ where: join(folder, name), why: messageOf(error) });
      return;
    }
  }
  if (before) result.heads.push(before.digest);
}

/** A checkout on Windows may have turned each line's end into CRLF. JSON holds no bare CR, so nothing else changes. */
async function readPackFile(path: string): Promise<string> {
  return new TextDecoder().decode(await readFile(path)).replaceAll("\r\n", "\n");
}

function brokenLink(
  name: string,
  manifest: Manifest,
  before?: { manifest: Manifest; digest: string },
): string | undefined {
  const expected = packName((before?.manifest.sequence ?? 0) + 1);
  if (name !== expected) return `the pack ${expected} is missing`;
  if (packName(manifest.sequence) !== name) return `its manifest is that of pack ${packName(manifest.sequence)}`;
  if (manifest.previous !== (before?.digest ?? null)) return "it does not chain to the pack before it";
  if (manifest.after !== (before?.manifest.cursor ?? null)) return "it does not start where the pack before it ends";
  const chainOf = ({ store_id, since, until, caps }: Manifest): string => canonicalJson([store_id, since, until, caps]);
  if (before && chainOf(manifest) !== chainOf(before.manifest)) return "its store, range or caps are not the chain's";
  return undefined;
}

function brokenSeal(manifest: Manifest, events: string, count: number): string | undefined {
  if (count !== manifest.events) return `it has ${count} events, and its manifest says ${manifest.events}`;
  return digest(events) === manifest.events_sha256 ? undefined : `${EVENTS_FILE} does not match its manifest's digest`;
}
