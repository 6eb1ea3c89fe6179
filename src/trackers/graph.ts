import { nearest } from "../config/spelling.js";
import { DroverError } from "../errors.js";
import type { TrackedEpic, TrackedTicket } from "./contract.js";

/** An epic's id and a ticket's must fit together in the name of a lease's unit. */
const MAX_ID_BYTES = 64;

const ID_FAULTS: [pattern: RegExp, cause: string][] = [
  [/\s/, "it holds a space"],
  [/[^\p{L}\p{M}\p{N}._-]/u, 'it holds more than letters, digits, ".", "_" and "-"'],
  [/^(?![\p{L}\p{N}_])/u, "it does not start with a letter or a digit"],
  [/\.\./, 'it holds ".."'],
  [/\.(lock)?$/i, 'it ends in "." or ".lock"'],
];

/** Refuses the id of an epic or a ticket that is not safe in a ref name and a file name. */
export function checkId(id: string, source: string): void {
  const tooLong = Buffer.byteLength(id) > MAX_ID_BYTES;
  const cause = tooLong ? `it is past ${MAX_ID_BYTES} bytes` : ID_FAULTS.find(([pattern]) => pattern.test(id))?.[1];
  if (cause === undefined) return;
  const hint = id.includes("/")
    ? "Give the id alone, such as E1, and not a path or an address."
    : "Rename it to something like T1 or parse-config.";
  throw new DroverError("usage", `${source}: the id "${id}" cannot name a git branch: ${cause}.`, hint);
}

/** `checkId` on each, and refuses two that would be one branch on a disk that ignores case. */
export function checkIds(items: readonly { id: string; source: string }[]): void {
  const sources = new Map<string, string>();
  for (const { id, source } of items) {
    checkId(id, source);
    const rival = sources.get(id.toLowerCase());
    if (rival !== undefined) {
      const message = `${source}: the id "${id}" is the same as that of ${rival}, or differs only in case.`;
      throw new DroverError("usage", message, "Rename one of them.");
    }
    sources.set(id.toLowerCase(), source);
  }
}

/** Refuses an epic that could never finish. */
export function checkGraph(epic: TrackedEpic): void {
  checkIds(epic.tickets);
  const known = new Set([...epic.tickets.map(({ id }) => id), ...epic.outsideBlockers]);
  for (const { id, source, blockedBy } of epic.tickets) {
    const unknown = blockedBy.find((blocker) => !known.has(blocker));
    if (unknown === undefined) continue;
    const near = nearest(
      unknown,
      [...known].filter((other) => other !== id),
    );
    throw new DroverError(
      "usage",
      `${source}: blockedBy names "${unknown}", which is not in epic ${epic.id}.${near ? ` Did you mean "${near}"?` : ""}`,
      "Correct the id, or add that ticket to the epic.",
    );
  }
  const cycle = findCycle(epic.tickets);
  if (!cycle) return;
  const source = epic.tickets.find(({ id }) => id === cycle[0])?.source;
  throw new DroverError(
    "usage",
    `${source}: blockedBy makes a cycle: ${cycle.join(" -> ")}.`,
    "Each of these waits for the next, so none can start. Remove one of the blockers.",
  );
}

/** A path along `blockedBy` that ends where it starts, if there is one. Unknown blockers lead nowhere. */
export function findCycle(tickets: readonly Pick<TrackedTicket, "id" | "blockedBy">[]): string[] | undefined {
  const unfollowed = new Map(tickets.map(({ id, blockedBy }) => [id, blockedBy.values()]));
  for (const { id: start } of tickets) {
    const path = [start];
    const onPath = new Set(path);
    for (let id = path.at(-1); id !== undefined; id = path.at(-1)) {
      const blocker = unfollowed.get(id)?.next().value;
      if (blocker === undefined) {
        onPath.delete(id);
        path.pop();
      } else if (onPath.has(blocker)) {
        return [...path.slice(path.indexOf(blocker)), blocker];
      } else {
        onPath.add(blocker);
        path.push(blocker);
      }
    }
  }
  return undefined;
}
