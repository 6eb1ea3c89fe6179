import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import type { HeldLane, Lanes } from "../../driver/ports.js";
import { DroverError } from "../../errors.js";
import { namesIn, replaceFile, textOf } from "../../files.js";
import { lockOneOf, tryLock, type Unlock } from "./machine-lock.js";

/** The ports end below 32768, where systems begin to hand them out by themselves. */
const FIRST_PORT = 21_000;
const MOST_LANES = 500;
const PORTS_PER_LANE = 10;
const SUFFIX = ".lane";

const recordSchema = z.object({
  version: z.literal(1),
  number: z.number().int().min(0),
  port: z.number().int(),
  setUp: z.object({ epic: z.string(), dispatch: z.string(), untrusted: z.boolean() }).optional(),
});

/**
 * A lane is held in two ways. A lock keeps it from every other process while its run lives. A record beside the run's
 * manifest keeps it after a crash, when a worker or what `setup` started may still be using it.
 */
export class LocalLanes implements Lanes {
  /** By the path of the record. */
  private readonly locks = new Map<string, Unlock>();

  /** `index` is a folder that all projects share. It names the last record of each lane. */
  constructor(
    private readonly runs: string,
    private readonly index: string,
  ) {}

  async take(run: string, worktree: string, preferred?: number): Promise<HeldLane> {
    const path = this.pathOf(run, worktree);
    for (const number of new Set([preferred ?? 0, ...Array(MOST_LANES).keys()])) {
      const unlock = await tryLock(`lane-${number}`);
      if (!unlock) continue;
      try {
        const lane = { worktree, number, port: FIRST_PORT + number * PORTS_PER_LANE };
        const entry = join(this.index, String(number));
        if (recordAt(textOf(entry))?.number === number || !(await arePortsFree(lane.port))) continue;
        replaceFile(entry, path);
        this.save(run, lane);
        this.locks.set(path, unlock);
        return lane;
      } finally {
        if (this.locks.get(path) !== unlock) unlock();
      }
    }
    throw new DroverError(
      "failure",
      `No lane is free: all ${MOST_LANES} are held, or have a port in use from ${FIRST_PORT} up.`,
      "Run `drover janitor` in each project on this machine.",
    );
  }

  share(run: string, lane: HeldLane, worktree: string): void {
    const [from, to] = [this.pathOf(run, lane.worktree), this.pathOf(run, worktree)];
    this.save(run, { ...lane, worktree });
    replaceFile(join(this.index, String(lane.number)), to);
    const unlock = this.locks.get(from);
    if (unlock) this.locks.set(to, unlock);
    this.locks.delete(from);
  }

  save(run: string, { worktree, ...lane }: HeldLane): void {
    replaceFile(this.pathOf(run, worktree), JSON.stringify({ version: 1, ...lane }), { durable: "setUp" in lane });
  }

  heldBy(run: string): HeldLane[] {
    return namesIn(join(this.runs, run)).flatMap((name) => {
      const record = name.endsWith(SUFFIX) ? recordAt(join(this.runs, run, name)) : undefined;
      return record ? [{ ...record, worktree: name.slice(0, -SUFFIX.length) }] : [];
    });
  }

  free(run: string, worktree: string): void {
    rmSync(this.pathOf(run, worktree), { force: true });
    this.leave(run, worktree);
  }

  leave(run: string, worktree: string): void {
    const path = this.pathOf(run, worktree);
    this.locks.get(path)?.();
    this.locks.delete(path);
  }

  async cleaningUp(run: string, work: () => Promise<void>): Promise<void> {
    const unlock = await lockOneOf([`run-${run}`]);
    await work().finally(unlock);
  }

  private pathOf(run: string, worktree: string): string {
    return join(this.runs, run, `${worktree}${SUFFIX}`);
  }
}

/** A record that a power cut left empty holds no lane. */
function recordAt(path: string): z.infer<typeof recordSchema> | undefined {
  try {
    return existsSync(path) ? recordSchema.parse(JSON.parse(textOf(path))) : undefined;
  } catch {
    return undefined;
  }
}

async function arePortsFree(first: number): Promise<boolean> {
  const ports = Array.from({ length: PORTS_PER_LANE }, (_, offset) => first + offset);
  const found = await Promise.all(ports.flatMap((port) => ["127.0.0.1", "::1"].map((host) => isFree(port, host))));
  return found.every(Boolean);
}

/** A machine that lacks the address has nothing listening on it. */
function isFree(port: number, host: string): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((visitor) => visitor.destroy());
    server.on("error", (error: NodeJS.ErrnoException) => resolve(error.code !== "EADDRINUSE"));
    server.listen({ port, host, exclusive: true }, () => server.close(() => resolve(true)));
  });
}
