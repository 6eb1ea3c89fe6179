import { clip } from "../../inert.js";
import { parseStamp } from "../hosted/stamp.js";
import { type DocumentNode, markdownOf } from "./read-document.js";

// Drover writes only headings, bullets, quotes, code spans, bold and addresses, and escapes the rest. So only those
// are converted. Anything else stays plain text, in which Jira sees no mention, picture or macro.

/** Jira takes 32,767 characters in a field, and may count the document's JSON. */
const MOST_JSON = 32_000;
/** What Drover's part gets though people's text has left less. Jira then says whether it fits. */
const LEAST_ROOM = 2_000;
const MENTION = /^@\[([\w:-]+)\]$/;
const SPAN = /\\([!-/:-@[-`{-~])|`([^`]+)`|\*\*([^*\\]+)\*\*|(https?:\/\/[^\s\\<>`]*[^\s\\<>`.,;:)])/g;

interface Document {
  type: "doc";
  version: 1;
  content: DocumentNode[];
}

/** The paragraph that pings an account. In any other text, `defuse` has put a character after the `@`. */
export function mentionOf(account: string): string {
  return `@[${account}]`;
}

export function documentOf(markdown: string): Document {
  return { type: "doc", version: 1, content: fitted(markdown, MOST_JSON) };
}

/** Markdown cannot hold all that a document can, so the blocks before and after what `edit` changes are kept as they are. */
export function edited(blocks: DocumentNode[], edit: (markdown: string) => string): Document {
  const [before, changed, after]: [DocumentNode[], DocumentNode[], DocumentNode[]] = [[], [...blocks], []];
  let rest = `\n\n${edit(markdownOf(blocks)).trim()}\n\n`;
  for (const block of blocks) {
    const text = markdownOf([block]);
    if (text && !rest.startsWith(`\n\n${text}\n\n`)) break;
    if (text) rest = rest.slice(text.length + 2);
    before.push(...changed.splice(0, 1));
  }
  for (const block of changed.toReversed()) {
    const text = markdownOf([block]);
    if (text && !rest.endsWith(`\n\n${text}\n\n`)) break;
    if (text) rest = rest.slice(0, -text.length - 2);
    after.unshift(block);
  }
  const room = Math.max(LEAST_ROOM, MOST_JSON - JSON.stringify([before, after]).length);
  return { type: "doc", version: 1, content: [...before, ...fitted(rest, room), ...after] };
}

/** The stamp and the mention at the end are never cut. */
function fitted(markdown: string, room: number): DocumentNode[] {
  const parts = markdown.trim().split("\n\n");
  const end = parts.findLastIndex((part) => !parseStamp(part) && !MENTION.test(part)) + 1;
  const [body, tail] = [parts.slice(0, end).join("\n\n"), parts.slice(end)];
  for (let most = room; ; most = Math.floor(most * 0.8)) {
    const blocks = blocksOf([clip(body, most), ...tail].join("\n\n"));
    if (JSON.stringify(blocks).length <= room || most === 0) return blocks;
  }
}

function blocksOf(markdown: string): DocumentNode[] {
  const runs: { kind: string; lines: string[] }[] = [];
  for (const line of markdown.split(/\r\n?|\n/)) {
    const [lead = ""] = /^(?:#{1,6} |- |> ?)/.exec(line) ?? [];
    const kind = line.trim() === "" ? "blank" : lead.trim();
    const run = runs.at(-1);
    if (run?.kind === kind && !kind.startsWith("#")) run.lines.push(line.slice(lead.length));
    else runs.push({ kind, lines: [line.slice(lead.length)] });
  }
  return runs.flatMap(({ kind, lines }): DocumentNode[] => {
    if (kind === "blank") return [];
    if (kind === "") return [paragraph(lines)];
    if (kind === ">") return [{ type: "blockquote", content: [paragraph(lines)] }];
    if (kind !== "-") return [{ ...paragraph(lines), type: "heading", attrs: { level: kind.length } }];
    return [{ type: "bulletList", content: lines.map((line) => ({ type: "listItem", content: [paragraph([line])] })) }];
  });
}

function paragraph(lines: string[]): DocumentNode {
  return { type: "paragraph", content: lines.flatMap((line) => [{ type: "hardBreak" }, ...spansOf(line)]).slice(1) };
}

function spansOf(line: string): DocumentNode[] {
  const id = MENTION.exec(line)?.[1];
  if (id) return [{ type: "mention", attrs: { id } }];
  const spans: DocumentNode[] = [];
  const add = (text: string, mark?: NonNullable<DocumentNode["marks"]>[number]): void => {
    const last = spans.at(-1);
    if (last && !last.marks && !mark) last.text += text;
    // Jira refuses a node with no text.
    else if (text) spans.push({ type: "text", text, ...(mark && { marks: [mark] }) });
  };
  let at = 0;
  for (const { 0: whole, 1: escaped, 2: code, 3: bold, 4: href, index } of line.matchAll(SPAN)) {
    add(line.slice(at, index));
    if (code) add(code, { type: "code" });
    else if (bold) add(bold, { type: "strong" });
    else if (href) add(href, { type: "link", attrs: { href } });
    else add(escaped ?? "");
    at = index + whole.length;
  }
  add(line.slice(at));
  return spans;
}
