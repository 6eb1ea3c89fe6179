import { shortDigest } from "../../digest.js";
import type { Event } from "../model/events.js";
import { type Epic, isOver } from "../model/state.js";
import { isReadyToMerge } from "./epic-state.js";
import { FIXES_BASE } from "./proofs.js";
import { recorded } from "./tracker-diff.js";

// A task is an epic with one ticket, which `drover do` makes from a text.

const TICKET = "T1";
const MOST = { wordsInId: 4, titleLength: 72 };

/** The same text gives the same id, so that the same command goes on with its task. `nth` counts those that are over. */
export function taskId(text: string, nth: number): string {
  const words = titleOf(text)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .split(/[^a-z\d]+/);
  const readable = words.filter((word) => /^[a-z]{1,10}$/.test(word)).slice(0, MOST.wordsInId);
  return ["do", ...readable, shortDigest(text, 6), ...(nth > 1 ? [nth] : [])].join("-");
}

/** Whether asking for the text again means this epic. One that ended with no change is over, like one that is merged or closed. */
export function goesOnWith(epic: Epic, text: string): boolean {
  const ticket = epic.tickets.get(TICKET);
  if (!epic.task || isOver(epic) || ticket?.record.description !== text) return false;
  return !(ticket.end === "cancelled" && isReadyToMerge(epic));
}

/** The events that record the task, or what is new in it. */
export function taskRecorded(epic: Epic, text: string, fixesBase: boolean): Event[] {
  const title = titleOf(text);
  const labels = fixesBase ? [FIXES_BASE] : (epic.tickets.get(TICKET)?.record.labels ?? []);
  const blank = { blockedBy: [], priority: null, files: [], source: "" };
  return recorded(epic, {
    id: epic.id,
    title,
    intent: `One task, which the ticket ${TICKET} describes.`,
    mode: null,
    labels: [],
    source: "",
    outsideBlockers: [],
    tickets: [{ id: TICKET, title, description: text, labels, state: "open", ...blank }],
  });
}

function titleOf(text: string): string {
  const lines = text.split("\n").map((line) =>
    line
      .replace(/[\s\p{Cc}]+/gu, " ")
      .replace(/^ ?#+ /, "")
      .trim(),
  );
  const characters = [...(lines.find((line) => /[\p{L}\p{N}]/u.test(line)) ?? "A task")];
  return characters.length > MOST.titleLength
    ? `${characters.slice(0, MOST.titleLength - 1).join("")}…`
    : characters.join("");
}
