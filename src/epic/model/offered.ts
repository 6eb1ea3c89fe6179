import type { EventOf } from "./events.js";

/** A push that Drover is about to send to the team's remote. */
export type Intent = NonNullable<EventOf<"verified">["offering"]> & { sha: string };

/** The branch that a person is asked to merge, where that is not the epic branch itself. The rest is its last intent. */
export interface OfferedBranch extends Intent {
  /** Where it was last known to be: after a push that landed, or after a person's push was taken in. */
  settled: { branch: string; sha: string } | null;
  /** The pushes that may have landed since, or may yet. */
  unsettled: Pick<Intent, "branch" | "from" | "sha">[];
  /** A person has rewritten it, perhaps to purge something. The epic branch's commits are then never offered again. */
  rewritten: boolean;
}

/** An epic that changes nothing makes no branch on the team's remote. */
export function isEmpty({ from, sha, base }: Intent): boolean {
  return from === null && sha === base;
}
