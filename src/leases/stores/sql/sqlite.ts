import { mkdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import type Libsql from "libsql";
import pLimit from "p-limit";
import { type Backoff, backoffMs } from "../../../backoff.js";
import { systemClock } from "../../../clock.js";
import { formatDuration } from "../../../duration.js";
import { DroverError, messageOf } from "../../../errors.js";
import type { Store, StoreOptions } from "../../store.js";
import { type Database, type Dialect, noStore, type Query, type Statement, type Value } from "./database.js";
import { sqlStore } from "./store.js";

// `import` would first scan the package's source for its exports, which a shell loop pays for on every call.
const Connection: typeof Libsql = createRequire(import.meta.url)("libsql");

const WHILE_BUSY: Backoff = { firstMs: 1, longestMs: 16, jitter: 1 };

const dialect: Dialect = {
  integer: "INTEGER",
  text: "TEXT",
  table: "STRICT",
  keyedTable: "STRICT, WITHOUT ROWID",
  historyTuning: [],
  elements: (parameter) => `json_each(${parameter})`,
  among: (parameter) => `IN (SELECT value FROM json_each(${parameter}))`,
  tableExists: "SELECT 1 FROM sqlite_schema WHERE name = $1",
};

export async function openStore(address: string, options: StoreOptions): Promise<Store> {
  const path = address.replace(/^sqlite:/, "");
  if (!path) throw new DroverError("usage", "The address sqlite: names no file.", "Write it as sqlite:leases.db.");
  return sqlStore(await connect(resolve(options.directory, path), options), options.create);
}

async function connect(name: string, { create, timeoutMs, clock }: StoreOptions): Promise<Database> {
  const inode = (): number | undefined => statSync(name, { throwIfNoEntry: false })?.ino;
  const inTurn = pLimit(1);

  /** SQLite's own wait for a lock would stop the event loop, so a busy database is tried again from here. */
  async function patiently<T>(attempt: () => T | Promise<T>): Promise<T> {
    const deadline = systemClock.monotonic() + timeoutMs;
    for (let tries = 1; ; tries++) {
      try {
        return await inTurn(attempt);
      } catch (cause) {
        if (cause instanceof DroverError) throw cause;
        if (!isBusy(cause)) {
          const message = `Cannot use the lease store at ${name}: ${messageOf(cause)}.`;
          throw new DroverError("unavailable", message, "Check the file, its permissions and its disk.", { cause });
        }
        if (systemClock.monotonic() > deadline) {
          const message = `The lease store at ${name} stayed locked for ${formatDuration(timeoutMs)}.`;
          throw new DroverError("unavailable", message, "End the program that holds its lock.", { cause });
        }
      }
      await systemClock.sleep(backoffMs(WHILE_BUSY, tries, Math.random));
    }
  }

  const connection = await patiently(() => {
    if (create) mkdirSync(dirname(name), { recursive: true });
    else if (inode() === undefined) throw noStore(name);
    return new Connection(name);
  });
  await patiently(() => connection.exec(`${create ? "PRAGMA journal_mode = WAL;" : ""} ${PRAGMAS}`));
  const opened = inode();
  const query = queryOn(connection);

  return {
    substrate: "sqlite",
    name,
    dialect,
    read: (sql, ...values) => patiently(() => query(sql, ...values)),
    exclusively: (work) =>
      patiently(async () => {
        // SQLite would go on writing to a file that was deleted or replaced, where nobody else can see it.
        if (inode() !== opened) throw noStore(name);
        connection.exec("BEGIN IMMEDIATE");
        try {
          const writes: Statement[] = [];
          const now = Promise.resolve(clock.now());
          const result = await work({ query, writeAtCommit: (statements) => writes.push(...statements), now });
          for (const statement of writes) await query(...statement);
          connection.exec("COMMIT");
          return result;
        } finally {
          if (connection.inTransaction) connection.exec("ROLLBACK");
        }
      }),
    close: () => inTurn(() => void connection.close()),
  };
}

/** FULL syncs the log at each commit: a grant must outlive a power cut. A long log copies a hot page back less often. */
const PRAGMAS =
  "PRAGMA busy_timeout = 0; PRAGMA synchronous = FULL; PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 10000;";

function queryOn(connection: Libsql.Database): Query {
  const prepared = new Map<string, Libsql.Statement>();
  return async <Row>(sql: string, ...values: Value[]): Promise<Row[]> => {
    const returnsRows = sql.startsWith("SELECT");
    let statement = prepared.get(sql);
    if (!statement) {
      statement = connection.prepare(sql.replaceAll("$", "?"));
      prepared.set(sql, returnsRows ? statement.raw() : statement);
    }
    if (returnsRows) return statement.all(values) as Row[];
    statement.run(values);
    return [];
  };
}

function isBusy(error: unknown): boolean {
  return error instanceof Error && "code" in error && String(error.code).startsWith("SQLITE_BUSY");
}
