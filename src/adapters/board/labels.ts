import type { Epic, Subject } from "../../epic/model/state.js";
import type { Issue } from "../../trackers/hosted/contract.js";
import { commentFor, keyOf, stampOf } from "../../trackers/hosted/stamp.js";

// Some labels are set by people and by Drover alike, so a label alone cannot say who moved last. Drover changes the
// label first and then writes a comment. Once that comment is there, any difference is a person's doing.

export const SIGNED_OFF = "epic-signed-off";
export const HALT_LABELS = { blocked: "blocked", questions: "needs-human-spec" } as const;

export const SWITCH_KEY = "signoff";
export const SWITCH_HEADERS = { on: "# Signed Off", off: "# Paused" } as const;

type HaltKind = keyof typeof HALT_LABELS;

/** The halt that a label stands for, with the key of the comment that announces it. */
export function labelledHalt({ halt }: Subject): { kind: HaltKind; key: string; at: string; why: string } | undefined {
  if (!halt || halt.kind === "review") return undefined;
  return { ...halt, kind: halt.kind === "guard" ? "blocked" : halt.kind, key: `halt/${halt.kind}/${halt.seq}` };
}

export function settledKey(haltKey: string): string {
  return `settled/${haltKey}`;
}

/** The keys of the halts that the issue still shows as open. */
export function shownHalts(issue: Issue): string[] {
  const keys = issue.comments.flatMap((comment) => stampOf(comment)?.key ?? []);
  return keys.filter((key) => key.startsWith("halt/") && !keys.includes(settledKey(key)));
}

/** Whether the epic was last shown as running or as paused. */
export function shownSwitch(issue: Issue): "on" | "off" | undefined {
  const body = commentFor(issue, SWITCH_KEY)?.body;
  if (body === undefined) return undefined;
  return body.startsWith(SWITCH_HEADERS.off) ? "off" : "on";
}

/**
 * Each ticket's issue, by the ticket's id in the journal. A corrective's issue has that id as its key. A sign-off vouches
 * for the tickets that there are, and an outsider can add none after it.
 */
export function issuesOf(epic: Epic, children: Issue[]): Map<string, Issue> {
  const issues = new Map<string, Issue>();
  for (const child of children) {
    const key = keyOf(child);
    const id = key !== undefined && epic.tickets.get(key)?.corrective && !issues.has(key) ? key : child.id;
    const isKnown = epic.tickets.has(child.id) || epic.tickets.get(id)?.record.source === child.source;
    if (!child.isUninvited || !epic.signoff || isKnown) issues.set(id, child);
  }
  return issues;
}
