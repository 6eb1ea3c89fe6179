import { DroverError } from "../errors.js";
import { meaningOf } from "../trackers/files-status.js";
import { MAX_DEPTH } from "./fields.js";
import { checkbox } from "./markdown.js";

// Reads a checklist line by line, and not as CommonMark does. There, a list indented by a tab is a code block, and
// one stray fence hides every task after it.

export interface Line {
  /** Its line in the file, from 1. */
  at: number;
  /** `code` is also the inside of a comment. `item` is an entry of a list, with or without a box. */
  kind: "heading" | "item" | "text" | "code";
  /** A heading's level, or else how many items the line lies within. */
  depth: number;
  /** Less its indent, hashes, bullet and box. */
  text: string;
  /** An item's bullet: `-`, or a number as typed. */
  bullet?: string;
  box?: { ticked: boolean; optional: boolean };
}

const FENCE = /^(`{3,}(?!`)(?!.*`)|~{3,})/;
const BULLET = /^(?:([-*+•–])(?:\s+|(?=\\?\[))|(\d{1,9}(?:\.\d{1,9}){0,8}[.)]|\d{1,9}(?:\.\d{1,9}){1,8})\s+)/;
/** `[-]`, `[~]` and `[/]` are begun, and so not finished. A `*` after the box is Kiro's mark for optional. */
const BOX = /^\\?\[ {0,3}([xX✓✔✅~/-]?)\ufe0f? {0,3}\\?\](?![(:])(\\?\*(?!\*)(?=[\s\d]))?\s*/u;
/** People make up marks such as `[!]` and `[?]`. Before a task's number, one is a box that is not ticked. */
const OWN_BOX = /^\[[^\]\sPp\d]\ufe0f?\] +(?=\**(?:T\d|\d+\.))/u;
/** A status word may stand there too, as in `[blocked]`. */
const WORD_BOX = /^\[(\p{L}[\p{L} '_-]{1,20})\] +(?=\**(?:T\d|\d+\.))/u;
const RULE = /^([-*_])( *\1){2,}$/;
/** Below the six levels of `#`. */
const BOLD_HEADING_DEPTH = 7;

export function outline(markdown: string, shown: string): Line[] {
  const raw = markdown.split("\n").map((line) => line.replaceAll("\u00a0", " ").replace(/^\s+/, spaces).trimEnd());
  const blocks = verbatimBlocks(raw);
  const lines: Line[] = [];
  /** The indents of the items that are still open. */
  let open: number[] = [];

  for (let index = 0; index < raw.length; index++) {
    const typed = raw[index] ?? "";
    const text = typed.trim();
    const indent = typed.length - text.length;
    const at = index + 1;
    if (text) open = open.filter((other) => other < indent);
    const depth = open.length;
    const end = blocks.get(index);
    const hashes = /^(#{1,6})(?:\s+|(?=\d+\.))/.exec(text);
    const underline = /^(=|-)\1{2,}$/.exec(raw[index + 1]?.trim() ?? "")?.[1];

    if (end !== undefined) {
      for (const [offset, code] of raw.slice(index, end + 1).entries()) {
        const margin = Math.min(indent, Math.max(code.search(/\S/), 0));
        lines.push({ at: at + offset, kind: "code", depth, text: code.slice(margin) });
      }
      index = end;
    } else if (hashes) {
      const heading = text.slice(hashes[0].length).replace(/ #+$/, "").trim();
      lines.push({ at, kind: "heading", depth: hashes[1]?.length ?? 1, text: heading });
      open = [];
      // A task may be written as a heading.
      const task = itemOf(heading);
      if (task?.box) lines.splice(-1, 1, { at, kind: "item", depth: 0, ...task });
      if (task?.box) open = [-1];
    } else if (RULE.test(text)) {
      lines.push({ at, kind: "text", depth, text: "" });
    } else if (underline && depth === 0 && !raw[index - 1] && /^[\p{L}\p{N}]/u.test(text) && !itemOf(text)?.box) {
      lines.push({ at, kind: "heading", depth: underline === "=" ? 1 : 2, text });
      index++;
    } else {
      const item = itemOf(text);
      lines.push({ at, depth, ...(item ? { kind: "item", ...item } : { kind: "text", text }) });
      if (item) open.push(indent);
    }
    if (open.length > MAX_DEPTH) {
      throw new DroverError(
        "usage",
        `${shown}:${at}: the list nests past the limit of ${MAX_DEPTH} levels.`,
        "Flatten it.",
      );
    }
  }
  return withBoldHeadings(lines);
}

function spaces(indent: string): string {
  return " ".repeat([...indent].reduce((width, char) => (char === "\t" ? width + 4 - (width % 4) : width + 1), 0));
}

function itemOf(line: string): Pick<Line, "text" | "bullet" | "box"> | undefined {
  const [marker = "", , number] = BULLET.exec(line) ?? [];
  // A task may be bold, box and all.
  const rest = line.slice(marker.length).replace(/^\*\*(\[[ xX]\] [^*]+)\*\*/, "$1");
  const [worded = "", word] = WORD_BOX.exec(rest) ?? [];
  const standing = word && meaningOf(word);
  if (standing) {
    const box = { ticked: standing === "done", optional: standing === "cancelled" };
    return { text: `${rest.slice(worded.length)} (${word})`, bullet: number ?? "-", box };
  }
  const [box, mark = "", star] = BOX.exec(rest) ?? OWN_BOX.exec(rest) ?? [];
  if (box === undefined) return marker ? { text: rest, bullet: number ?? "-" } : undefined;
  const ticked = /[xX✓✔✅]/u.test(mark);
  return { text: rest.slice(box.length), bullet: number ?? "-", box: { ticked, optional: star !== undefined } };
}

/** The last line of each fenced block or comment, by its first. One that never ends is no block. */
function verbatimBlocks(raw: string[]): Map<number, number> {
  const lines = raw.map((line) => line.trim());
  const indentOf = (index: number): number => (raw[index] ?? "").search(/\S/);
  const blocks = new Map<number, number>();
  const endless = new Set<string>();
  for (let start = 0; start < lines.length; start++) {
    const line = (lines[start] ?? "").replace(BULLET, "");
    const isComment = lines[start]?.startsWith("<!--");
    const opener = isComment ? "<!--" : FENCE.exec(line)?.[1];
    if (opener === undefined || endless.has(opener)) continue;
    const closes = (other: string): boolean =>
      isComment ? other.includes("-->") : other.startsWith(opener) && /^[`~]+$/.test(other);
    // A fence that someone left open must not pair with a later one, and so hide the tasks between them.
    const mayNest = /^[`~]+ *(md|markdown)\b/i.test(line);
    const opensAnother = (other: string): boolean => !isComment && !mayNest && FENCE.exec(other)?.[1] === opener;
    const isOuterTask = (index: number): boolean =>
      !isComment && indentOf(index) < indentOf(start) && itemOf(lines[index] ?? "")?.box !== undefined;
    let end = isComment ? start : start + 1;
    while (end < lines.length && !closes(lines[end] ?? "") && !opensAnother(lines[end] ?? "") && !isOuterTask(end))
      end++;
    if (end === lines.length) endless.add(opener);
    else if (closes(lines[end] ?? "") || isOuterTask(end)) {
      const last = closes(lines[end] ?? "") ? end : end - 1;
      blocks.set(start, last);
      start = last;
    }
  }
  return blocks;
}

/** `**Phase 2: Cart**` above boxes is a heading, and so is a plain `2. Cart` above `2.1`. */
function withBoldHeadings(lines: Line[]): Line[] {
  const filled = lines.filter(({ kind, text }) => kind !== "text" || text);
  const following = new Map(filled.map((line, index) => [line, filled[index + 1]]));
  let lift = 0;
  return lines.map((line) => {
    const next = following.get(line);
    const plain = line.depth === 0 && !line.box && next?.box && line.kind !== "heading" && line.kind !== "code";
    const number = /^\d+/.exec(line.bullet ?? "")?.[0];
    const isBold = line.kind === "text" && /^\*\*(phase )?\d+[.:)] [^*]+\*\*:?$/i.test(line.text);
    if (plain && (isBold || (number && next.text.startsWith(`${number}.`) && /^\d+\.\d/.test(next.text)))) {
      lift = next.depth;
      const text = `${number ? `${number}. ` : ""}${line.text.replaceAll("**", "")}`;
      return { at: line.at, kind: "heading", depth: BOLD_HEADING_DEPTH, text };
    }
    if (line.kind === "heading" || (line.text && line.depth === 0)) lift = 0;
    return { ...line, depth: Math.max(line.depth - lift, 0) };
  });
}

/** The lines as Markdown, in one style whatever bullets and indents they were typed with. */
export function rendered(lines: Line[]): string {
  const written: string[] = [];
  for (const { kind, depth, text, bullet, box } of lines) {
    const margin = "  ".repeat(depth);
    if (kind === "heading") written.push(`${"#".repeat(Math.min(Math.max(depth, 2), 6))} ${text}`);
    else if (box) written.push(`${margin}- ${checkbox(box.ticked, text)}${box.optional ? " (optional)" : ""}`);
    else if (kind === "item") written.push(`${margin}${bullet} ${text}`);
    else if (text) written.push(margin + text);
    else if (kind === "code" || written.at(-1)) written.push("");
  }
  return written.join("\n").trimEnd();
}
