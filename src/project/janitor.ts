import { statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { HEARTBEAT_BRANCH } from "../adapters/clone/remote.js";
import { logFolder } from "../adapters/local-workers.js";
import { type Sweep, sweep } from "../driver/sweep.js";
import { namesIn } from "../files.js";
import type { Tips } from "../journal/port.js";
import type { Context } from "./context.js";
import { exportEvidence } from "./evidence.js";

export type { Repairs } from "../driver/sweep.js";

const heartbeatSchema = z.object({ at: z.iso.datetime() });

/** `drover janitor`. */
export function janitor(context: Context): Promise<Sweep> {
  return sweep(context, {
    liveLeases: async () => (await (await context.openLeases()).list()).leases,
    expireLeases: async () => (await (await context.openLeases()).expire()).expired.length,
    exportEvidence: async () => exportEvidence(context, await context.openLeases()),
    lastHeartbeat: (tips) => lastHeartbeat(context, tips),
    // No object is dropped: a dead run's worktree may hold commits that no ref names.
    packClone: () => context.clone.git.run(["repack", "-d", "-q", "-n", "--geometric=2"]),
    removeLogs: (epic, isSpent) => removeLogs(logFolder(context.home, epic, ""), isSpent),
  });
}

async function removeLogs(folder: string, isSpent: (writtenAtMs: number) => boolean): Promise<number> {
  let removed = 0;
  for (const dispatch of namesIn(folder)) {
    const written = statSync(join(folder, dispatch), { throwIfNoEntry: false });
    if (!written || !isSpent(written.mtimeMs)) continue;
    await rm(join(folder, dispatch), { recursive: true, force: true });
    removed++;
  }
  return removed;
}

async function lastHeartbeat({ ports, clone }: Context, tips: Tips): Promise<string | undefined> {
  if (!tips.has(HEARTBEAT_BRANCH)) return undefined;
  await ports.remote.fetch([HEARTBEAT_BRANCH]);
  const body = await clone.git.run([
    "log",
    "-1",
    "--format=%b",
    (clone.work ?? clone).tracking + HEARTBEAT_BRANCH,
    "--",
  ]);
  return heartbeatSchema.parse(JSON.parse(body)).at;
}
