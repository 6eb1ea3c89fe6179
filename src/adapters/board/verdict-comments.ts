import type { Epic, Notice, Verdict } from "../../epic/model/state.js";
import { canonOf } from "../../epic/rules/canon.js";
import { blockQuote, literal } from "../../inert.js";
import { capitalized, noticeText, PLAIN, verdictText } from "../../plain-names.js";
import type { Note } from "../../trackers/hosted/contract.js";

export const ENTRY_HEADER = "# Decision Register Entry";

/** The name under which people know a ticket in the tracker. */
type NameOf = (ticket: string) => string;

export function note(key: string, ...paragraphs: (string | false | null | undefined)[]): Note {
  return { key, body: paragraphs.filter(Boolean).join("\n\n") };
}

/**
 * A note whose stamp is that of `released`, the wording with the stored values, and which reads as `plain`. So every
 * release finds it posted, whichever wrote it.
 */
export function reworded(posted: Note, released: string, plain: string): Note {
  return { ...posted, shown: posted.body.replace(released, () => plain) };
}

/** The register, oldest entry first. A ruling is an entry of its own, as an entry is never edited. */
export function registerNotes(epic: Epic, verdicts: Verdict[], nameOf: NameOf): Note[] {
  const entries = [
    ...verdicts.map((verdict) => ({ seq: verdict.seq, notes: verdictNotes(verdict, nameOf) })),
    ...epic.notices.map((notice) => ({ seq: notice.seq, notes: [noticeNote(notice, nameOf)] })),
  ];
  return entries.sort((a, b) => a.seq - b.seq).flatMap(({ notes }) => notes);
}

export function canonText(epic: Epic): string {
  const lines = canonOf(epic).map(({ id, text }) => `- **${id}**: ${literal(text)}`);
  return lines.join("\n") || "No decision is in force.";
}

function verdictNotes(entry: Verdict, nameOf: NameOf): Note[] {
  const { sha, seq, ticket, verdict, flags, summary, findings, decisions, affects, ruling } = entry;
  const merge = `Child: \`${ticket === null ? "none" : nameOf(ticket)}\` · Merge SHA: \`${sha}\``;
  const stored = [verdict, ...flags].map((word) => `\`${word}\``).join(" ");
  const posted = note(
    `verdict/${seq}/${sha.slice(0, 10)}`,
    ENTRY_HEADER,
    merge,
    "## Verdict",
    stored,
    entry.agent !== undefined && `Given by: ${literal(entry.agent)}`,
    summary && blockQuote(summary),
    section("Findings", findings),
    section(
      "Decisions Recorded",
      decisions.map(({ text }) => text),
    ),
    section("Affected Children", affects.map(nameOf)),
  );
  // The stored words stay, since the `drive-epic` skill reads them.
  const judged = reworded(posted, stored, `${capitalized(verdictText({ verdict, flags }))} (${stored})`);
  if (ruling === null) return [judged];
  return [judged, note(`ruling/${seq}`, ENTRY_HEADER, merge, "## Verdict", "`RULING`", `Outcome: ${literal(ruling)}`)];
}

function noticeNote(notice: Notice, nameOf: NameOf): Note {
  const { kind, seq, ticket, text } = notice;
  const child = ticket !== null && `Ticket: \`${nameOf(ticket)}\``;
  const key = `${kind}/${seq}`;
  const plain = note(key, ENTRY_HEADER, capitalized(PLAIN.notice[kind]), child, blockQuote(noticeText(notice)));
  return { ...note(key, ENTRY_HEADER, `Kind: \`${kind}\``, child, blockQuote(text)), shown: plain.body };
}

function section(title: string, items: string[]): string | false {
  return items.length > 0 && `## ${title}\n\n${items.map((item) => `- ${literal(item)}`).join("\n")}`;
}
