import { z } from "zod";
import { DroverError } from "../../../errors.js";
import { jsonIn } from "../../json.js";
import type { Contention, HistoryPage, HistoryRange } from "../../store.js";
import type { Branches } from "./branches.js";
import { countUnits } from "./conflicts.js";
import { corrupt } from "./faults.js";
import { type CommitRecord, parseStored, recordLine, recordSchema } from "./format.js";

interface Commit {
  id: string;
  shard: number;
  order: number;
  /** The whole commit object. */
  text: string;
}

/** The last commit read, by shard. */
type Cursor = Record<string, string>;

const cursorSchema = z.record(z.string().regex(/^\d+$/), z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));
const PAGE_COMMITS = 1000;

/** The commits of every shard after the cursor, oldest first, in pages that never split a push. */
export async function* commitsAfter(branches: Branches, cursor: Cursor, since = 0): AsyncIterable<Commit[]> {
  const seen = Object.values(cursor);
  const inCache = seen.length === 0 ? [] : await branches.read(seen.map((id) => `${id}^{tree}`));
  const known = inCache.includes(undefined) ? [] : seen;
  const tips = await branches.fetch("all", known, true);
  const rewritten = (): DroverError => corrupt(branches.location, "its history was rewritten since it was last read");
  if (!tips.has(0) || Object.keys(cursor).some((shard) => !tips.has(Number(shard)))) throw rewritten();
  if (seen.length > known.length && (await branches.read(seen)).includes(undefined)) throw rewritten();

  const shardAt = new Map([...tips].map(([shard, tip]) => [tip, shard]));
  const format = "--format=%H %S %(trailers:key=Order,valueonly,separator=) %P";
  const revisions = [...tips.values(), ...seen.map((id) => `^${id}`)];
  const { stdout } = await branches.local(["log", "--first-parent", format, ...revisions, "--"], undefined, known);
  const listed = [...stdout.toString().matchAll(/^(\w+) (\w+) (\d*) (\w*)/gm)]
    .map(([, id = "", tip = "", order, parent]) => ({ id, shard: shardAt.get(tip) ?? 0, order: Number(order), parent }))
    .reverse();
  // A commit made by hand, such as a repair, has no order of its own: it goes with the one before it.
  const orders = new Map<number, number>();
  for (const commit of listed) {
    commit.order = Math.max(commit.order, orders.get(commit.shard) ?? 0);
    orders.set(commit.shard, commit.order);
  }
  listed.sort((a, b) => a.order - b.order);
  const reached = new Set([...tips.values(), ...listed.map(({ parent }) => parent)]);
  if (!seen.every((id) => reached.has(id))) throw rewritten();

  let start = 0;
  for (const [index, { order }] of listed.entries()) {
    const next = listed[index + 1];
    if (next && (index + 1 - start < PAGE_COMMITS || next.order === order)) continue;
    const page = listed.slice(start, index + 1);
    start = index + 1;
    for (const { shard, id } of page) cursor[shard] = id;
    if (order < since) continue;
    const texts = await branches.read(page.map(({ id }) => id));
    yield page.map((commit, position) => ({ ...commit, text: texts[position] ?? "" }));
  }
}

export async function* historyOf(branches: Branches, { after, since }: HistoryRange): AsyncIterable<HistoryPage> {
  const cursor = cursorSchema.safeParse(jsonIn(after ?? "{}")).data;
  if (!cursor) throw new DroverError("usage", "That cursor is not from a git store.", "Read from the start.");
  for await (const commits of commitsAfter(branches, cursor, since)) {
    const placed = commits.flatMap((commit) => {
      const { nonce, events } = recordOf(branches, commit);
      return events.map(([position, event]) => ({ order: commit.order, nonce, position, event }));
    });
    placed.sort((a, b) => a.order - b.order || a.nonce.localeCompare(b.nonce) || a.position - b.position);
    yield { events: placed.map(({ event }) => event), cursor: JSON.stringify(cursor) };
  }
}

/** The whole fleet's figures, from its commits, with the conflicts that this machine has yet to send. */
export async function contentionOf(branches: Branches, since: number, unsent: string[]): Promise<Contention> {
  const sum = { attempts: 0, retries: 0, failedPushes: 0, waitedMs: 0 };
  const counts = unsent.map((unit): [string, number] => [unit, 1]);
  for await (const commits of commitsAfter(branches, {}, since)) {
    for (const commit of commits) {
      const { tally } = recordOf(branches, commit);
      if (!tally || commit.order < since) continue;
      for (const name of ["attempts", "retries", "failedPushes", "waitedMs"] as const) sum[name] += tally[name];
      counts.push(...tally.conflicts);
    }
  }
  const contended = countUnits(counts).map(([unit, conflicts]) => ({ unit, conflicts }));
  const conflicts = contended.reduce((total, each) => total + each.conflicts, 0);
  const { attempts, retries, failedPushes, waitedMs } = sum;
  const latencyMs = Math.round(waitedMs / Math.max(1, attempts));
  return {
    attempts: attempts + conflicts,
    conflicts,
    retries,
    failedPushes,
    latencyMs,
    contended: contended.slice(0, 10),
  };
}

function recordOf({ location }: Branches, { id, text }: Commit): CommitRecord {
  if (!/\n\nOrder: \d+\n$/.test(text)) return { nonce: id, events: [] };
  return parseStored(location, `the message of commit ${id}`, recordSchema, recordLine(text));
}
