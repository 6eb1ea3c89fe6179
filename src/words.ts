export function oneLine(text: string, limit = 200): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first few names, and how many are left out. */
export function listed(names: string[], most = 5): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? `, and ${names.length - most} more` : ""}`;
}

/** A command for a person to paste into a shell. */
export function commandLine(...words: string[]): string {
  return words
    .map((word) => (/^[\p{L}\p{N}_./:@+-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** What agents used, such as "3 agent runs, 1,200 tokens, $0.40". */
export function costOf({ runs, tokens, usd }: { runs: number; tokens: number; usd: number }): string {
  const parts = [
    counted(runs, "agent run"),
    tokens > 0 && `${tokens.toLocaleString("en")} tokens`,
    usd > 0 && `$${usd.toFixed(2)}`,
  ];
  return parts.filter(Boolean).join(", ");
}
