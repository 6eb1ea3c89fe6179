import { closest } from "fastest-levenshtein";

/** What `blockedBy`, `Blocked by`, `blocked-by` and `BLOCKED_BY` have in common. */
export function plain(word: string): string {
  return word.toLowerCase().replace(/[\s_-]/g, "");
}

/** The known word that is nearest to this one, whatever its case. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const spellings = known.map(plain);
  return known[spellings.indexOf(closest(plain(word), spellings))];
}
