import { artifactPath, epicBranch } from "../../epic/model/names.js";
import type { Policy } from "../../epic/model/policy.js";
import type { Epic, Notice, Subject, Ticket } from "../../epic/model/state.js";
import { isBefore } from "../../epic/model/steps.js";
import { stateOf, stepsFor } from "../../epic/rules/ticket-state.js";
import type { Wait } from "../../epic/views/waits.js";
import { blockQuote, literal } from "../../inert.js";
import { noticeText, PLAIN } from "../../plain-names.js";
import type { Issue, Note } from "../../trackers/hosted/contract.js";
import { digestOf } from "../../trackers/hosted/stamp.js";
import { HALT_LABELS, labelledHalt, SIGNED_OFF, SWITCH_HEADERS, SWITCH_KEY, settledKey, shownHalts } from "./labels.js";
import { note, reworded } from "./verdict-comments.js";

const SENT_BACK = "Sent back: ";

/** The operator's settings, as far as the mirror depends on them. */
export interface MirrorSettings {
  policy: Policy;
  artifacts: string;
  humanContact: string | undefined;
}

export function hasBegun(ticket: Ticket): boolean {
  return ticket.inLane || ticket.usage.runs > 0 || ticket.head !== null;
}

/** The spec and plan that were accepted since the ticket last began its spec. */
export function artifactsOf(ticket: Ticket, policy: Policy): ("spec" | "plan")[] {
  const skipped =
    ticket.record.labels.includes("ready-to-implement") && !ticket.notes.some((it) => it.startsWith(SENT_BACK));
  if (skipped || isBefore(ticket.step, "plan")) return [];
  const accepted = isBefore(ticket.step, "implement") ? (["spec"] as const) : (["spec", "plan"] as const);
  return accepted.filter((kind) => stepsFor(ticket, policy).includes(kind));
}

export function ticketNotes(epic: Epic, ticket: Ticket, { policy, artifacts }: MirrorSettings): Note[] {
  if (!hasBegun(ticket)) return [];
  const { running, pullRequest, mergeSha, attempts } = ticket;
  const headers = { spec: "# Spec Ready", plan: "# Ready To Implement" };
  const state = stateOf(ticket, policy);
  const facts = [
    `State: \`${state}\``,
    mergeSha && `Merge SHA: \`${mergeSha}\``,
    attempts > 0 && `Failed attempts: ${attempts}`,
  ];
  return [
    ...(running ? [note("claim", "# Ticket Claim", `Last taken by the run ${literal(running.run)}.`)] : []),
    reworded(
      note("checkpoint", "# Lane Checkpoint", facts.filter(Boolean).join(" · ")),
      `\`${state}\``,
      PLAIN.ticketState[state],
    ),
    ...ticket.notes
      .filter((text) => text.startsWith(SENT_BACK))
      .map((text, index) =>
        reworded(
          note(
            `demotion/${index}`,
            "# Workflow Demotion",
            "It is back at `needs-spec`.",
            blockQuote(text.slice(SENT_BACK.length)),
          ),
          "It is back at `needs-spec`.",
          "It is sent back for a new spec.",
        ),
      ),
    ...artifactsOf(ticket, policy).map((kind) =>
      note(
        kind,
        headers[kind],
        `${literal(artifactPath(artifacts, epic, ticket.id, kind))} on ${literal(epicBranch(epic))}`,
      ),
    ),
    ...(pullRequest ? [note(`pull-request/${pullRequest.number}`, "# Child PR Ready", pullRequest.url)] : []),
  ];
}

export function epicNotes(epic: Epic): Note[] {
  const { owner, brief } = epic;
  const assessment = epic.notices.find(({ kind }) => kind === "MODE");
  const switched = epic.paused
    ? note(SWITCH_KEY, SWITCH_HEADERS.off, `Add the label \`${SIGNED_OFF}\` to go on.`)
    : note(
        SWITCH_KEY,
        SWITCH_HEADERS.on,
        `Drover works on ${literal(epicBranch(epic))}. Remove the label \`${SIGNED_OFF}\` to pause.`,
      );
  return [
    switched,
    ...(owner ? [claimNote(owner)] : []),
    ...(assessment ? [assessmentNote(assessment)] : []),
    ...(brief ? [note("brief", "# Continuation Brief", outlined(brief))] : []),
  ];
}

function claimNote({ run, host, at, exit }: NonNullable<Epic["owner"]>): Note {
  const standing = exit ? `ended: \`${exit}\`` : "is driving";
  const posted = note(
    "claim",
    "# Driver Claim",
    `The run ${literal(run)} on ${literal(host)}, begun at ${at}, ${standing}.`,
  );
  return exit ? reworded(posted, standing, `has ended (${PLAIN.exit[exit]})`) : posted;
}

function assessmentNote(notice: Notice): Note {
  const stored = blockQuote(notice.text);
  return reworded(note("assessment", "# Epic Assessment", stored), stored, blockQuote(noticeText(notice)));
}

/** Closes each halt that is over, and announces the present one. */
export function haltNotes(subject: Subject | undefined, issue: Issue, mention: string | undefined): Note[] {
  const halt = subject && labelledHalt(subject);
  const over = shownHalts(issue).filter((key) => key !== halt?.key);
  const settled = over.map((key) => note(settledKey(key), "# Settled", "This no longer waits on a person."));
  if (!halt) return settled;
  const [header, reply] = halt.kind === "questions" ? ["# Questions", "Answer"] : ["# Blocked", "Say what to try"];
  const remedy = `${reply} in a comment, then remove the label \`${HALT_LABELS[halt.kind]}\`.`;
  return [...settled, { ...note(halt.key, header, blockQuote(halt.why), remedy), mention }];
}

/** An escalation that no label stands for. */
export function waitNote(
  { kind, nothingToMerge, key, why, command }: Wait & { key: string },
  epic: Epic,
  mention: string | undefined,
): Note {
  const isGate = kind === "epic-merge" && !nothingToMerge;
  const header = isGate ? "# Epic PR Ready" : "# Escalation";
  return {
    ...note(
      `wait/${digestOf(key)}`,
      header,
      blockQuote(why),
      isGate && epic.pullRequest?.url,
      `Next: ${literal(command)}`,
    ),
    mention,
  };
}

/** Keeps the handoff note's headings and bullets, and shows the text in them literally. */
function outlined(brief: string): string {
  return brief.replace(/^(## |- )?(.+)$/gm, (_, lead = "", text) => lead + literal(text));
}
