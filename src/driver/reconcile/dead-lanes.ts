import type { Manifest } from "../manifest.js";
import type { HeldLane } from "../ports.js";
import { OwnManifest } from "../run/own-manifest.js";
import type { Setting } from "../run/run.js";
import { worktreeName } from "../run/workspaces.js";
import { WorktreeLanes } from "../run/worktree-lanes.js";
import { isPooled } from "../run/worktree-pools.js";

/** Runs the `teardown` that this host's dead runs still owe, and frees their lanes. Their work stays, for a drive to save. */
export async function freeDeadLanes(setting: Setting): Promise<void> {
  const { ports, config } = setting;
  const own = new OwnManifest(ports.host, ports.id(), "");
  const lanes = new WorktreeLanes(ports, config, own);
  try {
    for (const dead of ports.host.manifests().filter((manifest) => manifest.dead)) {
      await ports.lanes.cleaningUp(dead.run, async () => {
        await Promise.all(dead.jobs.map(({ worker }) => ports.workers.stop(worker)));
        for (const lane of ports.lanes.heldBy(dead.run)) {
          await keepingWork(setting, dead, lane, () => lanes.freeOf(dead.run, lane));
          if (isPooled(lane.worktree)) await ports.worktrees.remove(dead.run, lane.worktree);
        }
        // A run on no epic, such as an earlier janitor, has no work to save.
        if (dead.epic === "") await ports.host.forget(dead.run);
      });
    }
  } finally {
    await own.close();
  }
}

/** `teardown` may add or delete files, so unsaved work is committed first and put back after. */
async function keepingWork(
  { ports }: Setting,
  dead: Manifest,
  lane: HeldLane,
  free: () => Promise<void>,
): Promise<void> {
  const job = dead.jobs.find(({ ticket, start }) => start !== null && worktreeName({ ticket }) === lane.worktree);
  const worktree = ports.worktrees.find(dead.run, lane.worktree);
  if (!lane.setUp || !job?.start || !worktree) return free();
  const { head, leftOut } = await worktree.capture(job.start, `${job.ticket} ${job.step}: save unfinished work`);
  // What one commit cannot hold is not put at risk: the drive that saves it runs `teardown`.
  if (leftOut.length > 0) return;
  await worktree.reset(head);
  await free();
  await worktree.reset(head);
}
