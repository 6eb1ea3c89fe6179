import { z } from "zod";
import { jsonIn } from "../../json.js";
import { digest } from "../../rules/digest.js";
import { eventSchema, firstIssue, grantSchema, settingsSchema } from "../../schemas.js";
import { corrupt } from "./faults.js";
import type { Location } from "./location.js";

export const FORMAT_VERSION = 1;

/** One file of one shard, and what it must hold. */
export interface File<T> {
  shard: number;
  path: string;
  schema: z.ZodType<T>;
}

const count = z.int().min(0);
const versioned = z.object({ version: z.int() });

export const manifestSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  substrate: z.enum(["git", "log"]),
  settings: settingsSchema,
});

/** `order` is a time that rises with each commit, and from a commit to any that depends on it in another shard. */
const headSchema = z.object({
  shard: count,
  token: count,
  order: count,
  quietUntil: count.optional(),
  /** About how long writers have had to wait for their turn. It is only advice, so a bad value is none. */
  waitMs: count.optional().catch(undefined),
});
const grantsSchema = z.array(grantSchema);
const marksSchema = z.array(z.object({ topic: z.string().regex(/^[0-9a-f]{20}$/), until: z.int() }));

const tallySchema = z.object({
  attempts: count,
  retries: count,
  failedPushes: count,
  waitedMs: count,
  conflicts: z.array(z.tuple([z.string(), count])),
});

/** The body of a commit's message. History lives there and not in files, so that no tip has to carry it. */
export const recordSchema = z.object({
  /** The same in each commit of one push, and in no other. */
  nonce: z.string(),
  /** Each with its position among the events of the whole push. */
  events: z.array(z.tuple([count, eventSchema])),
  tally: tallySchema.optional(),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type Head = z.infer<typeof headSchema>;
export type Tally = z.infer<typeof tallySchema>;
export type CommitRecord = z.infer<typeof recordSchema>;
export type GrantsFile = File<z.infer<typeof grantsSchema>>;
type MarksFile = File<z.infer<typeof marksSchema>>;

export const manifestFile = (shard: number): File<Manifest> => ({ shard, path: "store.json", schema: manifestSchema });

export function headFile(shard: number): File<Head> {
  return { shard, path: "head.json", schema: headSchema };
}

/** Four hex digits by which a unit or an agent is kept together with its marks. */
export function placeOf(subject: string): string {
  return digest(subject).slice(0, 4);
}

/** A topic as it is stored: 20 hex digits, of which the first four are the place of its subject. */
export function storedTopic(topic: string): string {
  return placeOf(topic.slice(0, topic.indexOf("\n"))) + digest(topic).slice(0, 16);
}

export function shardOf(place: string, shards: number): number {
  return Number.parseInt(place.slice(0, 4), 16) % shards;
}

/** The grants of a unit; or, while the settings count them, a copy of those of an agent. */
export function grantsFile(folder: "units" | "agents", id: string, shards: number): GrantsFile {
  const place = placeOf(id);
  return { shard: shardOf(place, shards), path: bucket(folder, place), schema: grantsSchema };
}

/** In the shard of its subject, but filed by the rest of the topic, so that a busy unit's marks are spread out. */
export function marksFile(topic: string, shards: number): MarksFile {
  return { shard: shardOf(topic, shards), path: bucket("marks", topic.slice(4)), schema: marksSchema };
}

export const allGrantsFiles = (shards: number): GrantsFile[] => everyBucket("units", shards, grantsSchema);
export const allMarksFiles = (shards: number): MarksFile[] => everyBucket("marks", shards, marksSchema);

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

function everyBucket<T>(folder: string, shards: number, schema: z.ZodType<T>): File<T>[] {
  const paths = range(256).map((index) => bucket(folder, index.toString(16).padStart(2, "0")));
  return range(shards).flatMap((shard) => paths.map((path) => ({ shard, path, schema })));
}

function bucket(folder: string, hex: string): string {
  return `${folder}/${hex[0]}/${hex[1]}.json`;
}

/** A list has one entry on each line, for the sake of `git show`. An empty one has no file. */
export function fileText(value: unknown): string | undefined {
  if (!Array.isArray(value)) return `${JSON.stringify(value)}\n`;
  return value.length === 0 ? undefined : `[\n${value.map((entry) => JSON.stringify(entry)).join(",\n")}\n]\n`;
}

export function parseStored<T>(location: Location, what: string, schema: z.ZodType<T>, text: string): T {
  const value = jsonIn(text);
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const version = versioned.safeParse(value).data?.version ?? FORMAT_VERSION;
  if (version > FORMAT_VERSION) throw corrupt(location, `it has the newer format ${version}, so upgrade Drover`);
  throw corrupt(location, `${what} is damaged (${value === undefined ? "not JSON" : firstIssue(parsed.error)})`);
}

export function commitMessage(record: CommitRecord, order: number): string {
  const [first, ...more] = record.events.map(([, event]) => `${event.event_type} ${event.work_unit_id ?? "the store"}`);
  const subject = [first ?? "no event", ...(more.length > 0 ? [`and ${more.length} more`] : []), "[skip ci]"];
  return `${subject.join(" ")}\n\n${JSON.stringify(record)}\n\nOrder: ${order}\n`;
}

/** The line of JSON in a commit object. */
export function recordLine(commit: string): string {
  return commit.split("\n\n")[2] ?? "";
}
