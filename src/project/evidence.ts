import { join } from "node:path";
import type { Progress } from "../driver/ports.js";
import { messageOf } from "../errors.js";
import { remoteOf } from "../git/checkout.js";
import { workRemoteOf } from "../git/work-remote.js";
import { auditabilityOf } from "../leases/evidence/auditability.js";
import { commitEvidence, type EvidenceTarget, lastCommitted, locateEvidence } from "../leases/evidence/commit.js";
import { EXPORT_EVERY_MS, scheduleEvidence } from "../leases/evidence/schedule.js";
import type { Leases } from "../leases/leases.js";
import { MissingStoreError } from "../leases/missing-store.js";
import { DEFAULT_TIMEOUT_MS } from "../leases/open-options.js";
import type { Auditability } from "../leases/store.js";
import type { Context } from "./context.js";

/** Where `evidence` in drover.yaml says, or else the remote of Drover's own branches. */
function targetOf({ checkout, config }: Context): Promise<EvidenceTarget> {
  const team = remoteOf(checkout, config.remote);
  const remote = workRemoteOf(checkout, team, config.workRemote) ?? team;
  return locateEvidence(config.evidence ?? "git", { remote, directory: join(checkout.root, config.folder ?? "") });
}

/** Commits the store's new events, and says how many there were. */
export async function exportEvidence(context: Context, store: Leases, timeoutMs?: number): Promise<number> {
  return (await commitEvidence(store, { ...(await targetOf(context)), timeoutMs })).events;
}

/** Exports on a schedule while `run` lasts, and once more after it. A failure is reported, and stops nothing. */
export async function whileExporting<T>(
  context: Context,
  report: (progress: Progress) => void,
  run: () => Promise<T>,
): Promise<T> {
  let hasFailed = false;
  async function commit(): Promise<boolean> {
    try {
      await exportEvidence(context, await context.openLeases(), DEFAULT_TIMEOUT_MS);
      hasFailed = false;
    } catch (error) {
      // The first drive makes the store.
      if (error instanceof MissingStoreError) return false;
      if (!hasFailed) report({ type: "note", text: `The leases' evidence is behind. ${messageOf(error)}` });
      hasFailed = true;
    }
    return !hasFailed;
  }
  const schedule = scheduleEvidence(commit, EXPORT_EVERY_MS, context.ports.clock);
  return run().finally(schedule.stop);
}

export async function auditability(context: Context, store: Leases): Promise<Auditability> {
  const nowMs = context.ports.clock.now();
  const { auditability: served } = await store.stats({ since: new Date(nowMs) });
  const lastManifest = async (): Promise<string | undefined> =>
    lastCommitted(await store.storeId(), { ...(await targetOf(context)), timeoutMs: DEFAULT_TIMEOUT_MS });
  return auditabilityOf(store, { isOn: context.config.evidence !== undefined, served, lastManifest }, nowMs);
}
