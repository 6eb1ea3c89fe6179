const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Milliseconds in `90s`, `45m`, `2h` or `1h30m`. A bare number is not a duration: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replaceAll(" ", "");
  if (!/^(\d+(\.\d+)?(ms|[dhms]))+$/.test(compact)) return undefined;
  const parts = [...compact.matchAll(/([\d.]+)(ms|[dhms])/g)];
  return Math.round(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0));
}

/** The two largest units of a duration, such as `2h5m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const parts: string[] = [];
  let rest = ms;
  for (const [unit, size] of Object.entries(UNIT_MS).slice(0, -1)) {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    if (amount > 0 || parts.length > 0) parts.push(amount > 0 ? `${amount}${unit}` : "");
  }
  return parts.slice(0, 2).join("");
}
