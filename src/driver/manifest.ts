import { z } from "zod";
import type { Epic } from "../epic/model/state.js";
import { STEPS } from "../epic/model/steps.js";

const worker = z.object({ pid: z.number(), startTime: z.string(), bootId: z.string(), mark: z.string() });

const record = z.object({
  ticket: z.string().nullable(),
  step: z.enum([...STEPS, "probe"]),
  dispatch: z.string(),
  worker,
  /** The commit that was fully checked out when the worker began. Null if its edits are not to be saved. */
  start: z.string().nullable(),
});

/** A run's leases and workers, listed on disk so that a later run on this host can clean up if it dies. */
export const manifestSchema = z.object({
  version: z.literal(1),
  run: z.string(),
  epic: z.string(),
  /** Its epic has a lease of its own, so only a run on that epic may clean up after it. */
  hasOwnLease: z.boolean().optional(),
  /** The token of its driver's lease, once it has one. See `listedClaim`. */
  claim: z.object({ token: z.number(), storeId: z.string() }).nullable(),
  /** A key is listed before its lease is requested, so a crash leaves no lease that cannot be released. */
  keys: z.array(z.object({ unit: z.string(), key: z.string() })),
  /** A worker is listed before it can do anything, so a crash leaves none that cannot be stopped. */
  jobs: z.array(record),
  abandoned: z.boolean(),
});

/** What is left of a run whose manifest cannot be read. */
export interface UnlistedRun {
  run: string;
  worktrees: string[];
}

export type Manifest = z.infer<typeof manifestSchema>;
export type WorkerRecord = z.infer<typeof record>;
type Claim = NonNullable<Manifest["claim"]>;

/** Every release compares the tokens of claims with equal `storeId`s. So that of an epic's own lease names the epic. */
export function listedClaim(epic: Epic, { token, storeId }: Claim): Claim {
  return { token, storeId: epic.hasOwnLease ? ofEpic(storeId, epic.id) : storeId };
}

/** Whether the driver with the claim has taken over from the run. An epic's own lease comes after the repository's. */
export function succeeds(later: Claim, { claim, epic }: Pick<Manifest, "claim" | "epic">): boolean {
  if (!claim) return false;
  return later.storeId === claim.storeId ? later.token > claim.token : later.storeId === ofEpic(claim.storeId, epic);
}

function ofEpic(storeId: string, epic: string): string {
  return `${storeId} ${epic}`;
}
