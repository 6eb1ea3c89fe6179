import { z } from "zod";
import { choice, fromText, list, mapping, number, text } from "../config/fields.js";
import { parseYaml } from "../config/yaml.js";
import { DroverError } from "../errors.js";
import { MODES, PROCESSES } from "../modes.js";
import { oneLine } from "../words.js";
import type { TrackedEpic, TrackedTicket } from "./contract.js";
import { splitFrontMatter, splitTitle } from "./files-markdown.js";
import { priorityOf } from "./files-priority.js";
import { meaningOf } from "./files-status.js";
import { unsupportedKeys } from "./files-unsupported.js";

interface TypedFile {
  id: string;
  source: string;
  text: string;
}

const common = {
  version: fromText(Number, z.literal(1, "must be 1: this Drover reads no other version of the file.")).optional(),
  title: text.optional(),
  labels: list(text.transform((label) => label.toLowerCase().replace(/[\s_]+/g, "-"))).default([]),
};

const epicFields = mapping(
  { ...common, mode: choice(MODES).optional() },
  { shared: true, aliases: { labels: ["label", "tags"] } },
);

const priority = fromText(
  (given) => (priorityOf(given) === undefined ? given : priorityOf(given)),
  number(z.number("must be a number, or one of: critical, high, medium, low, lowest.")).nullable(),
);

/** Other names for a ticket's keys. */
export const ALIASES = {
  blockedBy: ["blocker", "blockers", "dependsOn", "depends", "dependencies", "deps", "needs", "requires", "after"],
  labels: ["label", "tags"],
  files: ["file"],
  state: ["status"],
};

const ticketFields = mapping(
  {
    ...common,
    id: text.optional(),
    blockedBy: list(text).default([]),
    blocks: z.never('is not read. Name this ticket in the "blockedBy" of those that wait for it.').optional(),
    priority: priority.optional(),
    files: list(text.transform((glob) => glob.replace(/^\.\//, ""))).default([]),
    process: text.optional(),
    state: text.optional(),
  },
  { shared: true, aliases: ALIASES },
);

type Warn = (text: string) => void;

/** The same schema, which also warns of keys that ask for what Drover cannot do. */
function warning<T>(schema: z.ZodType<T>, source: string, warn: Warn): z.ZodType<T> {
  return z.preprocess((given) => {
    for (const text of unsupportedKeys(given, source)) warn(text);
    return given;
  }, schema);
}

export function parseEpic({ id, source, text }: TypedFile): Omit<TrackedEpic, "tickets" | "outsideBlockers"> {
  const { frontMatter, firstLine, body } = splitFrontMatter(text, source);
  const warnings: string[] = [];
  const schema = warning(epicFields, source, (text) => warnings.push(text));
  const fields = parseYaml(frontMatter, schema, source, firstLine);
  const { title = id, text: intent } = splitTitle(body, fields.title);
  const epic = { id, title, intent, mode: fields.mode ?? null, labels: [...new Set(fields.labels)], source };
  return warnings.length > 0 ? { ...epic, warnings } : epic;
}

export function parseTickets(files: TypedFile[]): Pick<TrackedEpic, "tickets" | "warnings"> {
  const ids = new Map(files.map(({ id }) => [idKey(id), id]));
  const warnings: string[] = [];
  const tickets = files.map((file) => parseTicket(file, ids, (warning) => warnings.push(warning)));
  return warnings.length > 0 ? { tickets, warnings } : { tickets };
}

function parseTicket({ id, source, text }: TypedFile, ids: Map<string, string>, warn: Warn): TrackedTicket {
  const { frontMatter, firstLine, body } = splitFrontMatter(text, source);
  if (/^[\w -]+: +#\d/m.test(frontMatter)) {
    const message = `${source}: a value in the front matter starts with "#", which makes it a YAML comment.`;
    throw new DroverError("usage", message, "Write 12 for #12, or put the value in quotes.");
  }
  const fields = parseYaml(frontMatter, warning(ticketFields, source, warn), source, firstLine);
  if (fields.id !== undefined && idKey(fields.id) !== idKey(id)) {
    const message = `${source}: "id" says ${fields.id}, but a ticket's id is its file's name, ${id}.`;
    throw new DroverError("usage", message, "Rename the file, or remove the key.");
  }
  const { title = id, text: description } = splitTitle(body, fields.title);
  const blockedBy = fields.blockedBy
    .flatMap((typed) => typed.match(/[^\s,;]+/g) ?? [])
    .flatMap((typed) => ids.get(idKey(typed)) ?? (idKey(typed) === "none" ? [] : typed));
  const standing = meaningOf(fields.state ?? "");
  if (!standing) {
    const word = JSON.stringify(oneLine(fields.state ?? "", 60));
    warn(
      `${source}: the status ${word} is not known, so ${id} counts as open. If it is not, write done, cancelled or on hold.`,
    );
  }
  const process = PROCESSES.find((name) => name === fields.process?.trim().toLowerCase());
  if (fields.process && !process)
    warn(`${source}: "process" is not one of ${PROCESSES.join(", ")}, so ${id} takes the project's process.`);
  return {
    id,
    title,
    description,
    blockedBy: [...new Set(blockedBy)],
    priority: fields.priority ?? null,
    labels: [...new Set([...fields.labels, ...(standing === "held" ? ["hold"] : [])])],
    files: fields.files,
    ...(process && { process }),
    state: standing === "done" || standing === "cancelled" ? standing : "open",
    source,
  };
}

/** No two ids differ only in case, so `t1` and `T1.md` can only mean T1. */
function idKey(typed: string): string {
  return typed.normalize().toLowerCase().replace(/\.md$/, "");
}
