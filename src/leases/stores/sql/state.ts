import { digest } from "../../rules/digest.js";
import type { Changes } from "../../rules/draft.js";
import type { Needs } from "../../rules/needs.js";
import type { Settings } from "../../rules/settings.js";
import type { Grant, State } from "../../rules/state.js";
import { corruptStore, type Database, type Query } from "./database.js";
import { checkedHead, storedSettings } from "./schema.js";

export interface Head {
  settings: Settings;
  token: number;
  /** That of the last row of the history. */
  position: number;
}

type GrantRow = [string, string, string, string, number, number, number, number, number, string];

const GRANTS = `SELECT unit, lease_id, agent, key_hash, token, generation, acquired_at, expires_at, ttl_ms, metadata
  FROM drover_grants`;

/** The state's tables within one transaction. A batch costs the same few statements, however many commands it has. */
export class StateTables {
  constructor(
    private readonly database: Database,
    private readonly query: Query,
  ) {}

  async head(): Promise<Head> {
    const sql = "SELECT format, settings, settings_digest, token, position FROM drover_head";
    const rows = await this.query<[number, string, string, number, number]>(sql);
    const [, settings, expected, token, position] = checkedHead(this.database, rows);
    if (digest(settings) !== expected) throw corruptStore(this.database.name, "its settings were edited");
    return { settings: JSON.parse(settings), token, position };
  }

  async load({ units, agents, topics, allGrants }: Needs): Promise<Pick<State, "grants" | "marks">> {
    const rows = allGrants
      ? await this.query<GrantRow>(GRANTS)
      : [
          ...(await this.select<GrantRow>(GRANTS, "unit", units)),
          ...(await this.select<GrantRow>(GRANTS, "agent", agents)).filter(([unit]) => !units.has(unit)),
        ];
    const marks = await this.select<[string, number]>("SELECT topic, until FROM drover_marks", "topic", topics);
    return { grants: rows.map(grantOf), marks: marks.map(([topic, until]) => ({ topic, until })) };
  }

  async write(head: Head, { settings, token, put, remove, marks, events }: Changes, now: number): Promise<void> {
    const { elements } = this.database.dialect;
    const integer = (index: number): string => `CAST(value->>${index} AS BIGINT)`;
    await this.withRows(
      `DELETE FROM drover_grants WHERE (unit, lease_id) IN (SELECT value->>0, value->>1 FROM ${elements("$1")})`,
      remove.map(({ unit, leaseId }) => [unit, leaseId]),
    );
    // Without a WHERE, SQLite would take the ON for part of a join.
    await this.withRows(
      `INSERT INTO drover_grants
         SELECT value->>0, value->>1, value->>2, value->>3, ${[4, 5, 6, 7, 8].map(integer).join(", ")}, value->>9
         FROM ${elements("$1")} WHERE true
       ON CONFLICT (unit, lease_id) DO UPDATE
         SET generation = excluded.generation, expires_at = excluded.expires_at, ttl_ms = excluded.ttl_ms`,
      put.map(rowOf),
    );
    await this.withRows(
      `INSERT INTO drover_marks SELECT value->>0, ${integer(1)} FROM ${elements("$1")}`,
      marks.map(({ topic, until }) => [topic, until]),
    );
    if (settings)
      await this.query("UPDATE drover_head SET settings = $1, settings_digest = $2", ...storedSettings(settings));
    if (events.length === 0) return;
    await this.query("INSERT INTO drover_history VALUES ($1, $2, $3)", head.position + 1, now, JSON.stringify(events));
    await this.query("UPDATE drover_head SET token = $1, position = $2", token, head.position + 1);
  }

  /** Drops the oldest of the marks that no longer matter: a bounded number, so that no request waits on a backlog. */
  async prune(now: number): Promise<void> {
    const oldest = "SELECT until FROM drover_marks WHERE until <= $1 ORDER BY until LIMIT 2000";
    await this.query(`DELETE FROM drover_marks WHERE until <= (SELECT max(until) FROM (${oldest}) AS oldest)`, now);
  }

  private async select<Row extends unknown[]>(from: string, column: string, values: Set<string>): Promise<Row[]> {
    if (values.size === 0) return [];
    return this.query<Row>(`${from} WHERE ${column} ${this.database.dialect.among("$1")}`, JSON.stringify([...values]));
  }

  private async withRows(sql: string, rows: unknown[][]): Promise<void> {
    if (rows.length > 0) await this.query(sql, JSON.stringify(rows));
  }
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
