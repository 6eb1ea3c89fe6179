import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readTextFile } from "../config/text-file.js";
import { DroverError } from "../errors.js";
import { namesIn } from "../files.js";
import { MAX_EPIC_MIB, MAX_FILE_KIB } from "../trackers/files.js";
import { oneLine } from "../words.js";
import { mend, type Ticket } from "./mend.js";
import type { Note, TaskList } from "./model.js";
import { type Base, baseOf, bodyOf, mergePage, type Page, pageText } from "./page.js";
import { RECEIPT, type Receipt, receiptText } from "./receipt.js";
import type { Origin, Target } from "./target.js";

interface Written {
  /** Those that the source has and a person has not deleted. */
  tickets: Ticket[];
  /** The files that were made or changed, from the repository's root. */
  changed: string[];
  /** Where both a person and the source have changed something. */
  conflicts: string[];
}

/** Brings an epic's folder in line with a list. It works out every file before it writes one, and deletes none. */
export function writeEpic(target: Target, origin: Origin, list: TaskList, note: Note): Written {
  const { folder, shown, receipt } = target;
  const present = new Map(
    namesIn(folder).flatMap((name) => (/\.(md|markdown)$/i.test(name) ? [[stem(name), name]] : [])),
  );
  // With nothing of it left, the epic is imported afresh.
  const known = present.size > 0 ? (receipt?.tickets ?? []) : [];
  const bases = new Map(known.map(({ id, base }) => [id, base]));
  const deleted = new Set(known.filter(({ id, base }) => base && !present.has(id.toLowerCase())).map(({ id }) => id));
  const all = mend(list, { known, added: [...present.keys()], deleted }, note);

  const texts = new Map<string, string>();
  const conflicts: string[] = [];

  /** Plans one file, and gives what the next import should compare the source with. */
  function plan(id: string, base: Base | undefined, page: Page, textToo = true): Base | undefined {
    const next = textToo ? baseOf(page) : page;
    const name = present.get(id.toLowerCase());
    if (name === undefined) texts.set(`${id}.md`, pageText(page));
    const isSame = base && isDeepStrictEqual([base.fields, base.body], [next.fields, next.body]);
    if (name === undefined || !base || isSame) return next;
    try {
      const source = join(shown, name);
      const text = readTextFile(join(folder, name), source, MAX_FILE_KIB) ?? "";
      const wanted = textToo ? page : { fields: page.fields };
      const merged = mergePage({ id, source, text }, base, wanted, (clash) => conflicts.push(clash));
      if (merged !== text) texts.set(name, merged);
      return next;
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
      conflicts.push(`${error.message} The source has changes for that file: correct it, and import again.`);
      return base;
    }
  }

  const entries: Receipt["tickets"] = all.map(({ id, task, text, standing, blockedBy }) => {
    const entry = { id, key: task.id, title: oneLine(task.title), base: bases.get(id) };
    if (deleted.has(id)) return entry;
    const fields = { state: standing, priority: task.priority, blockedBy };
    return { ...entry, base: plan(id, entry.base, { fields, body: bodyOf(id, task.title, text, note) }) };
  });
  const listed = new Set(all.map(({ id }) => id));
  for (const { id, base, ...entry } of known.filter(({ id }) => !listed.has(id))) {
    if (!base?.fields || deleted.has(id)) continue;
    const isOpen = base.fields.state === "open" || base.fields.state === "held";
    if (isOpen) note(`${id} is no longer in the source, so it is cancelled.`);
    const fields = { ...base.fields, state: isOpen ? ("cancelled" as const) : base.fields.state, blockedBy: [] };
    entries.push({ id, ...entry, base: plan(id, base, { ...base, fields }, false) });
  }
  const gone = [...deleted].filter((id) => listed.has(id));
  if (gone.length > 0) note(`Not written again, since you deleted them: ${gone.join(", ")}.`);
  const intent = list.intent || `Finish the tasks of ${oneLine(list.title)}. Each ticket says what it needs.`;
  const epic = plan("epic", receipt?.epic, { body: bodyOf("the intent", list.title, intent, note) });
  checkSize(texts, origin.source);

  // If this is cut short, the next run finds the same ids, and no epic.md lets half of a first import be signed off.
  const head = { version: 1 as const, ...origin };
  const promised = entries.map((entry) => ({ ...entry, base: bases.get(entry.id) }));
  mkdirSync(folder, { recursive: true });
  if (texts.size > 0) replace(folder, RECEIPT, receiptText({ ...head, epic: receipt?.epic, tickets: promised }));
  for (const [name, text] of texts) replace(folder, name, text);
  const final = receiptText({ ...head, epic, tickets: entries });
  if (texts.size > 0 || !receipt || final !== receiptText(receipt)) replace(folder, RECEIPT, final);
  const changed = [...texts.keys()].map((name) => join(shown, name));
  return { tickets: all.filter(({ id }) => !deleted.has(id)), changed, conflicts };
}

function stem(name: string): string {
  return name
    .normalize()
    .replace(/\.\w+$/, "")
    .toLowerCase();
}

function checkSize(texts: Map<string, string>, source: string): void {
  const bytes = [...texts.values()].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes <= MAX_EPIC_MIB * 2 ** 20) return;
  const message = `${source} would make an epic past the limit of ${MAX_EPIC_MIB} MiB.`;
  throw new DroverError("usage", message, "Import a part of the list at a time.");
}

/** A driver never reads half of a file, and a link in the folder is replaced and not written through. */
function replace(folder: string, name: string, text: string): void {
  const draft = join(folder, `.import.${process.pid}.draft`);
  try {
    rmSync(draft, { force: true });
    writeFileSync(draft, text, { flag: "wx" });
    renameSync(draft, join(folder, name));
  } finally {
    rmSync(draft, { force: true });
  }
}
