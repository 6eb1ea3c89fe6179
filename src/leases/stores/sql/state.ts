import type { LeaseCommand } from "../../rules/commands.js";
import { digest } from "../../rules/digest.js";
import type { Changes } from "../../rules/draft.js";
import { type Needs, needsOf } from "../../rules/needs.js";
import type { Settings } from "../../rules/settings.js";
import type { Grant, State } from "../../rules/state.js";
import { corruptStore, type Database, type Dialect, type Query, type Statement } from "./database.js";
import { checkedHead, storedSettings } from "./schema.js";

interface Head {
  settings: Settings;
  settingsDigest: string;
  token: number;
  /** That of the last row of the history. */
  position: number;
}

type Needed = Pick<State, "grants" | "marks">;

type GrantRow = [string, string, string, string, number, number, number, number, number, string];

const GRANTS = `SELECT unit, lease_id, agent, key_hash, token, generation, acquired_at, expires_at, ttl_ms, metadata
  FROM drover_grants`;

/**
 * Reads what a batch needs. That depends on the settings, which seldom change, so it is asked for together with them on
 * the guess that they are as last time, and again if they are not.
 */
export function stateReader(database: Database): (query: Query, commands: LeaseCommand[]) => Promise<Head & Needed> {
  let last: Head | undefined;
  return async (query, commands) => {
    const read = ({ settings }: Head): Promise<Needed> =>
      readNeeded(database.dialect, query, needsOf(settings, commands));
    const [head, guessed] = await Promise.all([readHead(database, query), last && read(last)]);
    const needed = guessed && last?.settingsDigest === head.settingsDigest ? guessed : await read(head);
    last = head;
    return { ...head, ...needed };
  };
}

async function readHead(database: Database, query: Query): Promise<Head> {
  const sql = "SELECT format, settings, settings_digest, token, position FROM drover_head";
  const rows = await query<[number, string, string, number, number]>(sql);
  const [, settings, expected, token, position] = checkedHead(database, rows);
  if (digest(settings) !== expected) throw corruptStore(database.name, "its settings were edited");
  return { settings: JSON.parse(settings), settingsDigest: expected, token, position };
}

/** A batch costs the same few statements, however many commands it has. */
async function readNeeded({ among }: Dialect, query: Query, needs: Needs): Promise<Needed> {
  const { units, agents, topics, allGrants } = needs;
  const select = async <Row extends unknown[]>(from: string, column: string, values: Set<string>): Promise<Row[]> =>
    values.size === 0 ? [] : query<Row>(`${from} WHERE ${column} ${among("$1")}`, JSON.stringify([...values]));
  const [onUnits, ofAgents, marks] = await Promise.all([
    allGrants ? query<GrantRow>(GRANTS) : select<GrantRow>(GRANTS, "unit", units),
    allGrants ? [] : select<GrantRow>(GRANTS, "agent", agents),
    select<[string, number]>("SELECT topic, until FROM drover_marks", "topic", topics),
  ]);
  const rows = [...onUnits, ...ofAgents.filter(([unit]) => !units.has(unit))];
  return { grants: rows.map(grantOf), marks: marks.map(([topic, until]) => ({ topic, until })) };
}

export function* writesOf({ elements }: Dialect, head: Head, changes: Changes, now: number): Iterable<Statement> {
  const { settings, token, put, remove, marks, events } = changes;
  const rows = elements("$1");
  const integer = (index: number): string => `CAST(value->>${index} AS BIGINT)`;
  if (remove.length > 0) {
    const sql = `DELETE FROM drover_grants WHERE (unit, lease_id) IN (SELECT value->>0, value->>1 FROM ${rows})`;
    yield [sql, JSON.stringify(remove.map(({ unit, leaseId }) => [unit, leaseId]))];
  }
  if (put.length > 0) {
    // Without a WHERE, SQLite would take the ON for part of a join.
    const sql = `INSERT INTO drover_grants
        SELECT value->>0, value->>1, value->>2, value->>3, ${[4, 5, 6, 7, 8].map(integer).join(", ")}, value->>9
        FROM ${rows} WHERE true
      ON CONFLICT (unit, lease_id) DO UPDATE
        SET generation = excluded.generation, expires_at = excluded.expires_at, ttl_ms = excluded.ttl_ms`;
    yield [sql, JSON.stringify(put.map(rowOf))];
  }
  if (marks.length > 0) {
    const sql = `INSERT INTO drover_marks SELECT value->>0, ${integer(1)} FROM ${rows}`;
    yield [sql, JSON.stringify(marks.map(({ topic, until }) => [topic, until]))];
  }
  if (events.length === 0) return;
  const position = head.position + 1;
  const update = "UPDATE drover_head SET token = $1, position = $2";
  yield ["INSERT INTO drover_history VALUES ($1, $2, $3)", position, now, JSON.stringify(events)];
  yield settings
    ? [`${update}, settings = $3, settings_digest = $4`, token, position, ...storedSettings(settings)]
    : [update, token, position];
}

/** Drops the oldest of the marks that no longer matter: a bounded number, so that no request waits on a backlog. */
export function pruneMarks(now: number): Statement {
  const oldest = "SELECT until FROM drover_marks WHERE until <= $1 ORDER BY until LIMIT 2000";
  return [`DELETE FROM drover_marks WHERE until <= (SELECT max(until) FROM (${oldest}) AS oldest)`, now];
}

function grantOf([
  unit,
  leaseId,
  agent,
  keyHash,
  token,
  generation,
  acquiredAt,
  expiresAt,
  ttlMs,
  metadata,
]: GrantRow): Grant {
  return {
    unit,
    leaseId,
    agent,
    keyHash,
    token,
    generation,
    acquiredAt,
    expiresAt,
    ttlMs,
    metadata: JSON.parse(metadata),
  };
}

function rowOf({
  unit,
  leaseId,
  agent,
  keyHash,
  token,
  generation,
  acquiredAt,
  expiresAt,
  ttlMs,
  metadata,
}: Grant): GrantRow {
  return [unit, leaseId, agent, keyHash, token, generation, acquiredAt, expiresAt, ttlMs, JSON.stringify(metadata)];
}
