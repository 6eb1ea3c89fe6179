import type { Event } from "../../epic/model/events.js";
import { driverUnit } from "../../epic/model/names.js";
import { whyNotOwner } from "../../epic/rules/fence.js";
import { DroverError } from "../../errors.js";
import { FencedError } from "../../journal/errors.js";
import type { HeldLease } from "../../leases/hold.js";
import { commandLine } from "../../words.js";
import type { Run } from "../run/run.js";
import { acquire, claimOf, release } from "./acquire.js";

/** The lease that makes a run the repository's only driver, and the journal event that records it. */
export class DriverLease {
  private held: HeldLease | undefined;
  /** Whether this run has ever been the driver. The journal cannot say, since it may already name a later one. */
  private hasOwned = false;

  constructor(private readonly run: Run) {}

  get lost(): AbortSignal | undefined {
    return this.held?.signal;
  }

  /** False if another driver won. */
  async take(reason: string, takeOver = false): Promise<boolean> {
    const { run } = this;
    const { journal } = run;
    const regaining = this.hasOwned;
    // `--take-over` replaces only the driver that owned the epic before this run asked for its lease.
    const overruled = takeOver ? journal.epic.owner?.leaseId : undefined;
    const held = await acquire(run, driverUnit(journal.epic));
    if (held.outcome === "denied") {
      throw new DroverError(
        "denied",
        `The lease store denies the driver its lease: ${held.reason}.`,
        "Ask the store's operator.",
      );
    }
    if (held.outcome !== "granted") return false;
    this.held = held;
    const claim = await claimOf(run, held);
    run.manifest.setClaim({ token: claim.token, storeId: claim.storeId });

    const { guards, protect, tests } = run.config;
    const guarding = { guards, protect, ...(tests && { tests }) };
    const owned = await run.recorder.append((epic): Event[] => {
      const { owner } = epic;
      if (regaining && owner?.run !== run.id) return [];
      if (whyNotOwner(epic, claim) && owner?.leaseId !== overruled) return [];
      const tookOverFrom = owner && owner.exit === null && !regaining ? owner.run : null;
      return [{ type: "run-started", ...claim, guard: reason, tookOverFrom, guarding }];
    });
    this.hasOwned ||= owned;
    if (owned) return true;
    // The journal refused the lease. If it is still valid, no rival has won: the lease store was changed or reset.
    const outrun =
      regaining || (await run.ports.leases.renew({ unit: held.lease.unit, key: held.key })).outcome !== "renewed";
    await this.release("no-op");
    if (outrun) return false;
    throw new DroverError(
      "denied",
      `The lease store was changed or reset, and cannot say whether run ${journal.epic.owner?.run} on ${journal.epic.owner?.host} is gone.`,
      `If it is, run: ${commandLine("drover", "drive", journal.epic.id, "--take-over")}`,
    );
  }

  /** A driver that wakes with its lease expired and no successor acquires again, and goes on. */
  async keep(): Promise<void> {
    const { run } = this;
    if (this.lost?.aborted) await run.journal.refresh();
    const { owner } = run.journal.epic;
    if (owner?.run !== run.id) throw new FencedError(`Run ${owner?.run} on ${owner?.host} has taken over.`);
    if (!this.lost?.aborted) return;
    await this.release("LOST");
    if (!(await this.take("its lease had lapsed"))) throw new FencedError("Another driver has the lease.");
  }

  async release(reason: string): Promise<void> {
    const { held } = this;
    this.held = undefined;
    if (held) await release(this.run, held, reason);
  }

  async stop(): Promise<void> {
    await this.held?.stop();
  }
}
