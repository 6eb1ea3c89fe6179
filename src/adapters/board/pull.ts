import type { Event } from "../../epic/model/events.js";
import { type Epic, isOver, type Subject, type Ticket, unfinished } from "../../epic/model/state.js";
import { recorded } from "../../epic/rules/tracker-diff.js";
import { clip } from "../../inert.js";
import type { TrackedEpic, TrackedTicket } from "../../trackers/contract.js";
import type { Family, Issue } from "../../trackers/hosted/contract.js";
import { commentFor, stampOf } from "../../trackers/hosted/stamp.js";
import { trackedEpic, trackedTicket } from "../../trackers/hosted/tracker.js";
import { HALT_LABELS, issuesOf, labelledHalt, SIGNED_OFF, shownHalts, shownSwitch } from "./labels.js";

const MAX_ANSWER = 100_000;
/** Left out of the journal's record, or each of the mirror's own writes would come back as a change. */
const MIRRORED = ["blocked", "needs-human-spec", "spec-ready", "ready-to-implement", "needs-capable-delivery"];

/** What people have done in the tracker that the journal does not have yet. */
export function inputs(epic: Epic, family: Family): Event[] {
  if (isOver(epic)) return [];
  const issues = issuesOf(epic, family.children);
  return [
    ...recorded(epic, written(epic, family)),
    ...switched(epic, family.epic),
    ...lifted(epic, null, family.epic),
    ...doubted(epic, family),
    ...[...issues].flatMap(([id, issue]) => {
      const ticket = epic.tickets.get(id);
      if (ticket?.end || issue.stage === "done" || issue.stage === "cancelled") return [];
      return [...(ticket ? lifted(ticket, id, issue) : []), ...questioned(ticket, id, issue)];
    }),
  ];
}

/** The epic as people wrote it, in the journal's terms. */
export function written(epic: Epic, family: Family): TrackedEpic {
  const tracked = trackedEpic(family);
  const issues = issuesOf(epic, family.children);
  const ids = new Map([...issues].map(([id, issue]) => [issue.id, id]));
  const spared = closedWithEpic(epic, family);
  const tickets = [...issues]
    .map(([id, issue]) => ticketOf(id, issue, epic.tickets.get(id), ids))
    .map((ticket) => (spared.includes(ticket.id) ? { ...ticket, state: "open" as const } : ticket));
  // A corrective gets a source once its issue has been seen. If the issue is missing after that, a person removed it.
  const takenOut = [...epic.tickets.values()]
    .filter(({ id, corrective, record }) => corrective && record.source && !issues.has(id))
    .map(({ id, record }) => ({ ...record, id, state: "cancelled" as const }));
  const outsideBlockers = [...new Set(tickets.flatMap(({ blockedBy }) => blockedBy))].filter((id) => !issues.has(id));
  const { title, intent } = epic.signoff && !family.epic.trusted ? epic.record : tracked;
  // The mirror sets the mode's label, which therefore pins the mode only at sign-off.
  const mode = epic.signoff ? epic.record.mode : tracked.mode;
  return { ...tracked, title, intent, mode, tickets: [...tickets, ...takenOut], outsideBlockers };
}

function ticketOf(id: string, issue: Issue, before: Ticket | undefined, ids: Map<string, string>): TrackedTicket {
  const tracked = trackedTicket(issue);
  // Whoever put an outsider's issue in the epic vouched for its text as it was then, and not for later edits.
  const { title, description } = before && (before.corrective || !issue.trusted) ? before.record : tracked;
  const skipsMaturing =
    before?.record.labels.includes("ready-to-implement") ||
    (issue.labels.includes("ready-to-implement") && (!before || isUnstarted(before)));
  const labels = [
    ...issue.labels.filter((label) => !MIRRORED.includes(label)),
    ...(skipsMaturing ? ["ready-to-implement"] : []),
  ];
  const blockedBy = issue.blockedBy
    .map((each) => ids.get(each) ?? each)
    .filter((each) => !before?.correctedBy.includes(each));
  return { ...tracked, id, title, description, labels: labels.sort(), blockedBy: blockedBy.sort() };
}

/** Unfinished tickets that the tracker itself may have closed, after an integration closed their epic. */
function closedWithEpic(epic: Epic, { epic: parent, children, closesTogether }: Family): string[] {
  if (!closesTogether || parent.stage !== "done") return [];
  const issues = issuesOf(epic, children);
  return unfinished(epic).flatMap(({ id }) => (issues.get(id)?.stage === "done" ? id : []));
}

/** To take them as cancelled would offer the epic without their work, so a person must say. */
function doubted(epic: Epic, family: Family): Event[] {
  const tickets = closedWithEpic(epic, family);
  if (tickets.length === 0 || epic.halt) return [];
  const why = `The epic is closed in the tracker, and so are these unfinished tickets: ${tickets.join(", ")}. The tracker may have done that by itself, so Drover has not dropped them. Reopen or cancel each, and then unblock the epic.`;
  return [{ type: "blocked", ticket: null, why }];
}

export function isUnstarted(ticket: Ticket): boolean {
  return !ticket.inLane && ticket.step === "spec" && ticket.revision === 0;
}

function switched(epic: Epic, issue: Issue): Event[] {
  const wanted = issue.labels.includes(SIGNED_OFF) && issue.stage !== "cancelled" ? "on" : "off";
  const now = epic.paused ? "off" : "on";
  if (shownSwitch(issue) !== now || wanted === now) return [];
  return [{ type: wanted === "on" ? "resumed" : "paused" }];
}

/** A person removed the label that marked a halt. What they wrote since the halt is their answer. */
function lifted(subject: Subject, ticket: string | null, issue: Issue): Event[] {
  const halt = labelledHalt(subject);
  const announced = halt && commentFor(issue, halt.key);
  if (!announced || issue.labels.includes(HALT_LABELS[halt.kind])) return [];
  const said = issue.comments
    .filter(
      (comment, index) =>
        index > issue.comments.indexOf(announced) || Date.parse(comment.createdAt) > Date.parse(halt.at),
    )
    .filter((comment) => comment.trusted && !stampOf(comment));
  return [{ type: "unblocked", ticket, note: clip(said.map(({ body }) => body.trim()).join("\n\n"), MAX_ANSWER) }];
}

/** A person put `needs-human-spec` on, as opposed to its being left over from a question that was answered elsewhere. */
function questioned(ticket: Ticket | undefined, id: string, issue: Issue): Event[] {
  if (!issue.labels.includes(HALT_LABELS.questions) || ticket?.halt?.kind === "questions") return [];
  if (shownHalts(issue).some((key) => key.startsWith("halt/questions/"))) return [];
  return [
    { type: "asked", ticket: id, questions: ["A person labelled it needs-human-spec. What should the agent know?"] },
  ];
}
