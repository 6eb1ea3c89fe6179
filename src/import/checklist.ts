import { basename, dirname } from "node:path";
import { counted } from "../words.js";
import { furtherReading, specIn } from "./beside.js";
import { safeId } from "./ids.js";
import { paragraphs, splitHeading, titled } from "./markdown.js";
import type { Source, Task, TaskList } from "./model.js";
import { type Line, outline, rendered } from "./outline.js";

// What spec-kit, Kiro and OpenSpec share: one Markdown checklist, whose items are too small to be tickets.

/** The part of a checklist that becomes one ticket. */
export interface Group {
  /** As the source numbers it. */
  number: string | undefined;
  title: string;
  /** The heading or the item that it starts with. */
  head?: Line;
  lines: Line[];
}

/** Headings under which a box explains or judges the list, and is not a task. */
const NOTES =
  /^[^\p{L}\p{N}]*(format\b.*\[.*|(task )?format|(status )?(legend|key)|notes?|(task )?conventions?|validation checklist|definition of done|(success|acceptance) criteria)[^\p{L}\p{N}]*$/iu;

export function linesOf({ path, files }: Source): Line[] {
  // Front matter is blanked, so that lines keep their numbers.
  const text = files.text(path).replace(/^---\n(?:[\w-]+:.*\n){1,50}---\n/, (fields) => fields.replace(/.+/g, ""));
  return outline(text, files.shown(path));
}

/** Every item with a box and a text, but for those in a section of notes. A numbered one is a task anywhere. */
export function boxedTasks(lines: Line[]): Set<Line> {
  const tasks = new Set<Line>();
  let notesDepth: number | undefined;
  let withinNumbered: number | undefined;
  for (const line of lines) {
    if (line.kind === "heading") {
      if (line.depth <= (notesDepth ?? 0)) notesDepth = undefined;
      if (line.depth <= (withinNumbered ?? 0)) withinNumbered = undefined;
      if (numbered(line.text).number) withinNumbered ??= line.depth;
      else if (line.depth > 1 && withinNumbered === undefined && NOTES.test(line.text)) notesDepth ??= line.depth;
    }
    const isLegend = /^(=|means\b|$)/i.test(line.text);
    if (line.box && !isLegend && (notesDepth === undefined || itemNumber(line) !== undefined)) tasks.add(line);
  }
  return tasks;
}

/** Splits `2. Cart`, `Phase 2: Cart` or `第2阶段：购物车` into a number and a title. `Top 10 fixes` has no number. */
export function numbered(typed: string): { number: string | undefined; title: string } {
  const text = typed.replace(/^\*\*([^*]+)\*\*/, "$1");
  const [whole = "", number] =
    /^[^\p{L}\p{N}]{0,8}(?:(?:phase|stage|step|part|task|section) ?)?(\d{1,4}(?:\.\d{1,4}){0,8}[a-z]?)(?:[.:)：]+(?!\d)\s*|\s+(?:[-–—:]\s)?|$)/iu.exec(
      text,
    ) ??
    /^[^\p{L}\p{N}]{0,8}(?:\p{L}{2,16} |\P{ASCII}{1,6})(\d{1,4}(?:\.\d{1,4}){0,8})\P{ASCII}{0,3}?\s?(?:[:：]|[-–—.] )/u.exec(
      text,
    ) ??
    [];
  return { number, title: text.slice(whole.length).trim() || text };
}

/** An item's number is in its text, or is a bullet such as `2.1`. A bullet `2.` only counts the items of its list. */
export function itemNumber({ text, bullet = "" }: Line): string | undefined {
  return /^\**(?:task )?(\d{1,4}(?:(?:\.\d{1,4})+|(?=[.:)])))/i.exec(text)?.[1] ?? /^\d+(\.\d+)+/.exec(bullet)?.[0];
}

interface Layout {
  tasks: Set<Line>;
  groups: Group[];
  /** What an id starts with. */
  prefix: string;
  /** The names that the spec beside the list may have. */
  specs: string[];
  /** Other documents beside it, which the intent names. */
  documents: string[];
}

/** A ticket for each group. All other text of the list goes to the intent, after the spec. */
export function checklist(
  source: Source,
  lines: Line[],
  { tasks, groups, prefix, specs, documents }: Layout,
): TaskList {
  const { path, files, note } = source;
  const folder = dirname(path);
  const grouped = new Set(groups.flatMap(({ head, lines }) => [head, ...lines].map((line) => line?.at)));
  const rest = lines.filter(({ at }) => !grouped.has(at));
  const strays = rest.filter(({ box }) => box);
  if (strays.length > 0) {
    const where = `${files.shown(path)}:${strays[0]?.at}`;
    note(`Took ${counted(strays.length, "checkbox line")} for notes, and not tasks. The first is at ${where}.`);
  }
  const isList = /^(tasks?|todo)\./i.test(basename(path));
  const name = isList ? basename(folder) : basename(path).replace(/\.\w+$/, "");
  const spec = splitHeading(specIn(files, folder, ...specs));
  const named = [spec.heading, lines.find(({ kind, depth }) => kind === "heading" && depth === 1)?.text ?? ""];
  const generic =
    /^(tasks?|task list|implementation (plan|tasks)|requirements( document)?|feature specification|change|proposal)\s*(:\s*|$)/i;
  const notes = rendered(withoutEmptyHeadings(rest));
  // Beside numbered groups, a position would pass for the number of another.
  const isNumbered = groups.some(({ number }) => number !== undefined);
  const idOf = ({ number, title }: Group, index: number): string =>
    number === undefined && isNumbered
      ? safeId(title.toLowerCase().split(" ", 4).join(" "), "more")
      : `${prefix}${number ?? index + 1}`;
  return {
    name,
    title: named.map((heading) => heading.replace(generic, "")).find(Boolean) ?? name,
    intent: paragraphs(spec.rest, furtherReading(files, folder, ...documents), titled("From the task list", notes)),
    tasks: groups.map((group, index) => taskOf(group, idOf(group, index), tasks)),
    ordered: true,
    counts: { tasks: tasks.size, done: [...tasks].filter(({ box }) => box?.ticked).length },
  };
}

function withoutEmptyHeadings(lines: Line[]): Line[] {
  const filled = lines.filter(({ text }) => text);
  const empty = new Set(
    filled.filter(({ kind }, index) => kind === "heading" && (filled[index + 1]?.kind ?? kind) === kind),
  );
  return lines.filter((line) => !empty.has(line));
}

function taskOf({ title, head, lines }: Group, id: string, tasks: Set<Line>): Task {
  const priority = /\(\s*(?:\p{L}+\s*[:：]\s*)?P(\d)\s*\)/iu.exec(title)?.[1];
  const done = head?.box ? head.box.ticked : isFinished(lines.filter((line) => tasks.has(line)));
  return {
    id,
    title,
    text: paragraphs(head?.box?.optional ? "The list marks this task as optional." : "", rendered(lines)),
    standing: done ? "done" : "open",
    priority: priority ? Number(priority) : null,
    waitsFor: [],
  };
}

/** Whether every item is ticked, optional, or a part of one that is. */
function isFinished(items: Line[]): boolean {
  let settled: Line | undefined;
  for (const item of items) {
    const parent = settled && itemNumber(settled);
    const number = itemNumber(item);
    // 2.2 is no part of 2.1, however it is indented.
    const isSibling = parent?.includes(".") && number?.replace(/\d+$/, "") === parent.replace(/\d+$/, "");
    if (settled && !isSibling && (item.depth > settled.depth || (parent && number?.startsWith(`${parent}.`)))) continue;
    if (!item.box?.ticked && !item.box?.optional) return false;
    settled = item;
  }
  return items.some(({ box }) => box?.ticked);
}
