import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { DraftTicket } from "../agents/contract.js";
import { known } from "../epic/model/state.js";
import { DroverError } from "../errors.js";
import { filesTracker } from "../trackers/files.js";
import { checkGraph, checkIds } from "../trackers/graph.js";
import { epicFile, type PlannedTicket, plannedTicket, ticketFile } from "./draft-files.js";

interface Draft {
  epic: string;
  goal: string;
  assumptions: string;
  tickets: DraftTicket[];
}

/** Writes the draft to `<folder>/<EPIC>`, and reads it as sign-off will. A fault in it throws `usage`. */
export async function stage(folder: string, { epic, goal, assumptions, tickets }: Draft): Promise<PlannedTicket[]> {
  const planned = tickets.map(plannedTicket);
  checkIds([{ id: "epic", source: "epic.md" }, ...planned.map(({ id }, at) => ({ id, source: `ticket ${at + 1}` }))]);

  // As a blocker, "T1.md" is read as T1.
  const named = planned.find(({ id }) => /\.md$/i.test(id));
  if (named) throw new DroverError("usage", `The id "${named.id}" ends in ".md".`, "Use an id such as T1.");

  const home = join(folder, epic);
  rmSync(home, { recursive: true, force: true });
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, "epic.md"), epicFile(goal, assumptions));
  for (const ticket of planned) writeFileSync(join(home, `${ticket.id}.md`), ticketFile(ticket));

  const tracked = await filesTracker(folder, ".").read(epic);
  const read = new Map(tracked.tickets.map((ticket) => [ticket.id, ticket]));
  const lost = planned.find(({ id }) => !read.has(id));
  if (lost) throw new DroverError("usage", `${lost.id}.md would not be read as a ticket.`, "Use an id such as T1.");
  // The reader forgives a person's "t1" or "T1, T2". In a draft, a blocker is an id to the letter.
  checkGraph({
    ...tracked,
    tickets: planned.map((ticket) => ({ ...known(read.get(ticket.id), "a file"), ...ticket })),
  });
  return planned;
}
