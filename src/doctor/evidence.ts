import { isOutsideGit, remedyFor } from "../leases/evidence/auditability.js";
import { MissingStoreError } from "../leases/missing-store.js";
import type { Auditability } from "../leases/store.js";
import type { Context } from "../project/context.js";
import { auditability } from "../project/evidence.js";
import { type Finding, passed, warning } from "./check.js";

/** Whether the lease store's decisions reach the repository. A drive does not need that, so it never fails. */
export async function checkEvidence(context: Context): Promise<Finding> {
  if (!isOutsideGit(context.config.leases)) return passed("The lease store is in git, which keeps its history.");
  const found = await auditabilityIn(context);
  const remedy = remedyFor(found);
  return remedy ? warning(`Auditability is ${found.state}. ${found.why}`, remedy) : passed(found.why);
}

async function auditabilityIn(context: Context): Promise<Auditability> {
  try {
    return await auditability(context, await context.openLeases());
  } catch (error) {
    if (!(error instanceof MissingStoreError)) throw error;
    return context.config.evidence === undefined
      ? { state: "off", why: "The lease store is outside git, and its history would not be exported." }
      : { state: "ok", why: "The first drive makes the store, and exports its history." };
  }
}
