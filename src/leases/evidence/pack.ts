import { z } from "zod";
import { isoTime } from "../../clock.js";
import { DroverError } from "../../errors.js";
import type { Leases } from "../leases.js";
import { digest } from "../rules/digest.js";
import type { LeaseEvent } from "../rules/events.js";
import { type Caps, capsOf } from "../rules/settings.js";
import { capsSchema, firstIssue } from "../schemas.js";

export const MANIFEST_FILE = "manifest.json";
export const EVENTS_FILE = "events.jsonl";

/** A pack ends at the first page past this, so that memory does not grow with a backlog. */
const EVENTS_PER_PACK = 20_000;

const manifestSchema = z.object({
  schema_version: z.literal(1, "this Drover reads only version 1"),
  store_id: z.string(),
  /** From 1. */
  sequence: z.int().min(1),
  /** The SHA-256 of the manifest of the pack before. */
  previous: z.string().nullable(),
  /** The bounds in time of the whole chain. Null is the store's beginning, and no end. */
  since: z.iso.datetime().nullable(),
  until: z.iso.datetime().nullable(),
  /** The caps in force where the chain begins. Each later change is an event. */
  caps: capsSchema,
  /** The store's cursors on either side of this pack. */
  after: z.string().nullable(),
  cursor: z.string().nullable(),
  events: z.int().min(0),
  events_sha256: z.string(),
});

export type Manifest = z.output<typeof manifestSchema>;

/** A pack's folder and the text of its two files. */
export interface Pack {
  name: string;
  manifest: string;
  events: string;
  eventCount: number;
}

export type EventSource = Pick<Leases, "settings" | "history">;

export interface TimeRange {
  since?: Date;
  until?: Date;
}

export const packName = (sequence: number): string => String(sequence).padStart(6, "0");

/** Those of the names that are packs, oldest first. */
export function packsAmong(names: string[]): string[] {
  return names.filter((name) => /^\d{6,}$/.test(name)).sort((a, b) => Number(a) - Number(b));
}

export function parseManifest(text: string, source: string): Manifest {
  let why = "this is not JSON";
  try {
    return manifestSchema.parse(JSON.parse(text));
  } catch (error) {
    if (error instanceof z.ZodError) why = firstIssue(error);
  }
  throw new DroverError("failure", `${source}: ${why}.`, "Restore the pack, or upgrade Drover if it is newer.");
}

/**
 * The packs that follow the one whose manifest is `last`, or a new chain, which has a pack even if it has no events.
 * Where to go on from is in the manifest, so a pack and the note that it was written can never disagree.
 */
export async function* nextPacks(
  source: EventSource,
  last: string | undefined,
  range: TimeRange = {},
): AsyncIterable<Pack> {
  let tip = last === undefined ? await chainStart(source, range) : await chainTip(source, last, range);
  const { since, until } = tip;
  const seal = (events: LeaseEvent[], cursor: string | null): Pack => {
    const text = events.map((event) => `${JSON.stringify(event)}\n`).join("");
    const link = { sequence: tip.sequence + 1, previous: last === undefined ? null : digest(last), after: tip.cursor };
    tip = { ...tip, ...link, cursor, events: events.length, events_sha256: digest(text) };
    last = `${JSON.stringify(tip, null, 2)}\n`;
    return { name: packName(tip.sequence), manifest: last, events: text, eventCount: events.length };
  };

  let pending: LeaseEvent[] = [];
  let { cursor } = tip;
  for await (const page of source.history({
    after: cursor ?? undefined,
    since: since ? Date.parse(since) : undefined,
  })) {
    for (const event of page.events) {
      if (!(since && event.occurred_at < since) && !(until && event.occurred_at >= until)) pending.push(event);
    }
    cursor = page.cursor;
    if (pending.length < EVENTS_PER_PACK) continue;
    yield seal(pending, cursor);
    pending = [];
  }
  if (pending.length > 0 || tip.sequence === 0) yield seal(pending, cursor);
}

/** What stands before the first pack. */
async function chainStart(source: EventSource, range: TimeRange): Promise<Manifest> {
  const settings = await source.settings();
  const [since = null, until = null] = [range.since, range.until].map((time) => time && isoTime(time.getTime()));
  const caps = (settings.revision > 1 && (await capsBeforeFirstChange(source, since))) || capsOf(settings);
  const empty = { after: null, cursor: null, events: 0, events_sha256: "" };
  return { schema_version: 1, store_id: settings.storeId, sequence: 0, previous: null, since, until, caps, ...empty };
}

async function capsBeforeFirstChange(source: EventSource, since: string | null): Promise<Caps | undefined> {
  for await (const { events } of source.history({ since: since ? Date.parse(since) : undefined })) {
    const change = events.find(({ caps, occurred_at }) => caps && occurred_at >= (since ?? ""));
    if (change) return change.caps?.before;
  }
  return undefined;
}

async function chainTip(source: EventSource, last: string, range: TimeRange): Promise<Manifest> {
  const tip = parseManifest(last, "The last pack's manifest");
  const refuse = (why: string): DroverError => new DroverError("usage", why, "Write these packs to a new folder.");
  if (tip.store_id !== (await source.settings()).storeId) throw refuse("The packs there are of another store.");
  if (tip.until !== null) throw refuse(`The packs there end for good at ${tip.until}.`);
  if (range.since || range.until) throw refuse("A time range would leave a gap or a repeat after the packs there.");
  return tip;
}
