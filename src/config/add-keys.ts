import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isNode, isScalar, type Pair, parseDocument } from "yaml";
import { DroverError } from "../errors.js";
import { CONFIG_FILE } from "./project-folder.js";
import { plain } from "./spelling.js";

export interface NewKey {
  path: [string] | [string, string];
  /** One word, which needs no quotes. */
  value: string;
  comment: string;
}

/** The text of drover.yaml with these keys added. It is edited as text, so every comment and line of the user's stays. */
export function withKeys(yaml: string, keys: NewKey[]): string {
  return keys.reduce(withKey, yaml);
}

function withKey(yaml: string, key: NewKey): string {
  const before = parse(yaml);
  const name = key.path.join(".");
  if (valueAt(before.toJS(), key.path)) {
    const hint = `To have "${name}: ${key.value}", remove your own setting, and run this again.`;
    throw new DroverError("usage", `${CONFIG_FILE} already sets "${name}", which is never overwritten.`, hint);
  }
  const eol = yaml.includes("\r\n") ? "\r\n" : "\n";
  const edited = insert(yaml, before.contents, key, eol);
  const after = parse(edited);
  const isRight =
    after.errors.length === 0 &&
    valueAt(after.toJS(), key.path) === key.value &&
    isDeepStrictEqual(leavesOf(after.toJS()).sort(), [...leavesOf(before.toJS()), key.value].sort());
  if (isRight) return edited;
  const hint = `Set "${name}" to ${key.value} by hand, and run this again.`;
  throw new DroverError("usage", `"${name}" cannot be added to ${CONFIG_FILE} as that is laid out.`, hint);
}

function insert(yaml: string, top: unknown, { path: [name, inner], value, comment }: NewKey, eol: string): string {
  const splice = (from: number, to: number, text: string): string => yaml.slice(0, from) + text + yaml.slice(to);
  const inline = inner ? `{ ${inner}: ${value} }` : value;
  const outer = pairIn(top, name);
  const [map, entry] = outer ? [outer.value, `${inner}: ${value}`] : [top, `${name}: ${inline}`];
  const empty = inner && isMap(outer?.value) ? pairIn(outer.value, inner) : outer;
  if (empty) {
    const from = rangeOf(empty.key)[1];
    const to = from + (/^[ \t]*:?([ \t]*(""|''|~|null\b))?/i.exec(yaml.slice(from))?.[0].length ?? 0);
    return splice(from, to, `: ${empty === outer ? inline : value}`);
  }
  const [start] = rangeOf(map);
  if (isMap(map) && map.flow) return splice(start + 1, start + 1, ` ${entry}${map.items.length > 0 ? "," : " "}`);
  const indent = /[ ]*$/.exec(yaml.slice(0, start))?.[0] ?? "";
  const lines = [`# ${comment}`, entry].map((line) => `${eol}${indent}${line}`).join("");
  if (!outer) return `${yaml}${yaml.endsWith("\n") ? "" : eol}${lines}${eol}`;
  const endOfLine = yaml.indexOf(eol, rangeOf(outer.key)[1]);
  return splice(endOfLine, endOfLine, lines);
}

function parse(yaml: string): Document {
  return parseDocument(yaml.replaceAll("\u00a0", " "), { schema: "failsafe", customTags: ["null"], merge: true });
}

function pairIn(map: unknown, name: string): Pair | undefined {
  return isMap(map) ? map.items.find(({ key }) => isScalar(key) && plain(String(key.value)) === name) : undefined;
}

function rangeOf(node: unknown): [number, number, number] {
  return (isNode(node) && node.range) || [0, 0, 0];
}

function valueAt(value: unknown, path: string[]): unknown {
  const child = (parent: unknown, name: string): unknown =>
    Object.entries(parent ?? {}).find(([key]) => plain(key) === name)?.[1];
  return path.reduce(child, value);
}

/** Every value that is set, at any depth. */
function leavesOf(value: unknown): unknown[] {
  if (!value) return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [value];
}
