import { messageOf } from "../../errors.js";
import { MissingStoreError } from "../../leases/missing-store.js";
import type { Context } from "../context.js";
import type { LeaseReport } from "./contract.js";

/** The live leases, and the last day's contention. */
export async function leaseReport(context: Context): Promise<LeaseReport> {
  try {
    const store = await context.openLeases();
    const { leases } = await store.list();
    const { attempts, conflicts, retriesPerOperation, stale, contended, advice } = await store.stats();
    return {
      leases: leases.map(({ unit, agent, token, acquiredAt, expiresAt }) => ({
        unit,
        agent,
        token,
        acquiredAt,
        expiresAt,
      })),
      attempts,
      conflicts,
      retriesPerOperation,
      stale,
      contended,
      advice: advice.why,
    };
  } catch (error) {
    const advice = error instanceof MissingStoreError ? "The first drive makes it." : "This page goes on trying.";
    return { unavailable: `${messageOf(error)} ${advice}` };
  }
}
