import { DroverError } from "../../../errors.js";
import { digest } from "../../rules/digest.js";
import type { Settings } from "../../rules/settings.js";
import { corruptStore, type Database, type Dialect, noStore, type Query } from "./database.js";

/** Step n takes a store from format n to n + 1. A step that has shipped is never edited. */
const MIGRATIONS: ((dialect: Dialect) => string[])[] = [
  ({ integer, text, table, keyedTable, historyTuning }) => [
    `CREATE TABLE drover_head (
       format ${integer} NOT NULL, settings ${text} NOT NULL, settings_digest ${text} NOT NULL,
       token ${integer} NOT NULL, position ${integer} NOT NULL
     ) ${table}`,
    `CREATE TABLE drover_grants (
       unit ${text} NOT NULL, lease_id ${text} NOT NULL, agent ${text} NOT NULL, key_hash ${text} NOT NULL,
       token ${integer} NOT NULL, generation ${integer} NOT NULL, acquired_at ${integer} NOT NULL,
       expires_at ${integer} NOT NULL, ttl_ms ${integer} NOT NULL, metadata ${text} NOT NULL,
       PRIMARY KEY (unit, lease_id)
     ) ${keyedTable}`,
    "CREATE INDEX drover_grants_by_agent ON drover_grants (agent)",
    `CREATE TABLE drover_marks (topic ${text} NOT NULL, until ${integer} NOT NULL) ${table}`,
    "CREATE INDEX drover_marks_by_topic ON drover_marks (topic)",
    "CREATE INDEX drover_marks_by_until ON drover_marks (until)",
    // One row holds all the events of a commit, as a JSON array: a row for each would cost more than the decisions.
    `CREATE TABLE drover_history (
       position ${integer} PRIMARY KEY, written_at ${integer} NOT NULL, events ${text} NOT NULL
     ) ${table}`,
    ...historyTuning,
    "CREATE INDEX drover_history_by_time ON drover_history (written_at)",
    // The row whose unit is empty counts the attempts on all units.
    `CREATE TABLE drover_tallies (
       minute ${integer} NOT NULL, unit ${text} NOT NULL, attempts ${integer} NOT NULL, conflicts ${integer} NOT NULL,
       PRIMARY KEY (minute, unit)
     ) ${keyedTable}`,
  ],
];

const FORMAT = MIGRATIONS.length;

/** The columns `settings` and `settings_digest`. The digest lets a reader trust them without loading a schema. */
export function storedSettings(settings: Settings): [string, string] {
  const text = JSON.stringify(settings);
  return [text, digest(text)];
}

/** Makes the store if asked to, and brings an older one up to date. Replicas that start together take turns. */
export async function prepareSchema(database: Database, create: Settings | undefined): Promise<void> {
  if ((await formatOf(database, database.read)) === FORMAT) return;
  await database.exclusively(async ({ query }) => {
    const format = await formatOf(database, query);
    if (format === 0 && !create) throw noStore(database.name);
    for (const statement of MIGRATIONS.slice(format).flatMap((step) => step(database.dialect))) await query(statement);
    if (format === 0 && create)
      await query("INSERT INTO drover_head VALUES (0, $1, $2, 0, 0)", ...storedSettings(create));
    await query("UPDATE drover_head SET format = $1", FORMAT);
  });
}

/** 0 where there is no store. */
async function formatOf(database: Database, query: Query): Promise<number> {
  if ((await query(database.dialect.tableExists, "drover_head")).length === 0) return 0;
  return checkedHead(database, await query<[number]>("SELECT format FROM drover_head"))[0];
}

/** The one row of `drover_head`, whose first column is the format. A newer replica may migrate at any moment. */
export function checkedHead<Row extends [number, ...unknown[]]>({ name }: Database, rows: Row[]): Row {
  const [head] = rows;
  if (!head || rows.length > 1) throw corruptStore(name, `drover_head has ${rows.length} rows`);
  if (head[0] <= FORMAT) return head;
  const message = `The lease store at ${name} has format ${head[0]}, and this Drover reads up to ${FORMAT}.`;
  throw new DroverError("unavailable", message, "Upgrade Drover.");
}
