import { parseDocument } from "yaml";
import { plain } from "../config/spelling.js";
import { MAX_YAML_KIB } from "../config/yaml.js";

const RULE = /^\s*-{3,}\s*$/;
const KEY = /^["']?([\p{L}_][\p{L}\p{N}_ -]{0,63})["']?\s*:(.*)$/u;

/**
 * Another tool's front matter, and the rest of the file. Keys are in lower case, with no `_` or `-`.
 *
 * Agents write these files, and the tools read them with grep, so they are often not YAML (`name: Fix: the cart`).
 * Each key is therefore read alone, and as plain text if need be.
 */
export function splitFields(text: string): { fields: Record<string, unknown>; body: string } {
  const lines = text.split("\n");
  const opening = lines.findIndex((line) => RULE.test(line));
  const closing = lines.findIndex((line, index) => index > opening && (RULE.test(line) || line.trim() === "..."));
  const above = lines.slice(0, Math.max(opening, 0)).filter((line) => line.trim());
  const inside = lines.slice(opening + 1, closing).map((line) => line.replaceAll("\u00a0", " ").trimEnd());
  const first = inside.find((line) => line && !/^\s*#(?!#)/.test(line)) ?? "";
  // Under a title, two rules may as well enclose prose, which would not start with a one-word key.
  const isFrontMatter = above.length === 0 ? KEY.test(first.trim()) : above.length <= 2 && /^\s*\w+:/.test(first);
  if (opening < 0 || closing < 0 || !isFrontMatter) return { fields: {}, body: text.trim() };

  const margin = first.search(/\S/);
  const entries: [key: string, lines: string[]][] = [];
  for (const line of inside) {
    const rest = line.slice(Math.min(margin, Math.max(line.search(/\S/), 0)));
    const [, key, value = ""] = KEY.exec(rest) ?? [];
    if (key) entries.push([plain(key), [value.trim()]]);
    else entries.at(-1)?.[1].push(rest.replace(/^\t+/, (tabs) => "  ".repeat(tabs.length)));
  }
  return {
    fields: Object.fromEntries(entries.map(([key, value]) => [key, fieldValue(key, value)])),
    body: [...above, ...lines.slice(closing + 1)].join("\n").trim(),
  };
}

function fieldValue(key: string, lines: string[]): unknown {
  const typed = lines.join("\n").trimEnd();
  // To YAML, the #12 in a title or in a list of issues would start a comment.
  const isBareTitle = /^(name|title)$/.test(key) && /^[^"'>|]/.test(typed);
  if (isBareTitle || typed.length > MAX_YAML_KIB * 1024) return typed;
  const yaml = (/^depend/.test(key) ? typed.replace(/#(?=\d)/g, "") : typed).replace(/^( *)[*+] /gm, "$1- ");
  const document = parseDocument(`value: ${yaml}`, { schema: "failsafe", customTags: ["null"], logLevel: "silent" });
  try {
    return document.errors.length > 0 ? typed : document.toJS({ maxAliasCount: 0 }).value;
  } catch {
    return typed;
  }
}
