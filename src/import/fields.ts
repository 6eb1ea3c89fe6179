import { z } from "zod";
import { plain } from "../config/spelling.js";
import { DroverError, messageOf } from "../errors.js";
import { priorityOf } from "../trackers/files-priority.js";
import { meaningOf, type Standing } from "../trackers/files-status.js";
import { oneLine } from "../words.js";
import type { Note } from "./model.js";

// Schemas for other tools' records, which people and agents edit by hand.

export const MAX_DEPTH = 20;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The same record with each key in lower case and without `_` or `-`, and with no key whose value is null. */
export function respelled(value: unknown): Record<string, unknown> {
  const entries = isRecord(value) ? Object.entries(value) : [];
  return Object.fromEntries(entries.filter(([, given]) => given !== null).map(([key, given]) => [plain(key), given]));
}

/** A record whose keys may be in any spelling. Those of `shape` are as `respelled` gives them. */
export function record<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => (isRecord(value) ? respelled(value) : value), z.object(shape, "must be a record"));
}

/** Any value as Markdown, so that nothing is lost where a list or a record stands in place of a text. */
function written(value: unknown, depth = 0): string {
  if (value === undefined || value === null) return "";
  if (typeof value !== "object") return String(value).trim();
  if (depth > MAX_DEPTH) return "…";
  const label = (key: string): string => (Array.isArray(value) ? "" : `${key}: `);
  return bullets(Object.entries(value).map(([key, part]) => label(key) + written(part, depth + 1)));
}

export function bullets(items: string[]): string {
  return items.flatMap((item) => (item ? `- ${item.replace(/\n(?=.)/g, "\n  ")}` : [])).join("\n");
}

export const text = z.preprocess((value) => written(value), z.string());

/** A list of ids, or one text with several. */
export const ids = z.preprocess(
  (value) =>
    [value ?? []]
      .flat()
      .flatMap((item) => (isRecord(item) ? written(respelled(item).id) : written(item)).split(/[,;\n[\]]/))
      .flatMap((part) => (/^[\d#. ]+$/.test(part) ? part.split(" ") : part.trim().replace(/^- |["']/g, "")))
      .filter((id) => id && !/^(none|n\/a|-)$/i.test(id)),
  z.array(z.string()),
);

export const flag = text.transform((given) => /^(true|yes|1)$/i.test(given));

export const records = z.array(z.unknown(), "must be a list").default([]);

/** `where` names the file, and the record in it. */
export function parsed<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues as [z.core.$ZodIssue];
  const what = path.length > 0 ? `"${path.join(".")}"` : "it";
  throw new DroverError("usage", `${where}: ${what} ${message}.`, "Correct it, and import it again.");
}

/** `json` starts at line `firstLine` of the file `shown`. */
export function parseJson(json: string, shown: string, firstLine = 1): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    const position = /position (\d+)/.exec(messageOf(cause))?.[1];
    const lines = json.slice(0, Number(position ?? 0)).split("\n").length;
    const line = position || !json.trim().includes("\n") ? `:${firstLine + lines - 1}` : "";
    const hint = "Correct it. JSON has no comments, code fences or conflict markers, and no comma after a last item.";
    throw new DroverError("usage", `${shown}${line}: bad JSON: ${oneLine(messageOf(cause), 120)}.`, hint, { cause });
  }
}

export function standingFrom(status: string, id: string, note: Note): Standing {
  const standing = meaningOf(status);
  if (!standing) note(`${id} has the status "${oneLine(status, 60)}", which is not known, so it is open.`);
  return standing ?? "open";
}

export function priorityFrom(typed: string, id: string, note: Note): number | null {
  const priority = priorityOf(typed);
  if (priority === undefined)
    note(`${id} has the priority "${oneLine(typed, 60)}", which is not known, so it has none.`);
  return priority ?? null;
}
