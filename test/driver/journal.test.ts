import { expect, test } from "vitest";
import { formatEntry, parseEntry } from "../../src/journal/format.js";
import { Journal } from "../../src/journal/journal.js";
import { Host } from "../simulator/host.js";
import { portsOf } from "../simulator/ports.js";
import { Process } from "../simulator/process.js";
import { World } from "../simulator/world.js";

const light = { process: "light" } as const;
const header = { version: 1, nonce: "n", at: "2030-01-01T00:00:00.000Z", by: { kind: "person", name: "ann" } } as const;
const spent = { type: "spent", ticket: null, role: "implement", tier: "fast", model: "m", usd: 0 } as const;

test("a listener that throws leaves no entry out of the fold or its cache", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.people.command({ command: "cancel", ticket: "T1" });
  const ports = portsOf(world, new Process(world, new Host("laptop"), "reader", "drive"));
  const journal = new Journal(ports, "E1");
  journal.listeners.add(() => {
    throw new Error("A listener's fault.");
  });
  const refreshed = expect(journal.refresh()).rejects.toThrow("A listener's fault.");
  await world.advance(1000);
  await refreshed;
  journal.remember();

  expect(new Journal(ports, "E1").epic).toEqual(world.epic);
});

test("an entry that could not be read back is not written", () => {
  expect(() => formatEntry({ ...header, events: [{ type: "branch-set", sha: "HEAD" }] })).toThrow(/not written/);
});

test("a stored entry with an infinite count, which JSON wrote as null, can be read", () => {
  const body = JSON.stringify({ ...header, events: [{ ...spent, tokens: Number.POSITIVE_INFINITY }] });

  expect(parseEntry(body, "E1", "0".repeat(40)).events).toEqual([{ ...spent, tokens: 1e12 }]);
});

test("a bug in a step ends the run with its stack, and is not blamed on the environment", async () => {
  const world = World.withEpic({ T1: [] }, light);
  world.agents.temper = function faultyCode() {
    throw new TypeError("x is undefined");
  };

  const reason = expect.stringMatching(
    /a bug of its own in the step implement of T1:\nTypeError: x is undefined\n.*faultyCode/,
  );
  expect(await world.drive()).toMatchObject({ exit: "error", reason });
  expect(world.events("environment-failed")).toEqual([]);
});

test("a writer whose pushes keep failing pauses longer each time, less a share that chance cuts off", async () => {
  const world = World.withEpic({ T1: [] }, light);
  const ports = portsOf(world, new Process(world, new Host("laptop"), "writer", "drive"));
  const pauses: number[] = [];
  const journal = new Journal(
    {
      ...ports,
      random: () => 0.4,
      clock: { ...ports.clock, now: () => 0, sleep: async (ms) => void pauses.push(ms) },
      remote: { ...ports.remote, push: async (moves) => pauses.length === 3 && ports.remote.push(moves) },
    },
    "E1",
  );
  const appended = journal.refresh().then(() => journal.append(header.by, () => [{ type: "paused" }]));
  await world.advance(10_000);

  expect(await appended).toBe(true);
  expect(pauses).toEqual([20, 40, 80]);
});

test("each further light ticket takes six entries, each of which is one push", async () => {
  async function entriesFor(tickets: Parameters<typeof World.withEpic>[0]) {
    const world = World.withEpic(tickets, { process: "light" });
    await world.drive();
    return world.epic.seq;
  }

  expect((await entriesFor({ T1: [], T2: [], T3: [] })) - (await entriesFor({ T1: [] }))).toBe(2 * 6);
});
