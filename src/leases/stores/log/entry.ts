import { z } from "zod";
import type { Denied } from "../../contract.js";
import { jsonIn } from "../../json.js";
import { denied } from "../../rules/commands.js";
import { standingOf } from "../../rules/policy.js";
import { isSigned } from "../../rules/proof.js";
import { memberOf } from "../../rules/roster.js";
import type { Settings } from "../../rules/settings.js";
import { settingsSchema, signedCommandSchema } from "../../schemas.js";
import { corrupt } from "../git/faults.js";
import { parseStored, recordLine, recordSchema } from "../git/format.js";
import type { Location } from "../git/location.js";

const writerSchema = z.object({ agent: z.string(), publicKey: z.string().regex(/^[\w-]{43}$/) });

const signedRecordSchema = recordSchema.extend({
  entry: z.object({
    sequence: z.int().min(1),
    time: z.int(),
    writer: writerSchema,
    /** In the first entry alone. */
    settings: settingsSchema.optional(),
    commands: z.array(signedCommandSchema),
  }),
  signature: z.string(),
});

export type Writer = z.infer<typeof writerSchema>;

/** One commit of a log, whose signature is good. Whether its writer had the right is another matter. */
export type LogEntry = z.infer<typeof signedRecordSchema>["entry"] & {
  id: string;
  parent: string | undefined;
  events: z.infer<typeof recordSchema>["events"];
};

/** Where a reader of the log has got to. */
export interface Position {
  id: string;
  sequence: number;
  time: number;
  settings: Settings;
}

/** A writer signs the record, the state that follows from it, and the commit before it. */
export function signedPart(commit: string, record: object): unknown {
  return { format: "drover-lease-log/1", ...linksOf(commit), record: { ...record, signature: undefined } };
}

export function entryIn(location: Location, id: string, commit: string): LogEntry {
  const line = recordLine(commit);
  const { entry, events, signature } = parseStored(location, `the entry in commit ${id}`, signedRecordSchema, line);
  if (!isSigned(signedPart(commit, jsonIn(line) as object), signature, entry.writer.publicKey)) {
    throw corrupt(location, `entry ${entry.sequence} (commit ${id}) was edited, moved or repeated after it was signed`);
  }
  return { ...entry, events, id, parent: linksOf(commit).parent };
}

/** Why the entry cannot come next, if so. */
export function breakBetween(last: Position, entry: LogEntry): string | undefined {
  if (entry.parent !== last.id || entry.sequence !== last.sequence + 1) return `does not follow entry ${last.sequence}`;
  if (entry.time <= last.time) return "is dated before the entry that it follows";
  const refusal = writerRefusal(last.settings, entry.writer);
  return refusal && `was signed by a key that may not write (${refusal.reason})`;
}

export function writerRefusal(settings: Settings, { agent, publicKey }: Writer): Denied | undefined {
  const standing = standingOf({ ...settings, denylist: settings.roster ? settings.denylist : [] }, { agent });
  if (!standing || "outcome" in standing) return standing;
  if (memberOf(settings.roster, agent)?.publicKey !== publicKey) {
    return denied("bad-signature", `The roster has another key for ${agent}.`);
  }
  return standing.tier === "observer" ? denied("observer", `${agent} is an observer, and may only read.`) : undefined;
}

function linksOf(commit: string): { tree: string | undefined; parent: string | undefined } {
  const [, tree, parent] = /^tree (\w+)\n(?:parent (\w+)\n)?author /.exec(commit) ?? [];
  return { tree, parent };
}
