import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Scalar, visit, type YAMLMap } from "yaml";
import type { z } from "zod";
import { DroverError, messageOf } from "../errors.js";
import { plain } from "./spelling.js";

export const MAX_YAML_KIB = 64;

const SYNTAX_HINT =
  'Indent with spaces, put a space after each colon, and quote a value that holds ": " or starts with * @ # [ { or `.';

const EXPECTED: Record<string, string> = {
  string: "one piece of text",
  number: "a number, in plain digits",
  int: "a whole number",
  array: "a list",
  object: 'a set of "key: value" lines',
};

/** Parses YAML that starts at line `firstLine` of the file `source`. An error names the line, and quotes no value. */
export function parseYaml<T>(yaml: string, schema: z.ZodType<T>, source: string, firstLine = 1): T {
  const lineCounter = new LineCounter();
  const refusal = (offset: number | undefined, message: string, hint: string): DroverError => {
    const line = offset === undefined ? "" : `:${firstLine - 1 + lineCounter.linePos(offset).line}`;
    return new DroverError("usage", `${source}${line}: ${message}`, hint);
  };
  if (yaml.length > MAX_YAML_KIB * 1024) {
    throw refusal(undefined, `its YAML is past the limit of ${MAX_YAML_KIB} KiB.`, "Shorten it.");
  }

  // The failsafe schema keeps scalars as text, so that the id 1.10 is not read as the number 1.1.
  // Text copied from a web page has no-break spaces, which look the same but separate nothing.
  const document = parseDocument(yaml.replaceAll("\u00a0", " "), {
    schema: "failsafe",
    customTags: ["null"],
    merge: true,
    // The library compares every key with every other, so repeats are found below.
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
    lineCounter,
  });
  const [fault] = document.errors;
  if (fault?.code === "RESOURCE_EXHAUSTION")
    throw refusal(fault.pos[0], "bad YAML: it nests too deeply.", "Flatten it.");
  if (fault) throw refusal(fault.pos[0], `bad YAML: ${fault.message}.`, SYNTAX_HINT);
  visit(document, (_, node) => {
    const repeat = isMap(node) ? repeatedKey(node) : undefined;
    if (repeat) throw refusal(repeat.range?.[0], `bad YAML: "${repeat}" is there twice.`, "Keep one of the two.");
    // YAML would drop the tag in silence, and `! grep …` would lose its negation.
    if (!isNode(node) || !node.tag?.startsWith("!")) return;
    throw refusal(node.range?.[0], 'bad YAML: "!" starts a tag.', "Put the whole value in quotes.");
  });
  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (cause) {
    throw refusal(undefined, `bad YAML: ${messageOf(cause)}.`, SYNTAX_HINT);
  }

  const result = schema.safeParse(value, { error: complaint });
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const hint = issue.code === "custom" ? issue.params?.hint : undefined;
  throw refusal(
    offsetOf(document.contents, path),
    `${path.length > 0 ? `"${path.join(".")}"` : "the YAML"} ${issue.message}`,
    hint ?? "Correct it; docs/configuration.md in the drover package describes each key.",
  );
}

function repeatedKey(map: YAMLMap): Scalar | undefined {
  const seen = new Set<unknown>();
  for (const { key } of map.items) {
    if (!isScalar(key)) continue;
    if (seen.has(key.value)) return key;
    seen.add(key.value);
  }
  return undefined;
}

function complaint(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required.";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${EXPECTED[issue.expected] ?? issue.expected}.`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}.`;
    case "invalid_union":
      return Array.isArray(issue.options) ? `must be one of: ${issue.options.join(", ")}.` : undefined;
    case "unrecognized_keys":
      return "does not go with this kind.";
    case "too_small":
      if (issue.origin !== "number") return "must not be empty.";
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `must be at most ${issue.maximum}.`;
    default:
      return undefined;
  }
}

/** Where the deepest part of the path that is in the file starts. */
function offsetOf(node: unknown, [step, ...rest]: PropertyKey[]): number | undefined {
  if (step === undefined) return undefined;
  const start = (part: unknown): number | undefined => (isNode(part) ? part.range?.[0] : undefined);
  if (isSeq(node)) return start(node.items[Number(step)]);
  if (!isMap(node)) return undefined;
  const pair = node.items.findLast(({ key }) => plain(String(key)) === plain(String(step)));
  return pair && (offsetOf(pair.value, rest) ?? start(pair.key));
}
