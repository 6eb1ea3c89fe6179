import type { TrackedTicket } from "./contract.js";

/** Whether a ticket's file lets Drover work on it. */
export type Standing = TrackedTicket["state"] | "held";

const WORDS: Record<Standing, string> = {
  done: `done, closed, complete, completed, merged, resolved, fixed, finished, shipped, released, delivered, deployed,
    implemented, landed, ✅, ✔, ✓, ☑`,
  cancelled: `cancelled, canceled, cancel, won't do, won't fix, won't implement, will not do, will not fix, not doing,
    not planned, not needed, no longer needed, duplicate, duplicated, dup, dupe, invalid, obsolete, rejected, declined,
    abandoned, dropped, discarded, scrapped, withdrawn, superseded, archived, removed, deleted, skipped, descoped,
    out of scope, can't reproduce, cannot reproduce, not a bug, works for me, ❌, 🚫`,
  held: `hold, on hold, held, deferred, defer, postponed, paused, parked, shelved, suspended, frozen, icebox, iceboxed,
    on ice, later, someday, not now, snoozed, ⏸`,
  open: `open, opened, reopened, new, to do, not started, unstarted, not done, backlog, triage, planned, proposed, draft,
    ready, ready for dev, ready for development, ready to implement, selected for development, next, up next, queued,
    pending, approved, accepted, assigned, active, started, doing, in progress, wip, ongoing, in development, review,
    in review, code review, needs review, ready for review, testing, in testing, qa, in qa, blocked, unresolved`,
};

const MEANINGS = new Map(
  (Object.keys(WORDS) as Standing[]).flatMap((standing) =>
    WORDS[standing].split(",").map((word) => [bare(word), standing] as const),
  ),
);

/** Only its letters and digits, or its symbols if it has neither. Digits stay, because "90% done" is not done. */
function bare(typed: string): string {
  const text = typed.normalize("NFKD").toLowerCase();
  // Some keyboards type an apostrophe that Unicode counts as a letter.
  return text.replace(/:\w+:|[^\p{L}\p{N}]|\p{Lm}/gu, "") || text.replace(/\P{So}/gu, "");
}

/** Undefined for a word that Drover does not know. */
export function meaningOf(status: string): Standing | undefined {
  if (status.trim() === "") return "open";
  const word = bare(status);
  return /^(duplicateof|supersededby)./.test(word) ? "cancelled" : MEANINGS.get(word);
}

export function standingOf({ state, labels }: Pick<TrackedTicket, "state" | "labels">): Standing {
  return state === "open" && labels.includes("hold") ? "held" : state;
}
