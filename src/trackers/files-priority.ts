/** The usual words for each priority from 0, which goes first. They line up with P0 to P4. */
const WORDS = [
  "critical urgent blocker highest veryhigh",
  "high major important",
  "medium med normal moderate",
  "low minor",
  "lowest verylow trivial",
];

const RANKS = new Map(WORDS.flatMap((words, rank) => words.split(" ").map((word) => [word, rank] as const)));

/** What `2`, `P2`, `P2 - Medium` or `🔴 High` stands for. Null for `none`, and undefined if it is not a priority. */
export function priorityOf(typed: string): number | null | undefined {
  const text = typed.normalize("NFKC").trim().toLowerCase();
  const digits = /^([+-]?\d+(?:\.\d+)?)$|^p(\d+(?:\.\d+)?)(?:$|[\s:(-]+\p{L})/u.exec(text);
  const number = Number(digits?.[1] ?? digits?.[2]);
  if (Number.isFinite(number)) return number;
  const word = text.replace(/[^\p{L}\p{N}]|priority/gu, "");
  return /^(none|no)$/.test(word) || text === "" ? null : RANKS.get(word);
}
