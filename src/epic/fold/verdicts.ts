import type { Folds } from "../model/state.js";
import { type Decision, type Epic, known, newTicket, ticketOf } from "../model/state.js";

function mark(epic: Epic, ids: string[], change: Partial<Decision>): void {
  if (ids.length === 0) return;
  for (const decision of epic.decisions) if (ids.includes(decision.id)) Object.assign(decision, change);
}

export const foldRegister = {
  "mode-set"(epic, { mode, pinned, why }, when) {
    Object.assign(epic, { mode, modePinned: pinned, demotedSinceMode: [] });
    epic.notices.push({ kind: "MODE", ticket: null, text: `${mode}: ${why}`, ...when });
  },
  verdict(epic, { type, ...verdict }, when) {
    const merge = epic.unjudged.find(({ sha }) => sha === verdict.sha);
    epic.unjudged = epic.unjudged.filter((other) => other !== merge);
    epic.verdicts.push({ ...verdict, ticket: merge?.ticket ?? null, ruling: null, ...when });
  },
  ruled(epic, { sha, ruling }) {
    const verdict = epic.verdicts.findLast((entry) => entry.sha === sha);
    known(verdict, `a verdict on ${sha}`).ruling = ruling;
  },
  decided(epic, { type, ...decision }) {
    mark(epic, decision.supersedes, { inForce: false });
    epic.decisions.push({ ...decision, inForce: true });
  },
  baselined(epic, { ids }) {
    mark(epic, ids, { baseline: true });
  },
  withdrawn(epic, { ids, restored }) {
    mark(epic, ids, { inForce: false });
    mark(epic, restored, { inForce: true });
  },
  "corrective-created"(epic, { ticket: id, cause, title, description, blocks, depth }) {
    const blank = { blockedBy: [], priority: null, labels: [], files: [], source: "" };
    const ticket = newTicket(id, { title, description, state: "open", ...blank });
    epic.tickets.set(id, { ...ticket, ofTask: epic.task !== null, corrective: { cause, depth } });
    for (const blocked of blocks) ticketOf(epic, blocked).correctedBy.push(id);
    if (cause === "gate") epic.finishCorrectives++;
  },
} satisfies Partial<Folds>;
