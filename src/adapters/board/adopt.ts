import { FLAGS, VERDICTS } from "../../agents/contract.js";
import type { Event, EventOf } from "../../epic/model/events.js";
import { DroverError } from "../../errors.js";
import { splitCanon } from "../../trackers/hosted/canon.js";
import type { Comment, Family, Issue } from "../../trackers/hosted/contract.js";
import { stampOf } from "../../trackers/hosted/stamp.js";
import { ENTRY_HEADER } from "./verdict-comments.js";

// The `drive-epic` agent skill keeps an epic's whole state in the tracker. This reads it from there.

const CLAIM_HEADER = "# Driver Claim";
const CLAIM_TTL_MS = 45 * 60_000;
const MERGE_LINE = /Child:\s*`#?([^`]+)`\s*·\s*Merge SHA:\s*`([0-9a-f]{7,64})`/;

interface SkillEntry {
  ticket: string;
  /** Possibly abbreviated. */
  sha: string;
  verdict: EventOf<"verdict">["verdict"];
}

function skillComments(issue: Issue, header: string): Comment[] {
  return issue.comments.filter((it) => it.trusted && it.body.trimStart().startsWith(header) && !stampOf(it));
}

export function isBegunBySkill(issue: Issue): boolean {
  return [CLAIM_HEADER, ENTRY_HEADER].some((header) => skillComments(issue, header).length > 0);
}

/** The skill's verdicts. A ruling, a change of mode and a park are not among them. */
export function adoptedEntries(issue: Issue): SkillEntry[] {
  return skillComments(issue, ENTRY_HEADER).flatMap(({ body }) => {
    const [, ticket, sha] = MERGE_LINE.exec(body) ?? [];
    const [word] = new RegExp(`\\b(?:${VERDICTS.join("|")}|RULING)\\b`).exec(body.replaceAll("\\_", "_")) ?? [];
    const verdict = VERDICTS.find((each) => each === word);
    return ticket && sha && verdict ? [{ ticket, sha, verdict }] : [];
  });
}

export function checkAdoptable(issue: Issue, now: number): void {
  const { id, labels } = issue;
  if (labels.includes("coherence-pending")) {
    const hint = `Let the skill finish its review, and rule on any ${FLAGS.join(" or ")} there. Then adopt it.`;
    throw new DroverError("denied", `${id} is labelled coherence-pending.`, hint);
  }
  const claims = skillComments(issue, CLAIM_HEADER);
  const live = claims.find(({ updatedAt }) => now - Date.parse(updatedAt) < CLAIM_TTL_MS);
  if (!live) return;
  const hint = "Stop the skill's driver, and adopt the epic once its claim is 45 minutes old.";
  throw new DroverError("denied", `${id} has a driver claim that was updated at ${live.updatedAt}.`, hint);
}

/**
 * What follows the sign-off of an adopted epic. `commits` are the first-parent commits of its branch since `cut`; one
 * that no verdict names is left for a coherence review.
 */
export function adopted({ epic, children }: Family, cut: string, commits: string[]): Event[] {
  const entries = adoptedEntries(epic);
  const unmerged = new Map(children.filter(({ stage }) => stage === "done").map((child) => [child.id, child]));
  const history = commits.flatMap((sha): Event[] => {
    const entry = entries.findLast((each) => sha.startsWith(each.sha));
    const ticket = entry && unmerged.delete(entry.ticket) ? entry.ticket : null;
    const merged: Event = { type: "merged", ticket, sha, found: true };
    if (!entry) return [merged];
    const nothing = { flags: [], findings: [], decisions: [], affects: [], delta: [] };
    return [merged, { type: "verdict", sha, verdict: entry.verdict, summary: "Adopted.", ...nothing }];
  });
  const decisions = decisionsIn(splitCanon(epic.description).canon ?? "").map(
    (text, index): Event => ({
      type: "decided",
      id: `D${index + 1}`,
      text,
      supersedes: [],
      affects: [],
      baseline: true,
    }),
  );
  return [
    { type: "branch-set", sha: cut },
    ...history,
    ...[...unmerged.keys()].map((ticket): Event => ({ type: "ticket-done", ticket })),
    ...decisions,
    ...children.filter(({ stage }) => stage !== "done" && stage !== "cancelled").flatMap(readiness),
  ];
}

/** `ready-to-implement` and `needs-human-spec` are read from every ticket, adopted or not. */
function readiness({ id: ticket, labels }: Issue): Event[] {
  const events: Event[] = [];
  if (labels.includes("spec-ready") && !labels.includes("ready-to-implement"))
    events.push({ type: "moved", ticket, to: "plan" });
  if (labels.includes("needs-capable-delivery"))
    events.push({ type: "planned", ticket, files: [], needsCapable: true });
  if (labels.includes("blocked"))
    events.push({ type: "blocked", ticket, why: "It was blocked when the epic was adopted." });
  return events;
}

/** One decision for each list item, table row or paragraph. A table's heading is not one. */
function decisionsIn(canon: string): string[] {
  return canon
    .replace(/^\|.*\r?\n\|[ |:-]+$/gm, "")
    .split(/\n(?=[-*+] |\d+\. |\|)|\n\s*\n/)
    .map((part) =>
      part
        .trim()
        .replace(/^([-*+] |\d+\. |\|)|\|$/g, "")
        .trim(),
    )
    .filter(Boolean);
}
