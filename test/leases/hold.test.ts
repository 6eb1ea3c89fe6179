import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Clock } from "../../src/clock.js";
import { holdLease, type LeaseClient } from "../../src/leases/index.js";
import { leasesOn } from "../../src/leases/leases.js";
import { memoryLeases, memoryStore } from "../support/memory-leases.js";

const clock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      const wake = () => {
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      setTimeout(wake, ms);
      signal?.addEventListener("abort", wake);
    }),
};
const request = { unit: "T1", agent: "ada", ttlMs: 60_000 };
const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms);

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "Date", "performance"] }));
afterEach(() => void vi.useRealTimers());

async function hold(client: LeaseClient) {
  const held = await holdLease(client, request, clock);
  if (held.outcome !== "granted") expect.unreachable();
  return held;
}

test("a held lease renews every third of its TTL until it is stopped", async () => {
  const leases = memoryLeases(clock);
  const held = await hold(leases);
  await pass(100_000);
  expect(held.lease.generation).toBe(6);
  await held.stop();
  await pass(60_000);
  expect(await leases.list()).toEqual({ leases: [] });
  expect(held.signal.aborted).toBe(false);
});

test("it outlives a short outage", async () => {
  const leases = memoryLeases(clock);
  const renew = vi.fn(leases.renew).mockRejectedValueOnce(new Error("down")).mockRejectedValueOnce(new Error("down"));
  const held = await hold({ ...leases, renew });
  await pass(120_000);
  expect(held.signal.aborted).toBe(false);
  expect(await held.release()).toEqual({ outcome: "released" });
});

test("a renewal that hangs cannot keep the holder working until the lease expires", async () => {
  const leases = memoryLeases(clock);
  const held = await hold({ ...leases, renew: () => new Promise(() => undefined) });
  await pass(56_999);
  expect(held.signal.aborted).toBe(false);
  await pass(1);
  expect(held.signal.reason).toMatchObject({ code: "denied" });
  expect((await leases.list()).leases).toHaveLength(1);
});

test("a machine that slept past the lease finds out by the wall clock", async () => {
  const held = await hold({ ...memoryLeases(clock), renew: () => new Promise(() => undefined) });
  vi.setSystemTime(Date.now() + 3_600_000);
  await pass(10_000);
  expect(held.signal.aborted).toBe(true);
});

test("a grant that arrives after its time is never returned", async () => {
  const store = memoryStore(clock);
  const submit: typeof store.submit = async (command) => {
    const answer = await store.submit(command);
    await clock.sleep(61_000);
    return answer;
  };
  const got = leasesOn({ ...store, submit }, clock).acquire(request);
  await Promise.all([expect(got).rejects.toMatchObject({ code: "unavailable" }), pass(200_000)]);
});
