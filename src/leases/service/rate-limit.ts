/**
 * Allows each address `perSecond` requests in each second. Counts are dropped as the second ends, so memory is bounded
 * by one second's callers.
 */
export function rateLimit(perSecond: number): (address: string, nowMs: number) => boolean {
  const counts = new Map<string, number>();
  let second = 0;
  return (address, nowMs) => {
    if (Math.floor(nowMs / 1000) !== second) counts.clear();
    second = Math.floor(nowMs / 1000);
    const count = (counts.get(address) ?? 0) + 1;
    counts.set(address, count);
    return count <= perSecond;
  };
}
