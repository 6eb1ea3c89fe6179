import { join } from "node:path";
import { z } from "zod";
import { replaceFile } from "../../../files.js";
import type { Identity } from "../../identity.js";
import { jsonIn } from "../../json.js";
import { type Answer, isRead } from "../../rules/commands.js";
import { canonicalJson } from "../../rules/digest.js";
import { signValue } from "../../rules/proof.js";
import type { Settings } from "../../rules/settings.js";
import { settingsSchema, signedCommandSchema } from "../../schemas.js";
import type { Branches, NewCommit } from "../git/branches.js";
import { readNote } from "../git/cache.js";
import { corrupt, GitFault } from "../git/faults.js";
import { type CommitRecord, commitMessage, type Manifest, manifestSchema, parseStored } from "../git/format.js";
import { commitsAfter } from "../git/history.js";
import type { Entry, Notary } from "../git/transaction.js";
import type { Inspector, View } from "../git/view.js";
import { MemoryState } from "../memory.js";
import { breakBetween, entryIn, type LogEntry, type Position, signedPart, writerRefusal } from "./entry.js";

const seenSchema = z.object({
  version: z.literal(1),
  id: z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/),
  sequence: z.int(),
  time: z.int(),
  settings: settingsSchema,
});

/** Signs what this client appends, and checks what others have appended since it last looked. */
export class LogNotary implements Notary {
  /** Outside the cache, which may be thrown away: this is what shows a dropped tail. */
  private readonly seenFile: string;

  constructor(
    root: string,
    private readonly identity: Identity,
  ) {
    this.seenFile = join(root, "seen.json");
  }

  inspect: Inspector = async (branches, fetch) => {
    // Read first: another process may see a newer entry while this one fetches.
    const seen = this.seen();
    const tips = await fetch();
    const tip = tips.get(0);
    if (tip === seen?.id) return tips;
    const latest = tip === undefined ? undefined : await readTip(branches, tip);
    if (seen && (!latest || latest.entry.sequence <= seen.sequence)) {
      const hint = `Restore it. To accept the log as it is, delete ${this.seenFile}.`;
      throw corrupt(branches.location, `entry ${seen.sequence} (commit ${seen.id}) has been dropped`, hint);
    }
    if (!latest) return tips;
    await (seen ? checkSince(branches, seen, latest) : checkFirstSight(branches, latest));
    this.remember(latest);
    return tips;
  };

  refusal({ settings }: Manifest): Answer | undefined {
    return writerRefusal(settings, this.identity);
  }

  async sign({ branches }: View, commit: NewCommit, record: CommitRecord, cause: Entry): Promise<NewCommit> {
    // The signature covers the tree, whose id is known only once a commit with it has been made.
    const [draft] = await branches.write([commit]);
    const [drafted = "", before] = await branches.read([draft?.to ?? "", ...(commit.parent ? [commit.parent] : [])]);
    const sequence = commit.parent ? entryIn(branches.location, commit.parent, before ?? "").sequence + 1 : 1;
    const { agent, publicKey, privateKey } = this.identity;
    const settings = commit.parent ? undefined : await readSettings(branches, draft?.to ?? "");
    // Reads and unsigned requests change nothing. One entry that readers could not parse would end the log.
    const commands = cause.commands
      .filter((command) => !isRead(command) && command.proof !== "unsigned")
      .map((command) => signedCommandSchema.parse(command));
    const entry = { sequence, time: cause.now, writer: { agent, publicKey }, settings, commands };
    const signature = signValue(signedPart(drafted, { ...record, entry }), privateKey);
    const signed = { ...record, entry, signature };
    return { ...commit, message: commitMessage(signed, commit.timeMs) };
  }

  async landed(view: View): Promise<void> {
    this.remember(await readTip(view.branches, view.tip(0) ?? ""));
  }

  private seen(): Position | undefined {
    return seenSchema.safeParse(jsonIn(readNote(this.seenFile))).data;
  }

  private remember({ entry: { id, sequence, time }, settings }: Tip): void {
    if (sequence <= (this.seen()?.sequence ?? 0)) return;
    replaceFile(this.seenFile, JSON.stringify({ version: 1, id, sequence, time, settings }));
  }
}

interface Tip {
  entry: LogEntry;
  settings: Settings;
}

async function readTip(branches: Branches, id: string): Promise<Tip> {
  const [[commit], settings] = await Promise.all([branches.read([id]), readSettings(branches, id)]);
  if (commit === undefined) throw new GitFault(branches.location, "read", "its cache is incomplete");
  return { entry: entryIn(branches.location, id, commit), settings };
}

async function readSettings(branches: Branches, id: string): Promise<Settings> {
  const [text = ""] = await branches.read([`${id}:store.json`]);
  const { substrate, settings } = parseStored(branches.location, "store.json", manifestSchema, text);
  if (substrate === "log") return settings;
  throw corrupt(branches.location, "it is not a signed log. If it never was, its address starts with git+");
}

/** A new client does not download the history, so it takes the roster on trust. */
function checkFirstSight({ location }: Branches, { entry, settings }: Tip): void {
  const refusal = changesSettings(entry) ? undefined : writerRefusal(settings, entry.writer);
  if (refusal && entry.sequence > 1) {
    throw corrupt(location, `entry ${entry.sequence} was signed by a key that may not write (${refusal.reason})`);
  }
}

/** Each new entry must follow the last and have a rightful writer, and only an operator may have changed settings. */
async function checkSince(branches: Branches, seen: Position, tip: Tip): Promise<void> {
  const { location } = branches;
  let last = seen;
  for await (const entry of entriesSince(branches, seen, tip.entry)) {
    const fault = breakBetween(last, entry);
    if (fault) throw corrupt(location, `entry ${entry.sequence} (commit ${entry.id}) ${fault}`);
    const state = new MemoryState(last.settings, "log");
    if (changesSettings(entry)) state.apply(entry.commands, entry.time);
    last = { ...entry, settings: state.settings };
    if (entry.id === tip.entry.id) break;
  }
  if (last.id !== tip.entry.id) throw corrupt(location, "its history was rewritten since it was last read");
  if (canonicalJson(last.settings) !== canonicalJson(tip.settings)) {
    throw corrupt(location, "its settings are not those that its operators signed");
  }
}

async function* entriesSince(branches: Branches, seen: Position, tip: LogEntry): AsyncIterable<LogEntry> {
  if (tip.parent === seen.id) return yield tip;
  for await (const commits of commitsAfter(branches, { 0: seen.id })) {
    for (const { id, text } of commits) yield entryIn(branches.location, id, text);
  }
}

function changesSettings({ events }: LogEntry): boolean {
  return events.some(([, event]) => event.event_type === "configured");
}
