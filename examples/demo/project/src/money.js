/** The cents in "12" or "12.50"; undefined for anything else. */
export function parseMoney(text) {
  const match = /^(\d+)(?:\.(\d\d))?$/.exec(text);
  return match ? Number(match[1]) * 100 + Number(match[2] ?? 0) : undefined;
}

export function formatMoney(cents) {
  return (cents / 100).toFixed(2);
}
