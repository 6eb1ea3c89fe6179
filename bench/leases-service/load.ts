export interface Client {
  /** Takes the unit and gives it back, or throws. */
  cycle(unit: string): Promise<void>;
  close(): Promise<void>;
}

export const median = (values: number[]) => percentile(values, 0.5);

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? Number.NaN;
}

let units = 0;

/** Each client runs cycles back to back, each on a new unit. A cycle that fails is unfinished. */
export async function underLoad(clients: Client[], durationMs: number) {
  const latencies: number[] = [];
  let unfinished = 0;
  const start = performance.now();
  const counts = await Promise.all(
    clients.map(async (client) => {
      let count = 0;
      for (let sent = start; sent - start < durationMs; sent = performance.now()) {
        try {
          await client.cycle(`unit-${units++}`);
          latencies.push(performance.now() - sent);
          count++;
        } catch {
          unfinished++;
        }
      }
      return count;
    }),
  );
  return {
    perSecond: (latencies.length * 1000) / (performance.now() - start),
    p50: percentile(latencies, 0.5),
    p99: percentile(latencies, 0.99),
    unfinished,
    /** The slowest client's cycles, over an even share. */
    slowestShare: Math.min(...counts) / (latencies.length / clients.length),
  };
}
