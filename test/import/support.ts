import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type ImportOptions, importTasks } from "../../src/import/import.js";
import { filesTracker } from "../../src/trackers/files.js";
import { checkGraph } from "../../src/trackers/graph.js";
import { scratch, writeFiles } from "../support/repository.js";

/** A folder with these files, in which lists can be imported to the epic IN. */
export function folderWith(files: Record<string, string>) {
  const root = scratch();
  writeFiles(root, files);

  /** Imports, and reads the epic back as sign-off does. */
  async function run(path: string, options: ImportOptions = { epic: "IN" }) {
    const result = importTasks(root, undefined, path, options);
    const tracked = await filesTracker(root, "epics").read(result.epic);
    checkGraph(tracked);
    const byId = Object.fromEntries(tracked.tickets.map((ticket) => [ticket.id, ticket]));
    const graph = tracked.tickets.map(({ id, state, labels, blockedBy }) =>
      [id, labels.includes("hold") ? "held" : state, ...blockedBy].join(" "),
    );
    return { ...result, tracked, byId, graph };
  }

  const read = (path: string) => readFileSync(join(root, path), "utf8");
  const write = (more: Record<string, string>) => writeFiles(root, more);
  function edit(path: string, from: string, to: string) {
    if (!read(path).includes(from)) throw new Error(`${path} has no "${from}"`);
    write({ [path]: read(path).replace(from, to) });
  }
  return { root, run, read, write, edit };
}

export const jsonl = (...records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
