import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Leases, openLeases } from "../../src/leases/index.js";
import { bareRemote, DELAY_MS, folder, git } from "./remote.js";

export const CLIENTS = 32;

/** Takes a unit, and gives the function that releases it. */
export type Client = (unit: string) => Promise<() => Promise<unknown>>;

export interface Fleet {
  clients: Client[];
  retriesPerOperation(): Promise<number>;
}

/** A clone each: fetch, commit, push, and start over if the push is refused. */
export async function classicFleet(isOver: () => boolean): Promise<Fleet> {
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
        const landed = await git(clone, "push", "--quiet", "origin", "HEAD:claims").then(
          () => true,
          () => false,
        );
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

/**
 * The least that an operation can cost: one `git push` of a commit with one small file. Each client has a branch to
 * itself, and its commits are made beforehand, so it never commits or loses.
 * If it `fetches`, a cycle starts with a fetch of its neighbour's tip, as one must on a shard that others write to.
 */
export async function barePushFleet(windowMs: number, fetches = false): Promise<Fleet> {
  const remote = await bareRemote();
  const bareClient = async (_: unknown, index: number): Promise<Client> => {
    const clone = await bareRemote();
    const stream = Array.from({ length: Math.ceil(windowMs / DELAY_MS) + 2 }, (_, count) => {
      const claim = `unit-${index}-${count}`;
      const header = `commit refs/heads/claims\nmark :${count + 1}\ncommitter Bench <bench@example.com> 0 +0000\ndata 0\n`;
      return `${header}M 644 inline claim\ndata ${claim.length}\n${claim}\n\nget-mark :${count + 1}\n`;
    });
    const made = execFileSync("git", ["-C", clone, "fast-import", "--quiet"], { input: stream.join("") });
    const commits = made.toString().trim().split("\n");
    const push = () => git(clone, "push", "--quiet", `ssh://slow${remote}`, `${commits.shift()}:refs/heads/c-${index}`);
    await push();
    const flags = ["--quiet", "--no-tags", "--no-auto-maintenance", "--depth=1"];
    const reader = fetches ? await bareRemote() : undefined;
    return async () => {
      if (reader) await git(reader, "fetch", ...flags, `ssh://slow${remote}`, `c-${(index + 1) % CLIENTS}`);
      await push();
      return push;
    };
  };
  const clients = await Promise.all(Array.from({ length: CLIENTS }, bareClient));
  return { clients, retriesPerOperation: async () => 0 };
}

export function clientOf(leases: Leases, agent: string): Client {
  return async (unit) => {
    const got = await leases.acquire({ unit, agent });
    if (got.outcome !== "granted") throw new Error(`${unit} was free, but the answer was ${got.outcome}.`);
    return async () => {
      const { outcome } = await leases.release({ unit, key: got.key });
      if (outcome !== "released") throw new Error(`${unit} was not released.`);
    };
  };
}

/** Independent clients share nothing but the remote: each has its own cache, queue and pacing. They take `opens` in turn. */
export async function droverFleet(shards: number, independent: boolean, opens = [openLeases]): Promise<Fleet> {
  const address = `git+ssh://slow${await bareRemote()}`;
  const open = (index: number) => opens[index % opens.length] ?? openLeases;
  const first = await open(0)(address, { create: { shards }, stateDirectory: folder() });
  const connect = async (_: unknown, index: number) => {
    const leases = independent ? await open(index)(address, { stateDirectory: folder() }) : first;
    await leases.settings();
    return clientOf(leases, `agent-${index}`);
  };
  const clients = await Promise.all(Array.from({ length: CLIENTS }, connect));
  return { clients, retriesPerOperation: async () => (await first.stats()).retriesPerOperation };
}
