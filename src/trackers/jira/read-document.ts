import { z } from "zod";

/** A node of Atlassian's document format. What Drover does not know of one is kept, so that it can be written back. */
export interface DocumentNode {
  type: string;
  text?: string;
  attrs?: Record<string, unknown>;
  marks?: { type: string; attrs?: Record<string, unknown> }[];
  content?: DocumentNode[];
}

const attrs = z.record(z.string(), z.unknown()).optional();
const node: z.ZodType<DocumentNode> = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  attrs,
  marks: z.array(z.looseObject({ type: z.string(), attrs })).optional(),
  content: z.lazy(() => z.array(node)).optional(),
});

/** A description or a comment, as its blocks. */
export const document = node.nullish().transform((found) => found?.content ?? []);

const MARKS: Record<string, string> = { code: "`", strong: "**", em: "_", strike: "~~" };

/** For agents to read, so people's text is not escaped. A node that is not known gives the text that is in it. */
export function markdownOf(blocks: DocumentNode[], between = "\n\n"): string {
  return blocks.map(blockText).filter(Boolean).join(between);
}

function blockText(block: DocumentNode): string {
  const { type, attrs = {}, content = [] } = block;
  switch (type) {
    case "paragraph":
      return inlineText(content).trim();
    case "heading":
      return `${"#".repeat(Math.min(Number(attrs.level) || 1, 6))} ${inlineText(content).trim()}`;
    case "codeBlock":
      return fenced(content.map(({ text }) => text).join(""), attrs.language);
    case "blockquote":
    case "panel":
      return markdownOf(content).replace(/^/gm, "> ");
    case "bulletList":
    case "decisionList":
    case "taskList":
      return content
        .map((item) => (item.type === type ? `  ${indented(blockText(item))}` : itemText("-", item)))
        .join("\n");
    case "orderedList":
      return content.map((item, index) => itemText(`${Number(attrs.order ?? 1) + index}.`, item)).join("\n");
    case "table":
      return tableText(content);
    case "expand":
    case "nestedExpand":
      return [attrs.title, markdownOf(content)].filter(Boolean).join("\n\n");
    case "rule":
      return "---";
    default:
      return content.length > 0 && !content.some(isInline) ? markdownOf(content) : inlineText([block]).trim();
  }
}

function isInline({ type }: DocumentNode): boolean {
  return ["text", "mention", "emoji", "inlineCard", "status", "date", "hardBreak"].includes(type);
}

function itemText(bullet: string, item: DocumentNode): string {
  const box = item.type === "taskItem" ? `[${item.attrs?.state === "DONE" ? "x" : " "}] ` : "";
  const text = item.type === "listItem" ? markdownOf(item.content ?? [], "\n") : blockText(item);
  return `${bullet} ${box}${indented(text, bullet.length + 1)}`;
}

function indented(text: string, width = 2): string {
  return text.replaceAll("\n", `\n${" ".repeat(width)}`);
}

function fenced(code: string, language: unknown): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language ?? ""}\n${code}\n${fence}`;
}

function tableText(rows: DocumentNode[]): string {
  const cellText = (cell: DocumentNode): string => blockText(cell).replace(/\n+/g, " ").replaceAll("|", "\\|");
  const [head = [], ...body] = rows.map((row) => (row.content ?? []).map(cellText));
  return [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function inlineText(nodes: DocumentNode[]): string {
  return nodes.map((each, index) => spanText(each, index === 0 || nodes[index - 1]?.type === "hardBreak")).join("");
}

function spanText({ type, text, attrs = {}, marks = [], content }: DocumentNode, startsLine: boolean): string {
  if (type === "hardBreak") return "\n";
  if (type === "date") return new Date(Number(attrs.timestamp)).toJSON()?.slice(0, 10) ?? "";
  if (type === "media" || type === "mediaInline") return `[attachment${attrs.alt ? `: ${attrs.alt}` : ""}]`;
  if (text === undefined) return content ? inlineText(content) : `${attrs.text ?? attrs.shortName ?? attrs.url ?? ""}`;
  // Plain text must not pass for a heading or a stamp.
  if (marks.length === 0) return startsLine ? text.replace(/^(?=#+ |`drover:)/, "\\") : text;
  const signs = Object.keys(MARKS).flatMap((name) => (marks.some((mark) => mark.type === name) ? [MARKS[name]] : []));
  const marked = `${signs.toReversed().join("")}${text}${signs.join("")}`;
  const href = marks.find((mark) => mark.type === "link")?.attrs?.href;
  return href && href !== text ? `[${marked}](${href})` : marked;
}
