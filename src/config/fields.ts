import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { nearest, plain } from "./spelling.js";

// Schemas for YAML as people type it. Every scalar arrives as text, and the schema says what it means.

type Lenient<T extends z.ZodType> = z.ZodType<z.output<T>>;

interface Keys {
  /** Other names for a key. */
  aliases?: Record<string, string[]>;
  /** Keys that are not ours are passed over, unless they look like a slip of the hand. */
  shared?: boolean;
}

export const text = z.string().trim().min(1);

/** A mapping whose keys may be in any case or spelling. A key with no value is as good as left out. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape, keys: Keys = {}): Lenient<z.ZodObject<Shape>> {
  return z.preprocess(respeller(Object.keys(shape), keys), z.strictObject(shape));
}

type Kind = z.ZodObject<{ kind: z.ZodLiteral<string> }, z.core.$strict>;

/** One of several mappings, told apart by `kind`. The kind alone stands for `{ kind }`. */
export function kinds<const Options extends readonly [Kind, ...Kind[]]>(
  options: Options,
  implied: (given: Record<string, unknown>) => string,
): Lenient<Options[number]> {
  const respell = respeller([...new Set(options.flatMap((option) => Object.keys(option.shape)))], {});
  const complete = (value: unknown, context: z.RefinementCtx): unknown => {
    const given = respell(typeof value === "string" ? { kind: value } : value, context);
    if (!isMapping(given)) return given;
    return { ...given, kind: typeof given.kind === "string" ? plain(given.kind) : (given.kind ?? implied(given)) };
  };
  return z.preprocess(complete, z.discriminatedUnion("kind", options));
}

export function choice<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return fromText((given) => words.find((word) => plain(word) === plain(given)) ?? given, z.enum(words));
}

const FLAGS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

export const flag = fromText(
  (given) => FLAGS[given.trim().toLowerCase()] ?? given,
  z.boolean("must be true or false."),
);

export function number(schema: z.ZodNumber): z.ZodType<number> {
  const read = (given: string): unknown => {
    const digits = given.trim().replaceAll("_", "");
    return /^[+-]?\d+(\.\d+)?(e\+?\d+)?$/i.test(digits) ? Number(digits) : given;
  };
  return fromText(read, schema);
}

/** A list, or its items in one text. A comma inside a glob's braces does not end an item. */
export function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  const items = (given: string): string[] => given.match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? [];
  return fromText((given) => items(given).filter((part) => part.trim()), z.array(item));
}

/** Applies `read` first, if the value is text. */
export function fromText<T extends z.ZodType>(read: (given: string) => unknown, schema: T): Lenient<T> {
  return z.preprocess((value) => (typeof value === "string" ? read(value) : value), schema);
}

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function respeller(known: string[], { aliases, shared }: Keys): (value: unknown, context: z.RefinementCtx) => unknown {
  const names = new Map(known.flatMap((key) => [key, ...(aliases?.[key] ?? [])].map((name) => [plain(name), key])));
  return (value, context) => {
    if (!isMapping(value)) return value;
    const respelled: Record<string, unknown> = {};
    for (const [typed, given] of Object.entries(value)) {
      const refuse = (message: string, hint: string): void =>
        context.addIssue({ code: "custom", path: [typed], message, params: { hint } });
      const key = names.get(plain(typed));
      if (key === undefined) {
        const near = nearest(typed, [...names.keys()]) ?? "";
        const suggestion = `is not a known key. Did you mean "${names.get(near)}"?`;
        if (!shared) refuse(suggestion, `The keys here are: ${known.join(", ")}.`);
        else if (isSlip(plain(typed), near)) refuse(suggestion, `Correct it, or name a key of your own "x-${typed}".`);
      } else if (key in respelled) refuse(`says "${key}" a second time.`, "Keep one of the two.");
      else if (given !== null && given !== "") respelled[key] = given;
    }
    return respelled;
  };
}

function isSlip(typed: string, known: string): boolean {
  return typed[0] === known[0] && distance(typed, known) <= 2;
}
