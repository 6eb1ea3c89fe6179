import { inertBody, MAX_BODY } from "../../inert.js";
import { CANON_KEY, digestOf, parseStamp, stampLine } from "./stamp.js";

const HEADING = "## Decision Register — Canon";

interface Parts {
  before: string;
  /** What stands under the heading, or undefined if there is no such section. */
  canon: string | undefined;
  digest: string | undefined;
  after: string;
}

/** The section ends at Drover's stamp, so text that a person adds below it is theirs; without one, at the next heading. */
export function splitCanon(description: string): Parts {
  const lines = description.split(/(?<=\n)/);
  const isHeading = (line: string): boolean => line.trimEnd() === HEADING;
  const stamp = lines.findIndex((line) => parseStamp(line)?.key === CANON_KEY);
  const start = stamp < 0 ? lines.findIndex(isHeading) : lines.slice(0, stamp).findLastIndex(isHeading);
  if (start < 0) return { before: description, canon: undefined, digest: undefined, after: "" };
  const next = lines.findIndex((line, index) => index > start && /^##? /.test(line));
  const end = Math.min(...[stamp, next, lines.length].filter((index) => index > start));
  return {
    before: lines.slice(0, start).join(""),
    canon: lines
      .slice(start + 1, end)
      .join("")
      .trim(),
    digest: parseStamp(lines[end] ?? "")?.digest,
    after: lines.filter((_, index) => index >= end && index !== stamp).join(""),
  };
}

export function withoutCanon(description: string): string {
  const { before, after } = splitCanon(description);
  return [before.trim(), after.trim()].filter(Boolean).join("\n\n");
}

export function showsCanon(description: string, markdown: string): boolean {
  return splitCanon(description).digest === digestOf(markdown);
}

export function withCanon(description: string, markdown: string): string {
  const { before, after } = splitCanon(description);
  const room = MAX_BODY - before.length - after.length;
  const section = [HEADING, inertBody(markdown, room), stampLine({ key: CANON_KEY, digest: digestOf(markdown) })];
  const above = before === "" || /\n\r?\n$/.test(before) ? "" : "\n\n";
  const below = after === "" || /^\r?\n/.test(after) ? "" : "\n";
  return `${before}${above}${section.join("\n\n")}\n${below}${after}`;
}
