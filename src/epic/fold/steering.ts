import { type Folds, ticketOf } from "../model/state.js";
import { AGENT_STEPS } from "../model/steps.js";
import { takeOut } from "./branch.js";
import { rewindOffers } from "./forks.js";
import { rewind } from "./lane.js";

export const foldSteering = {
  told(epic, { ticket: id, note, now }) {
    const ticket = ticketOf(epic, id);
    ticket.notes.push(note);
    // No ticket merges with a note that no agent has read.
    rewind(ticket, "pr-review");
    rewindOffers(ticket);
    if (now && ticket.running && AGENT_STEPS[ticket.running.step]) ticket.running.restart = true;
  },
  taken(epic, { ticket }, when, { by }) {
    ticketOf(epic, ticket).taken = { ...when, by: "name" in by ? by.name : by.run, pushed: false };
  },
  "handed-back"(epic, { ticket: id, finished }) {
    const ticket = ticketOf(epic, id);
    ticket.taken = null;
    if (!finished) return;
    // What an agent was doing, or was told to mend, is of no account beside the person's work.
    Object.assign(ticket, { running: null, halt: null, rework: null, alreadyDone: null, reports: {}, rounds: {} });
    Object.assign(ticket, { attempts: 0, crashes: 0, lastFailure: "", inLane: true, handedBack: true, byHand: true });
  },
  reverted(epic, { ticket, sha }) {
    takeOut(epic, ticketOf(epic, ticket), sha);
  },
  closed(epic, _, when) {
    epic.closed = when;
  },
} satisfies Partial<Folds>;
