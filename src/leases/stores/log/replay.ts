import type { Lease } from "../../contract.js";
import { newIdentity } from "../../identity.js";
import { type OpenOptions, withDefaults } from "../../open-options.js";
import { canonicalJson } from "../../rules/digest.js";
import { type Grant, leaseOf } from "../../rules/state.js";
import type { Branches } from "../git/branches.js";
import { Corrupt, corrupt } from "../git/faults.js";
import { allGrantsFiles, type File, headFile, manifestFile, parseStored } from "../git/format.js";
import { commitsAfter } from "../git/history.js";
import { MemoryState } from "../memory.js";
import { breakBetween, entryIn, type LogEntry, type Writer } from "./entry.js";
import { openLog } from "./store.js";

type Replayed =
  | { valid: true; entries: number /** Who signed the first entry. */; founder: Writer; leases: Lease[] }
  | { valid: false; fault: string };

/** Decides every request of a log again from its first entry, and compares the events and the state with its own. */
export async function replayLog(address: string, given: OpenOptions = {}): Promise<Replayed> {
  const options = await withDefaults(given);
  const log = await openLog(address, options, newIdentity("reader"));
  try {
    await log.submit({ op: "settings" });
    return await log.transact((_transaction, { branches }) => replay(branches, options.clock.now()));
  } catch (error) {
    if (error instanceof Corrupt) return { valid: false, fault: error.message };
    throw error;
  }
}

async function replay(branches: Branches, now: number): Promise<Replayed> {
  const { location } = branches;
  let run: { founder: Writer; state: MemoryState; last: LogEntry } | undefined;
  for await (const commits of commitsAfter(branches, {})) {
    for (const { id, text } of commits) {
      const entry = entryIn(location, id, text);
      if (run) {
        const fault = breakBetween({ ...run.last, settings: run.state.settings }, entry) ?? redecide(run.state, entry);
        if (fault) throw corrupt(location, `entry ${entry.sequence} (commit ${id}) ${fault}`);
        run.last = entry;
      } else if (entry.settings && entry.sequence === 1 && entry.events.length === 0) {
        run = { founder: entry.writer, state: new MemoryState(entry.settings, "log"), last: entry };
      } else throw corrupt(location, "its first entry is missing");
    }
  }
  if (!run) throw corrupt(location, "it has no entries");
  const { founder, state, last } = run;
  const grants = byLeaseId([...state.grants.values()]);
  const replayed = { settings: state.settings, token: state.token, grants };
  if (canonicalJson(replayed) !== canonicalJson(await storedAt(branches, last.id))) {
    throw corrupt(location, "its files are not what its entries lead to");
  }
  const leases = grants.filter(({ expiresAt }) => now < expiresAt).map((grant) => leaseOf(grant, "log"));
  return { valid: true, entries: last.sequence, founder, leases };
}

function redecide(state: MemoryState, entry: LogEntry): string | undefined {
  const events = state.apply(entry.commands, entry.time).changes?.events ?? [];
  if (canonicalJson(events) === canonicalJson(entry.events.map(([, event]) => event))) return undefined;
  return `records events that do not follow from its requests; ${entry.writer.agent} signed it`;
}

async function storedAt(branches: Branches, id: string): Promise<unknown> {
  const read = async <T>(files: File<T>[]): Promise<T[]> => {
    const texts = await branches.read(files.map(({ path }) => `${id}:${path}`));
    return files.flatMap(({ path, schema }, index) => {
      const text = texts[index];
      return text === undefined ? [] : [parseStored(branches.location, path, schema, text)];
    });
  };
  const [[manifest], [head], grants] = await Promise.all([
    read([manifestFile(0)]),
    read([headFile(0)]),
    read(allGrantsFiles(1)),
  ]);
  return { settings: manifest?.settings, token: head?.token, grants: byLeaseId(grants.flat()) };
}

function byLeaseId(grants: Grant[]): Grant[] {
  return grants.toSorted((a, b) => (a.leaseId < b.leaseId ? -1 : 1));
}
