import { inertBody, inertTitle } from "../../inert.js";
import { MODES, PROCESSES } from "../../modes.js";
import type { TrackedEpic, TrackedTicket } from "../contract.js";
import { showsCanon, withCanon, withoutCanon } from "./canon.js";
import type { Family, HostedTracker, Issue, IssueService } from "./contract.js";
import { commentFor, digestOf, isPosted, keyOf, stampLine } from "./stamp.js";

/** What the hosted trackers share, over the adapter of any. */
export function hostedTracker(service: IssueService): HostedTracker {
  return {
    epics: (label) => service.epics(label),
    look: (epic) => service.look(epic),
    read: async (epic) => trackedEpic(await service.look(epic)),
    label: (issue, change) => service.label(issue, change),
    isLabelTrusted: (issue, label) => service.isLabelTrusted(issue, label),
    move: (issue, stage) => service.move(issue, stage),
    block: (ticket, blocker) => service.block(ticket, blocker),

    async post(issue, note) {
      if (isPosted(issue, note)) return;
      const ping = note.mention ? [await service.mention(note.mention)] : [];
      const text = [
        inertBody(note.shown ?? note.body),
        ...ping,
        stampLine({ key: note.key, digest: digestOf(note.body) }),
      ].join("\n\n");
      const earlier = commentFor(issue, note.key);
      await (earlier?.editable ? service.editComment(issue, earlier, text) : service.addComment(issue, note.key, text));
    },

    createTicket(epic, { key, title, description }) {
      const stamp = stampLine({ key, digest: digestOf(description) });
      return service.addChild(epic, {
        key,
        title: inertTitle(title),
        description: `${inertBody(description)}\n\n${stamp}`,
      });
    },

    async writeCanon(epic, markdown) {
      if (!showsCanon(epic.description, markdown))
        await service.editDescription(epic, (now) => withCanon(now, markdown));
    },
  };
}

/** What people wrote. The tickets that Drover made and their edges are left out: those are the journal's. */
export function trackedEpic({ epic, children }: Family): TrackedEpic {
  const made = new Set(children.filter((child) => keyOf(child) !== undefined).map((child) => child.id));
  const inside = new Set(children.map((child) => child.id));
  const tickets = children
    .filter((child) => !made.has(child.id))
    .map((child) => ({ ...trackedTicket(child), blockedBy: child.blockedBy.filter((id) => !made.has(id)) }));
  const modes = MODES.filter((mode) => epic.labels.includes(`mode-${mode}`));
  return {
    id: epic.id,
    title: epic.title,
    intent: withoutCanon(epic.description),
    mode: modes.length === 1 ? (modes[0] ?? null) : null,
    labels: epic.labels,
    source: epic.source,
    tickets,
    outsideBlockers: [...new Set(tickets.flatMap((ticket) => ticket.blockedBy))].filter((id) => !inside.has(id)),
  };
}

export function trackedTicket(issue: Issue): TrackedTicket {
  const { id, title, description, blockedBy, priority, labels, source, stage } = issue;
  const state = stage === "done" || stage === "cancelled" ? stage : "open";
  const process = PROCESSES.find((name) => labels.includes(`process-${name}`));
  return {
    id,
    title,
    description: description.trim(),
    blockedBy,
    priority,
    labels,
    files: [],
    ...(process && { process }),
    state,
    source,
  };
}
