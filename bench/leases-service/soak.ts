import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openLeases } from "../../dist/leases/index.js";
import { spawnService } from "../../test/support/service.js";
import { percentile } from "./load.js";

const LEASES = 10_000;
const TTL_MS = 15_000;
const RENEW_EVERY_MS = TTL_MS / 3;
const DURATION_MS = 60_000;
const SAMPLE_EVERY_MS = 10_000;

/** Holds many leases for four times their TTL, so that any that is not renewed in time is lost. */
export async function soak(folder: string) {
  const service = await spawnService(["--store", `sqlite:${join(folder, "soak.db")}`]);
  const leases = await openLeases(service.url);
  const end = performance.now() + RENEW_EVERY_MS + DURATION_MS;
  const latencies: number[] = [];

  async function hold(index: number) {
    await setTimeout((index / LEASES) * RENEW_EVERY_MS);
    const got = await leases.acquire({ unit: `unit-${index}`, agent: `agent-${index}`, ttlMs: TTL_MS });
    if (got.outcome !== "granted") throw new Error(`An acquire was answered: ${got.outcome}.`);
    while (performance.now() + RENEW_EVERY_MS < end) {
      await setTimeout(RENEW_EVERY_MS);
      const sent = performance.now();
      const { outcome } = await leases.renew({ unit: got.lease.unit, key: got.key });
      if (outcome !== "renewed") throw new Error(`A renewal was answered: ${outcome}.`);
      latencies.push(performance.now() - sent);
    }
  }

  async function sampleMemory() {
    const mebibytes: number[] = [];
    while (performance.now() + SAMPLE_EVERY_MS < end) {
      await setTimeout(SAMPLE_EVERY_MS);
      const metrics = await (await fetch(`${service.url}/metrics`)).text();
      mebibytes.push(Math.round(Number(/^process_resident_memory_bytes (\d+)/m.exec(metrics)?.[1]) / 2 ** 20));
    }
    return mebibytes;
  }

  try {
    const losses = new Map<string, number>();
    const lose = ({ message }: Error) => void losses.set(message, (losses.get(message) ?? 0) + 1);
    const holders = Array.from({ length: LEASES }, (_, index) => hold(index).catch(lose));
    const [memory] = await Promise.all([sampleMemory(), ...holders]);
    console.log(`${LEASES} leases with a TTL of ${TTL_MS / 1000} s, renewing for a minute at the service on SQLite.`);
    console.table({
      lost: [...losses.values()].reduce((sum, count) => sum + count, 0),
      "live at the end": (await leases.list()).leases.length,
      renewals: latencies.length,
      "p50 ms": +percentile(latencies, 0.5).toFixed(1),
      "p99 ms": +percentile(latencies, 0.99).toFixed(1),
      "service's MiB, every 10 s": memory.join(" "),
    });
    for (const [why, count] of losses) console.log(`${count} lost: ${why}`);
  } finally {
    await leases.close();
    await service.stop();
  }
}
