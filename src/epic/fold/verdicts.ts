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
  decided(epic, { type, ...decision }, _, { events }) {
    const before = events.slice(
      0,
      events.findIndex((event) => event.type === type && event.id === decision.id),
    );
    const source = before.findLast((event) => event.type === "verdict" || event.type === "ruled");
    mark(epic, decision.supersedes, { inForce: false });
    epic.decisions.push({ ...decision, inForce: true, withdrawn: false, merge: source?.sha ?? null });
  },
  baselined(epic, { ids }) {
    mark(epic, ids, { baseline: true });
  },
  withdrawn(epic, { ids, restored }) {
    mark(epic, ids, { inForce: false, withdrawn: true });
    mark(epic, restored, { inForce: true, withdrawn: false });
  },
  "corrective-created"(epic, { ticket: id, cause, title, description, blocks, depth, reverts }) {
    // A revert goes first, so that as little as possible is built on what it takes out.
    const blank = { blockedBy: [], priority: reverts ? -1 : null, labels: [], files: [], source: "" };
    const ticket = newTicket(id, { title, description, state: "open", ...blank });
    const corrective = { cause, depth, ...(reverts && { reverts }) };
    epic.tickets.set(id, { ...ticket, ofTask: epic.task !== null, corrective });
    for (const blocked of blocks) ticketOf(epic, blocked).correctedBy.push(id);
    if (cause === "gate") epic.finishCorrectives++;
  },
} satisfies Partial<Folds>;
