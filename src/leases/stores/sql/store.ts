import { setImmediate } from "node:timers/promises";
import { DroverError } from "../../../errors.js";
import { groupCommit } from "../../group-commit.js";
import type { Answer, LeaseCommand } from "../../rules/commands.js";
import { decide } from "../../rules/decide.js";
import type { LeaseEvent } from "../../rules/events.js";
import type { Settings } from "../../rules/settings.js";
import type { HistoryPage, HistoryRange, Store } from "../../store.js";
import { corruptStore, type Database } from "./database.js";
import { prepareSchema } from "./schema.js";
import { pruneMarks, stateReader, writesOf } from "./state.js";
import { contentionSince, pruneTallies, tally } from "./tallies.js";

const PRUNE_EVERY_MS = 100;
const COMMITS_PER_PAGE = 64;

export async function sqlStore(database: Database, create: Settings | undefined): Promise<Store> {
  await prepareSchema(database, create).catch(async (error: unknown) => {
    await database.close();
    throw error;
  });
  const readState = stateReader(database);
  let prunedAt = 0;

  const commit = (commands: LeaseCommand[]): Promise<Answer[]> =>
    database.exclusively(async (transaction) => {
      const { dialect, substrate } = database;
      const [now, state] = await Promise.all([transaction.now, readState(transaction.query, commands)]);
      const { answers, changes } = decide({ ...state, substrate }, commands, now);
      const writes = [
        ...(changes ? writesOf(dialect, state, changes, now) : []),
        ...tally(dialect, commands, answers, now),
      ];
      if (changes && Math.abs(now - prunedAt) >= PRUNE_EVERY_MS) {
        writes.push(pruneMarks(now), pruneTallies(now));
        prunedAt = now;
      }
      transaction.writeAtCommit(writes);
      return answers;
    });

  return {
    submit: groupCommit(commit),
    history: (range) => history(database, range),
    contention: (since) => contentionSince(database, since),
    close: () => database.close(),
  };
}

/** Positions are given out under the writers' lock, so a row never appears behind a reader's cursor. */
async function* history(database: Database, { after = "0", since }: HistoryRange): AsyncIterable<HistoryPage> {
  if (!/^\d{1,15}$/.test(after)) {
    throw new DroverError("usage", "The cursor is not one of this store's.", "Read from the start, with no cursor.");
  }
  const [[last = 0] = []] = await database.read<[number]>("SELECT position FROM drover_head");
  if (Number(after) > last)
    throw corruptStore(database.name, `its history ends at ${last}, before the cursor ${after}`);
  let position = Math.max(Number(after), since === undefined ? 0 : await lastBefore(database, since, last));
  while (position < last) {
    const end = Math.min(last, position + COMMITS_PER_PAGE);
    const sql = "SELECT events FROM drover_history WHERE position > $1 AND position <= $2 ORDER BY position";
    const rows = await database.read<[string]>(sql, position, end);
    if (rows.length < end - position) throw corruptStore(database.name, `its history has a gap after ${position}`);
    position = end;
    yield { events: rows.flatMap(([events]) => parseEvents(database, events)), cursor: String(position) };
    // SQLite answers without yielding, and a long export must not hold up the leases.
    await setImmediate();
  }
}

async function lastBefore({ read }: Database, time: number, last: number): Promise<number> {
  // The `+ 0` keeps the planner from walking the whole history in the order of its primary key.
  const sql = "SELECT min(position + 0) FROM drover_history WHERE written_at >= $1";
  const [[first] = []] = await read<[number | null]>(sql, Math.floor(time));
  return first ? first - 1 : last;
}

function parseEvents({ name }: Database, text: string): LeaseEvent[] {
  try {
    return JSON.parse(text);
  } catch {
    throw corruptStore(name, "a row of its history is not JSON");
  }
}
