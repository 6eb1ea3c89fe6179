import { oneLine } from "../words.js";
import type { Note, Task } from "./model.js";

/** Under the limit of 64, with room for a suffix. */
const MAX_ID_BYTES = 56;

/** Names that mean something else in an epic's folder, in `blockedBy`, to git or to Windows. */
const RESERVED = /^(epic|readme|none|head|con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

/** How an earlier import knew a ticket. */
export interface Known {
  id: string;
  /** Its id and title in the source. */
  key: string;
  title: string;
}

/** The nearest thing to `typed` that can name a file and a branch. */
export function safeId(typed: string, fallback: string): string {
  const chars = [
    ...typed
      .slice(0, 200)
      .normalize()
      .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
      .replace(/\.{2,}/g, "."),
  ];
  while (Buffer.byteLength(chars.join("")) > MAX_ID_BYTES) chars.pop();
  const id = chars
    .join("")
    .replace(/^[^\p{L}\p{N}]+|[.-]+$/gu, "")
    .replace(/\.(?=(lock|md|spec|plan)$)/i, "-");
  return RESERVED.test(id) ? `T-${id}` : id || fallback;
}

/** `id`, or else the first of `id-2`, `id-3`, … that is not taken. `taken` is in lower case, and gains the result. */
export function claimId(id: string, taken: Set<string>): string {
  let free = id;
  for (let count = 2; taken.has(free.toLowerCase()); count++) free = `${id}-${count}`;
  taken.add(free.toLowerCase());
  return free;
}

/** What `TASK-7`, `task-007` and `#task-7` have in common. */
export function idKey(typed: string): string {
  return typed
    .normalize("NFKC")
    .toLowerCase()
    .replace(/^#|(?<![\p{L}\d])0+(?=\d)/gu, "")
    .trim();
}

/**
 * A ticket's id for each task. A task keeps the id that an earlier import gave it, also if the source has since
 * renumbered or retitled it: otherwise a person's edits, or a merge, would pass to another task.
 */
export function assignIds(tasks: Task[], known: Known[], others: string[], note: Note): Map<Task, string> {
  const ids = new Map<Task, string>();
  const unmatched = new Set(known);
  const likenesses: ((key: string, title: string) => string)[] = [
    (key, title) => `${idKey(key)}\n${title}`,
    (_, title) => title,
    (key) => idKey(key),
  ];
  for (const likeness of likenesses) {
    const alike = new Map<string, Known[]>();
    for (const old of unmatched) append(alike, likeness(old.key, old.title), old);
    for (const task of tasks.filter((task) => !ids.has(task))) {
      const old = alike.get(likeness(task.id, oneLine(task.title)))?.shift();
      if (old && unmatched.delete(old)) ids.set(task, old.id);
    }
  }

  const taken = new Set([...known.map(({ id }) => id), ...others].map((id) => id.toLowerCase()));
  const isClosed = ({ standing }: Task): number => Number(standing === "done" || standing === "cancelled");
  const wishes = tasks
    .map((task, index) => ({ task, wish: safeId(task.id, `T${index + 1}`) }))
    .filter(({ task }) => !ids.has(task))
    .sort((a, b) => Number(a.wish !== a.task.id) - Number(b.wish !== b.task.id) || isClosed(a.task) - isClosed(b.task));
  // Every id that is free goes to its own task before a suffix can take it.
  for (const { task, wish } of wishes) if (!taken.has(wish.toLowerCase())) ids.set(task, claimId(wish, taken));
  for (const { task, wish } of wishes) {
    const id = ids.get(task) ?? claimId(wish, taken);
    ids.set(task, id);
    const cause =
      id !== wish
        ? `The id ${wish} is used twice`
        : task.id
          ? `The id "${oneLine(task.id, 80)}" cannot name a branch`
          : "A task has no id";
    if (id !== task.id) note(`${cause}, so "${oneLine(task.title, 60)}" is ${id}.`);
  }
  return ids;
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
