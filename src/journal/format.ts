import { z } from "zod";
import { type CommitRules, conform, conformSubject, hasRules, MOST_COLUMNS } from "../commit-message.js";
import { type Entry, entrySchema, NEWEST_VERSION } from "../epic/model/events.js";
import { journalBranch, short } from "../epic/model/names.js";
import { UnreadableJournalError } from "./errors.js";

/** In version 2, each line of the JSON begins with this, and a line may end anywhere. */
const MARGIN = "> ";

/**
 * The message of a journal commit: a subject for people, then the entry as JSON with one event a line. Version 1 has
 * nothing else in the body, so a team's limit on lines, or its sign-off, needs version 2.
 */
export function formatEntry({ events, ...given }: Entry, rules: CommitRules = { style: "plain" }): string {
  const header = hasRules(rules) ? { ...given, version: NEWEST_VERSION } : given;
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
  const subject = `${words.join(", ")}${events.length > 4 ? ", …" : ""} [skip ci]`;
  if (!hasRules(rules)) return `${subject}\n\n${inert}\n`;
  return `${conform(`${conformSubject(subject, rules)}\n\n${folded(inert)}`, rules)}\n`;
}

function folded(json: string): string {
  // A line may not end in the middle of a character.
  const halves = json.replace(/[\ud800-\udfff]/g, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  const pieces = halves.match(new RegExp(`[^\\n]{1,${MOST_COLUMNS - MARGIN.length}}`, "g")) ?? [];
  return pieces.map((piece) => `${MARGIN}${piece}`).join("\n");
}

function unfolded(body: string): string {
  if (!body.trimStart().startsWith(MARGIN)) return body;
  const lines = body.split("\n").filter((line) => line.startsWith(MARGIN));
  return lines.map((line) => line.slice(MARGIN.length)).join("");
}

export function parseEntry(body: string, epic: string, sha: string): Entry {
  const where = `${journalBranch(epic)} at ${short(sha)}`;
  let value: { version?: unknown } | undefined;
  try {
    value = JSON.parse(unfolded(body));
    return entrySchema.parse(value);
  } catch (cause) {
    if (Number(value?.version) > NEWEST_VERSION) {
      throw new UnreadableJournalError(`${where} was written by a newer Drover.`, "Upgrade Drover on this machine.");
    }
    const hint = "If a newer Drover wrote it, upgrade. Otherwise move the branch back to the commit before it.";
    throw new UnreadableJournalError(`${where} is not a journal entry.`, hint, { cause });
  }
}
