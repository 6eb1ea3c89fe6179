import { CLIENTS, type Fleet } from "./fleets.js";

export type MakeFleet = (window: { isOver: () => boolean; windowMs: number }) => Promise<Fleet>;

export async function measure(makeFleet: MakeFleet, windowMs: number) {
  let end = Infinity;
  const isOver = () => performance.now() > end;
  const { clients, retriesPerOperation } = await makeFleet({ isOver, windowMs });
  const latencies: number[] = [];
  let unfinished = 0;
  end = performance.now() + windowMs;
  const counts = await Promise.all(
    clients.map(async (client, index) => {
      let operations = 0;
      const timed = async <T>(operation: () => Promise<T>) => {
        const start = performance.now();
        const result = await operation();
        if (isOver()) unfinished++;
        else latencies.push(performance.now() - start);
        operations += isOver() ? 0 : 1;
        return result;
      };
      while (!isOver()) {
        const release = await timed(() => client(`unit-${index}-${operations}`));
        if (!isOver()) await timed(release);
      }
      return operations;
    }),
  );
  return {
    "cycles/s": latencies.length / 2 / (windowMs / 1000),
    "p50 ms": quantile(latencies, 0.5),
    "p99 ms": quantile(latencies, 0.99),
    "retries/op": await retriesPerOperation(),
    unfinished,
    "slowest client's share": Math.min(...counts) / (latencies.length / CLIENTS),
  };
}

export function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN;
}

export function rounded(row: Record<string, number>) {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value.toPrecision(3))]));
}
