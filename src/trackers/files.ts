import { createHash } from "node:crypto";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { readTextFile } from "../config/text-file.js";
import { DroverError, messageOf } from "../errors.js";
import type { TrackedEpic, Tracker } from "./contract.js";
import { type Standing, standingOf } from "./files-status.js";
import { checkId, checkIds } from "./graph.js";

export const MAX_FILE_KIB = 256;
export const MAX_EPIC_MIB = 32;
export const MAX_TICKETS = 5000;

const MARKDOWN = /\.(md|markdown)$/i;
const EPIC_FILE = /^epic\.(md|markdown)$/i;
/** Editors' droppings, a note to readers, and specs and plans where they share the folder. */
const NOT_A_TICKET = /^[.#~]|^readme\.\w+$|\.(spec|plan)\.md$/i;

interface FilesTracker extends Tracker {
  /** Changes when any of the epic's files does, also if the epic is gone. It reads none of them. */
  fingerprint(epic: string): Promise<string>;
}

/** Tickets as Markdown files: `<dir>/<EPIC>/epic.md`, and one `<ID>.md` beside it for each ticket. */
export function filesTracker(root: string, dir: string): FilesTracker {
  // The calls are synchronous: for a thousand small files, that is several times faster than the thread pool.
  const home = resolve(root, dir);
  const sourceOf = (...names: string[]): string => relative(root, join(home, ...names));
  const filesOf = (epic: string): string[] =>
    namesIn(join(home, epic)).filter((name) => MARKDOWN.test(name) && !NOT_A_TICKET.test(name));

  async function epics(): Promise<string[]> {
    return namesIn(home).filter((epic) => !epic.startsWith(".") && filesOf(epic).some((name) => EPIC_FILE.test(name)));
  }

  async function fingerprint(epic: string): Promise<string> {
    const hash = createHash("sha256");
    for (const name of filesOf(epic)) {
      const stats = statSync(join(home, epic, name), { bigint: true, throwIfNoEntry: false });
      hash.update(`${name}\0${stats?.ino} ${stats?.size} ${stats?.mtimeNs} ${stats?.ctimeNs}\0`);
    }
    return hash.digest("hex");
  }

  async function read(epic: string): Promise<TrackedEpic> {
    checkId(epic, join(dir, epic));
    // By the listing, so that "e1" is not a second name for E1 on a disk that ignores case.
    const names = namesIn(home).includes(epic) ? filesOf(epic) : [];
    const files = names.map((name) => ({ name, id: name.replace(MARKDOWN, ""), source: sourceOf(epic, name) }));
    const epicFile = files.find(({ name }) => EPIC_FILE.test(name));
    if (!epicFile) {
      const others = await epics();
      const hint = `Write the epic's intent there${others.length > 0 ? `, or name one of: ${others.join(", ")}` : ""}.`;
      throw new DroverError("usage", `There is no epic ${epic}: ${sourceOf(epic, "epic.md")} does not exist.`, hint);
    }
    checkSize(join(home, epic), sourceOf(epic), names);
    checkIds(files);

    const { parseEpic, parseTickets } = await import("./files-format.js");
    const load = ({ id, source }: typeof epicFile): { id: string; source: string; text: string } => {
      const text = readTextFile(resolve(root, source), source, MAX_FILE_KIB);
      if (text !== undefined) return { id, source, text };
      throw new DroverError("usage", `${source} is gone, or links to nothing.`, "Restore or remove it.");
    };
    const head = parseEpic({ ...load(epicFile), id: epic });
    const rest = parseTickets(files.filter((file) => file !== epicFile).map(load));
    const warnings = [...(head.warnings ?? []), ...(rest.warnings ?? [])];
    return { ...head, tickets: rest.tickets, outsideBlockers: [], ...(warnings.length > 0 && { warnings }) };
  }

  return { epics, fingerprint, read };
}

/** What one ticket's file says now. Undefined if it is missing, unreadable or half written. */
export async function readStanding(root: string, id: string, source: string): Promise<Standing | undefined> {
  try {
    const text = readTextFile(resolve(root, source), source, MAX_FILE_KIB);
    if (!text) return undefined;
    if (!/stat(us|e)|hold/i.test(text)) return "open";
    const { parseTickets } = await import("./files-format.js");
    return parseTickets([{ id, source, text }]).tickets.map(standingOf)[0];
  } catch (error) {
    if (error instanceof DroverError) return undefined;
    throw error;
  }
}

function checkSize(folder: string, source: string, names: string[]): void {
  const refuse = (excess: string): never => {
    throw new DroverError("usage", `${source} has ${excess}.`, "Split it into several epics.");
  };
  if (names.length - 1 > MAX_TICKETS) refuse(`${names.length - 1} tickets, and the limit is ${MAX_TICKETS}`);
  // A file past its own limit is refused by name when it is read.
  const sizeOf = (name: string): number =>
    Math.min(statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0, MAX_FILE_KIB * 1024);
  const mib = Math.ceil(names.reduce((sum, name) => sum + sizeOf(name), 0) / 2 ** 20);
  if (mib > MAX_EPIC_MIB) refuse(`${mib} MiB of tickets, and the limit is ${MAX_EPIC_MIB} MiB`);
}

/** T2 comes before T10. */
function namesIn(folder: string): string[] {
  try {
    if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
    const keyed = readdirSync(folder).map((name) => ({ name, key: name.replace(/\d+/g, (n) => n.padStart(20, "0")) }));
    return keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key))).map(({ name }) => name);
  } catch (cause) {
    const message = `Cannot list ${folder}: ${messageOf(cause)}.`;
    throw new DroverError("usage", message, "Make it a folder that you can read.", { cause });
  }
}
