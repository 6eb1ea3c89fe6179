// The git lease store against the classic claim loop, and against itself with a long history.
// BENCH_SECONDS sets the length of each timed window.
import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { systemClock } from "../src/clock.js";
import { type Leases, openLeases } from "../src/leases/index.js";

const CLIENTS = 32;
const ROUNDS = 2;
const WINDOW_MS = Number(process.env.BENCH_SECONDS ?? 15) * 1000;
const PAST_EVENTS = 100_000;
const IDENTITY = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];

let root = "";
const folder = () => mkdtempSync(join(root, "d-"));
const git = (directory: string, ...args: string[]) =>
  promisify(execFile)("git", [...IDENTITY, "-C", directory, ...args]);

async function bareRemote() {
  const directory = folder();
  await git(directory, "init", "--bare", "--initial-branch=claims");
  // A forge does its housekeeping on other machines.
  await git(directory, "config", "receive.autogc", "false");
  return directory;
}

/** Takes a unit, and gives the function that releases it. */
type Client = (unit: string) => Promise<() => Promise<unknown>>;

interface Fleet {
  clients: Client[];
  retriesPerOperation(): Promise<number>;
}

/** A clone each: fetch, commit, push, and start over if the push is refused. */
async function classicFleet(isOver: () => boolean): Promise<Fleet> {
  const [remote, seed] = [await bareRemote(), folder()];
  await git(seed, "init");
  await git(seed, "commit", "--allow-empty", "--message", "Start");
  await git(seed, "push", remote, "HEAD:refs/heads/claims");
  let [operations, retries] = [0, 0];
  const classicClient = async (): Promise<Client> => {
    const clone = folder();
    await git(clone, "clone", remote, ".");
    await git(clone, "remote", "set-url", "origin", `ssh://slow${remote}`);
    const land = async (change: () => Promise<unknown>) => {
      while (!isOver()) {
        await git(clone, "fetch", "--quiet", "--no-auto-maintenance", "origin", "claims");
        await git(clone, "reset", "--quiet", "--hard", "FETCH_HEAD");
        await change();
        await git(clone, "-c", "maintenance.auto=false", "commit", "--quiet", "--message", "claim");
        const landed = await git(clone, "push", "--quiet", "origin", "HEAD:claims").then(Boolean, () => false);
        if (landed) return operations++;
        retries++;
        await setTimeout(Math.random() * 200);
      }
    };
    return async (unit) => {
      await land(() => {
        writeFileSync(join(clone, unit), unit);
        return git(clone, "add", unit);
      });
      return () => land(() => git(clone, "rm", "--quiet", unit));
    };
  };
  const clients = await Promise.all(Array.from({ length: CLIENTS }, classicClient));
  return { clients, retriesPerOperation: async () => retries / Math.max(1, operations) };
}

function clientOf(leases: Leases, agent: string): Client {
  return async (unit) => {
    const got = await leases.acquire({ unit, agent });
    if (got.outcome !== "granted") throw new Error(`${unit} was free, but the answer was ${got.outcome}.`);
    return async () => {
      const { outcome } = await leases.release({ unit, key: got.key });
      if (outcome !== "released") throw new Error(`${unit} was not released.`);
    };
  };
}

/** Independent clients share nothing but the remote: each has its own cache, queue and pacing. */
async function droverFleet(shards: number, independent: boolean): Promise<Fleet> {
  const address = `git+ssh://slow${await bareRemote()}`;
  const first = await openLeases(address, { create: { shards }, stateDirectory: folder() });
  const connect = async (_: unknown, index: number) => {
    const leases = independent ? await openLeases(address, { stateDirectory: folder() }) : first;
    await leases.settings();
    return clientOf(leases, `agent-${index}`);
  };
  const clients = await Promise.all(Array.from({ length: CLIENTS }, connect));
  return { clients, retriesPerOperation: async () => (await first.stats()).retriesPerOperation };
}

async function measure(makeFleet: (isOver: () => boolean) => Promise<Fleet>) {
  let end = Infinity;
  const isOver = () => performance.now() > end;
  const { clients, retriesPerOperation } = await makeFleet(isOver);
  const latencies: number[] = [];
  let unfinished = 0;
  end = performance.now() + WINDOW_MS;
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
    "cycles/s": latencies.length / 2 / (WINDOW_MS / 1000),
    "p50 ms": quantile(latencies, 0.5),
    "p99 ms": quantile(latencies, 0.99),
    "retries/op": await retriesPerOperation(),
    unfinished,
    "slowest client's share": Math.min(...counts) / (latencies.length / CLIENTS),
  };
}

function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN;
}

function rounded(row: Record<string, number>) {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value.toPrecision(3))]));
}

async function contention() {
  const rows: Record<string, object> = {};
  for (let round = 1; round <= ROUNDS; round++) {
    const classic = await measure(classicFleet);
    rows[`${round}: classic loop`] = rounded(classic);
    for (const [name, shards, independent] of [
      ["64 shards, independent (target 15×)", 64, true],
      ["1 branch, one process (target 80×)", 1, false],
      ["1 branch, independent", 1, true],
    ] as const) {
      const figures = await measure(() => droverFleet(shards, independent));
      rows[`${round}: ${name}`] = rounded({ ...figures, "× classic": figures["cycles/s"] / classic["cycles/s"] });
    }
  }
  console.log(`${CLIENTS} clients on distinct units, 100 ms added to each fetch and push, ${WINDOW_MS / 1000} s each.`);
  console.log("A share of 1 is an equal share. Unfinished requests were still open when the window closed.");
  console.table(rows);
}

/** The events are real, but made in batches; empty commits then give the branch the depth of one commit for each. */
async function storeWithPast(events: number, spanMs: number) {
  const remote = await bareRemote();
  const address = `git+file://${remote}`;
  let agoMs = spanMs;
  const clock = { ...systemClock, now: () => Math.round(Date.now() - agoMs) };
  const client = clientOf(await openLeases(address, { create: true, clock, stateDirectory: folder() }), "past");
  for (let made = 0; made < events; made += 2000) {
    agoMs = spanMs * (1 - made / events);
    const releases = await Promise.all(Array.from({ length: 1000 }, (_, index) => client(`past-${made + index}`)));
    await Promise.all(releases.map((release) => release()));
  }
  const ref = "refs/heads/drover/claims";
  const commit = `commit ${ref}\ncommitter Bench <bench@example.com> ${Math.floor(Date.now() / 1000)} +0000\ndata 0\n`;
  execFileSync("git", ["-C", remote, "fast-import", "--quiet"], {
    input: `${commit}from ${ref}^0\n${commit.repeat(events)}`,
  });
  await git(remote, "gc", "--quiet");
  return address;
}

async function history() {
  const addresses = {
    "a new store": await storeWithPast(0, 0),
    "over 30 days": await storeWithPast(PAST_EVENTS, 30 * 86_400_000),
    "within the last hour": await storeWithPast(PAST_EVENTS, 3_600_000),
  };
  const stores = Object.entries(addresses).map(([name, address]) => ({
    name,
    address,
    warm: [] as number[],
    cold: [] as number[],
  }));
  for (let sample = 0; sample < 21; sample++) {
    for (const { address, warm, cold } of stores) {
      const stateDirectory = folder();
      for (const [index, times] of [cold, warm].entries()) {
        const start = performance.now();
        await clientOf(await openLeases(address, { stateDirectory }), "now")(`unit-${sample}-${index}`);
        times.push(performance.now() - start);
      }
    }
  }
  const medians = stores.map(({ warm, cold }) => [quantile(warm, 0.5), quantile(cold, 0.5)] as const);
  const [newWarm = NaN, newCold = NaN] = medians[0] ?? [];
  const rows = medians.map(([warm, cold], index) => [
    stores[index]?.name,
    rounded({ "warm ms": warm, "warm ×": warm / newWarm, "cold ms": cold, "cold ×": cold / newCold }),
  ]);
  console.log(`One acquire after ${PAST_EVENTS} events (target: at most 1.5×), with no delay added.`);
  console.log("A released key is remembered until its lease would have expired, which here is 2h.");
  console.table(Object.fromEntries(rows));
}

export async function run() {
  root = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const environment = { ...process.env };
  // Stands in for ssh: it waits, then runs git's server side on this machine.
  writeFileSync(join(root, "slow"), '#!/bin/sh\nsleep 0.1\nfor last; do :; done\neval "exec $last"\n', { mode: 0o755 });
  Object.assign(process.env, { GIT_SSH: join(root, "slow"), GIT_SSH_VARIANT: "ssh" });
  delete process.env.GIT_SSH_COMMAND;
  try {
    await contention();
    await history();
  } finally {
    for (const name of ["GIT_SSH", "GIT_SSH_VARIANT"]) delete process.env[name];
    Object.assign(process.env, environment);
    rmSync(root, { recursive: true, force: true });
  }
}
