import { type Answer, conflictsIn, isRead, type LeaseCommand } from "../../rules/commands.js";
import type { Contention } from "../../store.js";
import type { Database, Dialect, Statement } from "./database.js";

const ALL_UNITS = "";
const KEPT_MINUTES = 31 * 24 * 60;

const minuteOf = (ms: number): number => Math.floor(ms / 60_000);

/** Counts a batch's attempts and conflicts by the minute, so that a client that polls adds no rows. */
export function* tally(
  { elements }: Dialect,
  commands: LeaseCommand[],
  answers: Answer[],
  now: number,
): Iterable<Statement> {
  const attempts = commands.filter((command) => !isRead(command)).length;
  if (attempts === 0) return;
  const conflicts = new Map<string, number>();
  for (const contended of conflictsIn(commands, answers)) {
    for (const unit of [ALL_UNITS, contended]) conflicts.set(unit, (conflicts.get(unit) ?? 0) + 1);
  }
  if (conflicts.size === 0) conflicts.set(ALL_UNITS, 0);
  yield [
    `INSERT INTO drover_tallies
       SELECT $1, value->>0, CAST(value->>1 AS BIGINT), CAST(value->>2 AS BIGINT) FROM ${elements("$2")} WHERE true
     ON CONFLICT (minute, unit) DO UPDATE SET
       attempts = drover_tallies.attempts + excluded.attempts, conflicts = drover_tallies.conflicts + excluded.conflicts`,
    minuteOf(now),
    JSON.stringify([...conflicts].map(([unit, count]) => [unit, unit === ALL_UNITS ? attempts : 0, count])),
  ];
}

export function pruneTallies(now: number): Statement {
  return ["DELETE FROM drover_tallies WHERE minute < $1", minuteOf(now) - KEPT_MINUTES];
}

/** Writers take turns under a lock, so nothing is ever decided twice. */
export async function contentionSince({ read }: Database, since: number): Promise<Contention> {
  const rows = await read<[string, number, number]>(
    `SELECT unit, CAST(sum(attempts) AS BIGINT), CAST(sum(conflicts) AS BIGINT) FROM drover_tallies
     WHERE minute >= $1 GROUP BY unit ORDER BY 3 DESC, 1 LIMIT 11`,
    minuteOf(since),
  );
  const [[, attempts, conflicts] = [ALL_UNITS, 0, 0], ...units] = rows;
  const contended = units.map(([unit, , count]) => ({ unit, conflicts: count }));
  return { attempts, conflicts, retries: 0, failedPushes: 0, contended };
}
