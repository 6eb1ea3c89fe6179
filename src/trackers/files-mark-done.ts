import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isMap, isNode, parseDocument } from "yaml";
import { plain } from "../config/spelling.js";
import { DroverError } from "../errors.js";
import { replaceFile } from "../files.js";
import { ALIASES, parseTickets } from "./files-format.js";
import { splitFrontMatter } from "./files-markdown.js";

const FIELD = "status: done";

/** Sets the status in a ticket's file to `done`. False, with the file as it was, if that would change anything else. */
export function markDone(root: string, id: string, source: string): boolean {
  const path = realpathSync(resolve(root, source));
  const marked = markedDone(readFileSync(path, "utf8"), id, source);
  if (marked !== undefined) replaceFile(path, marked, { mode: statSync(path).mode });
  return marked !== undefined;
}

/** The same text with the status `done`. Every other character stays, the byte-order mark and the line ends too. */
export function markedDone(saved: string, id: string, source: string): string | undefined {
  const mark = saved.startsWith("\ufeff") ? "\ufeff" : "";
  const text = saved.slice(mark.length);
  const meaningOf = (typed: string): object => {
    const [ticket] = parseTickets([{ id, source, text: withNewlines(typed) }]).tickets;
    // A status such as "on hold" is read as a label.
    return { ...ticket, labels: ticket?.labels.filter((label) => label !== "hold") };
  };
  try {
    const marked = withStatus(text, source);
    return isDeepStrictEqual(meaningOf(marked), { ...meaningOf(text), state: "done" }) ? mark + marked : undefined;
  } catch (error) {
    if (error instanceof DroverError) return undefined;
    throw error;
  }
}

function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

function withStatus(text: string, source: string): string {
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const { frontMatter, firstLine } = splitFrontMatter(withNewlines(text), source);
  if (firstLine === 1) return ["---", FIELD, "---", text].join(lineEnd);
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const [first, count] = [firstLine - 1, frontMatter === "" ? 0 : frontMatter.split("\n").length];
  const yaml = lines.slice(first, first + count).join("");
  return [...lines.slice(0, first), edited(yaml, lineEnd), ...lines.slice(first + count)].join("");
}

function edited(yaml: string, lineEnd: string): string {
  const splice = (from: number, to: number, words: string): string => yaml.slice(0, from) + words + yaml.slice(to);
  // Each character is swapped for one other, so that the offsets stay those of the text as it is saved.
  const { contents } = parseDocument(yaml.replace(/\r(?!\n)/g, "\n").replaceAll("\u00a0", " "), { schema: "failsafe" });
  if (!isMap(contents)) return yaml + FIELD + lineEnd;
  const { value } = contents.items.find(({ key }) => ["state", ...ALIASES.state].includes(plain(String(key)))) ?? {};
  if (isNode(value)) {
    const [from, to] = value.range;
    const old = yaml.slice(from, to).trimEnd();
    const [before, after] = [yaml[from - 1] === ":" ? " " : "", yaml[from + old.length] === "#" ? " " : ""];
    return splice(from, from + old.length, `${before}done${after}`);
  }
  const [start] = contents.range;
  if (contents.flow) return splice(start + 1, start + 1, `${FIELD}, `);
  const indent = /[ \u00a0]*$/.exec(yaml.slice(0, start))?.[0] ?? "";
  return yaml + indent + FIELD + lineEnd;
}
