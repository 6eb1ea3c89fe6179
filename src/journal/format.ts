import { z } from "zod";
import { type Entry, entrySchema, NEWEST_VERSION } from "../epic/model/events.js";
import { journalBranch, short } from "../epic/model/names.js";
import { UnreadableJournalError } from "./errors.js";

/** The message of a journal commit: a subject for people, then the entry as JSON with one event a line. */
export function formatEntry({ events, ...header }: Entry): string {
  const words = events
    .slice(0, 4)
    .map((event) =>
      [event.type, "ticket" in event && event.ticket, "step" in event && event.step].filter(Boolean).join(" "),
    );
  const json = `${JSON.stringify(header).slice(0, -1)},"events":[\n${events.map((event) => JSON.stringify(event)).join(",\n")}\n]}`;
  const { error } = entrySchema.safeParse(JSON.parse(json));
  if (error)
    throw new Error(`This journal entry could not be read back, so it was not written:\n${z.prettifyError(error)}`);
  // Escaped, so that a forge finds no mention and no issue number in it.
  const inert = json.replaceAll("@", "\\u0040").replaceAll("#", "\\u0023").replaceAll("://", ":\\/\\/");
  return `${words.join(", ")}${events.length > 4 ? ", …" : ""} [skip ci]\n\n${inert}\n`;
}

export function parseEntry(body: string, epic: string, sha: string): Entry {
  const where = `${journalBranch(epic)} at ${short(sha)}`;
  let value: { version?: unknown } | undefined;
  try {
    value = JSON.parse(body);
    return entrySchema.parse(value);
  } catch (cause) {
    if (Number(value?.version) > NEWEST_VERSION) {
      throw new UnreadableJournalError(`${where} was written by a newer Drover.`, "Upgrade Drover on this machine.");
    }
    const hint = "If a newer Drover wrote it, upgrade. Otherwise move the branch back to the commit before it.";
    throw new UnreadableJournalError(`${where} is not a journal entry.`, hint, { cause });
  }
}
