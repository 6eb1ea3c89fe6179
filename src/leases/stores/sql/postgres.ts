import pg from "pg";
import { CredentialsError, DroverError, messageOf } from "../../../errors.js";
import type { Store, StoreOptions } from "../../store.js";
import type { Database, Dialect, Query, Statement, Transaction, Value } from "./database.js";
import { sqlStore } from "./store.js";

const dialect: Dialect = {
  integer: "bigint",
  text: 'text COLLATE "C"',
  table: "",
  keyedTable: "",
  // The default compression is several times slower. A server before version 14, or built without lz4, keeps it.
  historyTuning: [
    `DO $$ BEGIN EXECUTE 'ALTER TABLE drover_history ALTER events SET COMPRESSION lz4';
     EXCEPTION WHEN syntax_error OR feature_not_supported THEN NULL; END $$`,
  ],
  elements: (parameter) => `jsonb_array_elements(${parameter}::jsonb)`,
  among: (parameter) => `= ANY (ARRAY(SELECT jsonb_array_elements_text(${parameter}::jsonb)))`,
  tableExists: "SELECT 1 FROM pg_tables WHERE tablename = $1 AND schemaname = current_schema()",
};

/** "drover" in ASCII. An advisory lock needs no table, writes nothing, and serves its waiters in order. */
const WRITERS_LOCK = 0x64726f766572;

export async function openStore(address: string, { create, timeoutMs }: StoreOptions): Promise<Store> {
  return sqlStore(connect(address, timeoutMs), create);
}

function connect(connectionString: string, timeoutMs: number): Database {
  const name = nameOf(connectionString);
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const limits = { connectionTimeoutMillis: timeoutMs, query_timeout: timeoutMs, max: 3 };
  const options = { connectionString, types, application_name: "drover", allowExitOnIdle: true, pipeline: true };
  const pool = new pg.Pool({ ...options, ...limits });
  // A lost connection also fails the query that next uses it, which is where it is reported.
  pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));

  // Settings are local to the transaction, so they hold behind a pooler too. A replica that freezes while it has the
  // lock is cut off well before the others give up on it.
  const begin = `BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = ${Math.ceil(timeoutMs)};
    SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(timeoutMs / 3)};
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT pg_advisory_xact_lock(${WRITERS_LOCK});
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now`;

  async function exclusively<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const client = await pool.connect();
    try {
      const query = queryOn(client);
      const writes: Statement[] = [];
      // If a statement fails, PostgreSQL refuses those that were sent behind it, and takes a COMMIT as a ROLLBACK.
      const now = client.query(begin).then((results) => (results as unknown as pg.QueryResult[]).at(-1)?.rows[0].now);
      const writeAtCommit = (statements: Statement[]): void => void writes.push(...statements);
      const [, result] = await Promise.all([now, work({ query, writeAtCommit, now })]);
      await Promise.all([writes.length > 0 && query(...asOne(writes)), client.query("COMMIT")]);
      client.release();
      return result;
    } catch (error) {
      // Dropping the connection rolls back, and cannot hang as a ROLLBACK could.
      client.release(true);
      throw error;
    }
  }

  const fail = (cause: unknown): never => {
    throw explain(name, cause);
  };
  return {
    substrate: "postgres",
    name,
    dialect,
    exclusively: (work) => exclusively(work).catch(fail),
    read: <Row extends unknown[]>(sql: string, ...values: Value[]) => queryOn(pool)<Row>(sql, ...values).catch(fail),
    close: () => pool.end(),
  };
}

function queryOn(client: pg.Pool | pg.PoolClient): Query {
  return async <Row>(text: string, ...values: Value[]) =>
    (await client.query({ text, values, rowMode: "array" })).rows as Row[];
}

/** PostgreSQL runs each write in a WITH clause, whether or not anything reads from it. */
function asOne(statements: Statement[]): Statement {
  const all: Value[] = [];
  const clauses = statements.map(([sql, ...values], index) => {
    const before = all.push(...values) - values.length;
    return `w${index} AS (${sql.replace(/\$(\d+)/g, (_, number) => `$${before + Number(number)}`)})`;
  });
  return [`WITH ${clauses.join(", ")} SELECT 1`, ...all];
}

/** A password may be before the host or in the query, so only the host and the database are shown. */
function nameOf(address: string): string {
  // A socket is named in the query, with no host, which a URL that has a user must have.
  const url = address.replace("@/", "@localhost/");
  if (URL.canParse(url) && !new URL(url).pathname.includes("@"))
    return `postgres://${new URL(url).host}${new URL(url).pathname}`;
  const hint = "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded.";
  throw new DroverError("usage", "The PostgreSQL address is not a URL.", hint);
}

function explain(name: string, cause: unknown): DroverError {
  if (cause instanceof DroverError) return cause;
  const message = `Cannot use the lease store at ${name}: ${messageOf(cause)}.`;
  if (cause instanceof pg.DatabaseError && cause.code?.startsWith("28")) {
    return new CredentialsError(message, "Check the user and password, in the address or in PGPASSWORD.", { cause });
  }
  const hint = "Check that PostgreSQL is up and that the database exists, then send the same request again.";
  return new DroverError("unavailable", message, hint, { cause });
}
