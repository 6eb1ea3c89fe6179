import type { Epic, Ticket } from "../../epic/model/state.js";
import { isBefore } from "../../epic/model/steps.js";
import { type EpicState, epicState, isCoherencePending } from "../../epic/rules/epic-state.js";
import { isMaturing } from "../../epic/rules/ticket-state.js";
import { type Wait, waitingOn } from "../../epic/views/waits.js";
import { blockQuote } from "../../inert.js";
import { showsCanon } from "../../trackers/hosted/canon.js";
import type { Family, Issue, NewTicket, Note, Stage } from "../../trackers/hosted/contract.js";
import { isPosted } from "../../trackers/hosted/stamp.js";
import { trackedEpic } from "../../trackers/hosted/tracker.js";
import { adoptedEntries } from "./adopt.js";
import { artifactsOf, epicNotes, haltNotes, hasBegun, type MirrorSettings, ticketNotes, waitNote } from "./comments.js";
import { HALT_LABELS, issuesOf, labelledHalt, SIGNED_OFF } from "./labels.js";
import { inputs, isUnstarted } from "./pull.js";
import { canonText, registerNotes } from "./verdict-comments.js";

export type Write = { issue: Issue } & (
  | { write: "label"; add: string[]; remove: string[] }
  | { write: "post"; note: Note }
  | { write: "move"; stage: Stage }
  | { write: "block"; blocker: Issue }
  | { write: "create"; ticket: NewTicket }
  | { write: "canon"; markdown: string }
);

const EPIC_STAGES: Record<EpicState, Stage> = {
  "awaiting-signoff": "waiting",
  active: "started",
  "ready-for-human-merge": "review",
  merged: "done",
  closed: "cancelled",
};

/** Whether each label should be on. One that is not named, or is undefined, is left as people set it. */
type Labels = Record<string, boolean | undefined>;

/**
 * The writes that make the tracker show the journal, in runs that must each be done in order. An issue on which a
 * person has done something that the journal does not have yet is left alone, or their move would be undone.
 */
export function mirrorWrites(epic: Epic, family: Family, settings: MirrorSettings): Write[][] {
  if (!epic.signoff) return [];
  const issues = issuesOf(epic, family.children);
  const unheard = new Set(
    inputs(epic, family)
      .filter(({ type }) => type !== "ticket-recorded")
      .map((event) => ("ticket" in event ? event.ticket : null)),
  );
  const escalations = escalationsOf(epic, settings);
  const notesFor = (ticket: string | null): Note[] =>
    escalations
      .filter(
        (wait) => (wait.kind !== "ruling" && wait.ticket && issues.has(wait.ticket) ? wait.ticket : null) === ticket,
      )
      .map((wait) => waitNote(wait, epic, settings.humanContact));

  const runs = [...epic.tickets.values()].flatMap((ticket): Write[][] => {
    const issue = issues.get(ticket.id);
    if (!issue) return ticket.corrective && !ticket.record.source ? [[creation(family.epic, ticket)]] : [];
    if (unheard.has(ticket.id)) return [];
    return [
      [...ticketWrites(epic, ticket, issue, settings), ...posts(issue, notesFor(ticket.id))],
      edges(ticket, issue, issues),
    ];
  });
  if (!unheard.has(null)) {
    const adopted = adoptedEntries(family.epic);
    const verdicts = epic.verdicts.filter(({ sha }) => !adopted.some((entry) => sha.startsWith(entry.sha)));
    const register = registerNotes(epic, verdicts, (id) => issues.get(id)?.id ?? id);
    runs.push(
      epicWrites(epic, family.epic, settings),
      posts(family.epic, [...register, ...notesFor(null)]),
      canon(epic, family),
    );
  }
  return runs.filter((run) => run.length > 0);
}

/** Halts are announced beside their labels, and so are not among these. */
function escalationsOf(epic: Epic, { policy }: MirrorSettings): (Wait & { key: string })[] {
  return waitingOn(epic, policy).flatMap(({ key, ...wait }) =>
    key && !/^(blocked|questions):/.test(key) ? [{ ...wait, key }] : [],
  );
}

function ticketWrites(epic: Epic, ticket: Ticket, issue: Issue, settings: MirrorSettings): Write[] {
  const { policy, humanContact } = settings;
  if (ticket.end && !hasBegun(ticket) && issue.stage !== "waiting")
    return posts(issue, haltNotes(undefined, issue, humanContact));
  const open = ticket.end ? undefined : ticket;
  const labels: Labels = {
    ...haltLabels(open),
    "spec-ready":
      artifactsOf(ticket, policy).length > 0 || (hasBegun(ticket) && isMaturing(ticket, policy) ? false : undefined),
    "ready-to-implement": isUnstarted(ticket) ? undefined : !isMaturing(ticket, policy),
    "needs-capable-delivery": ticket.needsCapable || (hasBegun(ticket) ? false : undefined),
    // `drover unblock` lifts a hold that a label began.
    hold: open && !open.held ? false : undefined,
  };
  const notes = [...haltNotes(open, issue, humanContact), ...ticketNotes(epic, ticket, settings)];
  return [...relabel(issue, labels), ...posts(issue, notes), ...move(issue, stageOf(ticket, issue))];
}

function stageOf(ticket: Ticket, issue: Issue): Stage | undefined {
  if (ticket.end === "merged" || ticket.alreadyDone === "confirmed") return "done";
  if (ticket.reverted) return "cancelled";
  if (ticket.end === "cancelled") return issue.stage === "done" ? undefined : "cancelled";
  if (!hasBegun(ticket)) return undefined;
  return isBefore(ticket.step, "pr-review") ? "started" : "review";
}

function epicWrites(epic: Epic, issue: Issue, { humanContact }: MirrorSettings): Write[] {
  const labels: Labels = {
    ...haltLabels(epic),
    [HALT_LABELS.questions]: undefined,
    [SIGNED_OFF]: !epic.paused,
    "coherence-pending": isCoherencePending(epic),
    "pending-capacity": epic.capacity !== null,
    ...(epic.mode && { "mode-sprint": epic.mode === "sprint", "mode-waterfall": epic.mode === "waterfall" }),
  };
  const state = epicState(epic);
  // A closed epic stays closed: Linear can be set to close it with its last ticket, and would only do so again.
  const isClosed = issue.stage === "done" || issue.stage === "cancelled";
  const stage = EPIC_STAGES[state];
  const notes = [...epicNotes(epic), ...haltNotes(epic, issue, humanContact)];
  return [...relabel(issue, labels), ...posts(issue, notes), ...move(issue, isClosed ? undefined : stage)];
}

function haltLabels(subject: Epic | Ticket | undefined): Labels {
  const kind = subject && labelledHalt(subject)?.kind;
  return { [HALT_LABELS.blocked]: kind === "blocked", [HALT_LABELS.questions]: kind === "questions" };
}

function canon(epic: Epic, family: Family): Write[] {
  const markdown = canonText(epic);
  // Saving an outsider's edit under Drover's name would make it look trusted.
  const { title, intent } = trackedEpic(family);
  const isTampered = !family.epic.trusted && (title !== epic.record.title || intent !== epic.record.intent);
  if (epic.decisions.length === 0 || isTampered || showsCanon(family.epic.description, markdown)) return [];
  return [{ write: "canon", issue: family.epic, markdown }];
}

function creation(issue: Issue, { id, record }: Ticket): Write {
  const description = `${blockQuote(record.description)}\n\nDrover knows this ticket as \`${id}\`.`;
  return { write: "create", issue, ticket: { key: id, title: record.title, description } };
}

function edges(ticket: Ticket, issue: Issue, issues: Map<string, Issue>): Write[] {
  if (ticket.end) return [];
  const blockers = ticket.correctedBy.flatMap((id) => issues.get(id) ?? []);
  return blockers
    .filter(({ id }) => !issue.blockedBy.includes(id))
    .map((blocker) => ({ write: "block", issue, blocker }));
}

function relabel(issue: Issue, labels: Labels): Write[] {
  const names = Object.keys(labels);
  const add = names.filter((name) => labels[name] === true && !issue.labels.includes(name));
  const remove = names.filter((name) => labels[name] === false && issue.labels.includes(name));
  return add.length + remove.length > 0 ? [{ write: "label", issue, add, remove }] : [];
}

function posts(issue: Issue, notes: Note[]): Write[] {
  return notes.filter((note) => !isPosted(issue, note)).map((note) => ({ write: "post", issue, note }));
}

function move(issue: Issue, wanted: Stage | undefined): Write[] {
  const stage = wanted === "review" && !issue.stages.includes(wanted) ? "started" : wanted;
  return stage && stage !== issue.stage && issue.stages.includes(stage) ? [{ write: "move", issue, stage }] : [];
}
