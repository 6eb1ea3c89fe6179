import { parseDocument } from "yaml";
import { z } from "zod";
import { plain } from "../config/spelling.js";
import { MAX_FILE_KIB } from "../trackers/files.js";
import { ALIASES, parseTickets } from "../trackers/files-format.js";
import { headingOf, prose, splitFrontMatter } from "../trackers/files-markdown.js";
import { standingOf } from "../trackers/files-status.js";
import { oneLine } from "../words.js";
import { paragraphs } from "./markdown.js";
import { digestsOf, mergeLines } from "./merge-lines.js";
import type { Note } from "./model.js";

/** Leaves room in a file for its front matter, and for a person's edits. */
const MAX_TEXT_KIB = MAX_FILE_KIB - 56;

const STATES = { open: "open", done: "done", cancelled: "cancelled", held: "on hold" };

export const ticketFields = z.object({
  state: z.enum(["open", "done", "cancelled", "held"]),
  priority: z.number().nullable(),
  blockedBy: z.array(z.string()),
});

type Fields = z.output<typeof ticketFields>;

/** One file of an epic, as the source would have it. `epic.md` has no fields. */
export interface Page {
  fields?: Fields | undefined;
  body: string[];
}

/** A heading always comes first, so that nothing in the text can pass for front matter or for the title. */
export function bodyOf(id: string, typed: string, text: string, note: Note): string[] {
  const title = prose(oneLine(prose(typed))) || id;
  const whole = paragraphs(title.endsWith("…") && !text.includes(typed) ? prose(typed) : "", prose(text));
  const bytes = Buffer.from(whole);
  if (bytes.length <= MAX_TEXT_KIB * 1024) return paragraphs(headingOf(title), whole).split("\n");
  note(`The text of ${id} is cut at ${MAX_TEXT_KIB} KiB.`);
  const kept = bytes
    .subarray(0, MAX_TEXT_KIB * 1024)
    .toString()
    .replace(/\ufffd$/, "");
  return paragraphs(headingOf(title), kept, "(The text is cut here. The rest is in the list that it came from.)").split(
    "\n",
  );
}

export function pageText({ fields, body }: Page): string {
  const frontMatter = fields
    ? [
        `state: ${STATES[fields.state]}`,
        ...(fields.priority === null ? [] : [`priority: ${fields.priority}`]),
        `blockedBy: [${fields.blockedBy.map((id) => JSON.stringify(id)).join(", ")}]`,
      ]
    : ["version: 1"];
  return fileText(frontMatter.join("\n"), body);
}

function fileText(frontMatter: string, body: string[]): string {
  return `---\n${frontMatter}\n---\n\n${body.join("\n")}\n`;
}

/** What the last import took from the source for one file. Its `body` is digests. */
export type Base = Page;

export function baseOf({ fields, body }: Page): Base {
  return { fields, body: digestsOf(body) };
}

interface Edited {
  id: string;
  source: string;
  text: string;
}

/** A person's file, with the source's changes since `base`. Where both changed, the person's stays and `clash` is told. */
export function mergePage(file: Edited, base: Base, next: Partial<Page>, clash: Note): string {
  const { frontMatter, body } = splitFrontMatter(file.text, file.source);
  const edited = body.trim().split("\n");
  const { lines, refused } = next.body ? mergeLines(base.body, edited, next.body) : { lines: edited, refused: [] };
  for (const part of refused) {
    const text = oneLine(part.join(" "), 300);
    clash(
      `${file.source}: you changed text that the source ${text ? `has changed to "${text}"` : "has removed"}. Yours is kept.`,
    );
  }
  const changed = base.fields && next.fields ? changedFields(file, base.fields, next.fields, clash) : {};
  if (Object.keys(changed).length === 0 && lines.join("\n") === edited.join("\n")) return file.text;
  return fileText(withFields(frontMatter, changed), lines);
}

type Changed = Partial<Record<keyof Fields, string | number | string[] | null>>;

function changedFields(file: Edited, base: Fields, next: Fields, clash: Note): Changed {
  const changed: Changed = {};
  for (const ticket of parseTickets([file]).tickets) {
    const own = { state: standingOf(ticket), priority: ticket.priority };
    for (const key of ["state", "priority"] as const) {
      if (next[key] === base[key] || next[key] === own[key]) continue;
      const value = key === "state" ? STATES[next.state] : next.priority;
      if (own[key] === base[key]) changed[key] = value;
      else
        clash(
          `${file.source}: you changed the ${key}, and the source has changed it to ${value ?? "none"}. Yours is kept.`,
        );
    }
    const among = (ids: string[], id: string): boolean => ids.some((other) => other.toLowerCase() === id.toLowerCase());
    const kept = ticket.blockedBy.filter((id) => among(next.blockedBy, id) || !among(base.blockedBy, id));
    const gained = next.blockedBy.filter((id) => !among(base.blockedBy, id) && !among(kept, id));
    if (gained.length > 0 || kept.length < ticket.blockedBy.length) changed.blockedBy = [...kept, ...gained];
  }
  return changed;
}

/** Keeps the other keys, the comments, and the person's spelling of each key. */
function withFields(frontMatter: string, changed: Changed): string {
  if (Object.keys(changed).length === 0) return frontMatter;
  const document = parseDocument(frontMatter.replaceAll("\u00a0", " "), { schema: "failsafe", customTags: ["null"] });
  const typed = Object.keys(document.toJS() ?? {});
  if (typed.length === 0) document.contents = null;
  for (const [key, value] of Object.entries(changed)) {
    const names = [key, ...(ALIASES[key as keyof typeof ALIASES] ?? [])].map(plain);
    const name = typed.find((other) => names.includes(plain(other))) ?? key;
    if (value !== null)
      document.set(name, Array.isArray(value) ? document.createNode(value, { flow: true }) : String(value));
    else document.delete(name);
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).trimEnd();
}
