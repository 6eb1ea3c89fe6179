import type { Event } from "../../epic/model/events.js";
import { driverUnit } from "../../epic/model/names.js";
import { ownFlags } from "../../epic/rules/drive-flags.js";
import { isActive } from "../../epic/rules/epic-state.js";
import { whyNotOwner } from "../../epic/rules/fence.js";
import { driveCommand } from "../../epic/views/drive-command.js";
import { DroverError } from "../../errors.js";
import { FencedError } from "../../journal/errors.js";
import type { Denied } from "../../leases/contract.js";
import type { HeldLease } from "../../leases/hold.js";
import { OPERATOR_KEY_HINT } from "../../leases/operator-key.js";
import { listedClaim } from "../manifest.js";
import type { Run } from "../run/run.js";
import { acquire, claimOf, release } from "./acquire.js";
import { takePlace } from "./own-lease.js";

/** The lease that makes a run its epic's only driver, and the journal event that records it. */
export class DriverLease {
  private held: HeldLease | undefined;
  /** Its place among the `maxEpics`, where `held` is not one by itself. */
  private place: HeldLease | undefined;
  /** Whether this run has ever been the driver. The journal cannot say, since it may already name a later one. */
  private hasOwned = false;

  constructor(private readonly run: Run) {}

  get lost(): AbortSignal | undefined {
    return this.held?.signal;
  }

  /** It is `outrun` if another driver won, and `crowded` if as many epics are being driven as may be. */
  async take(reason: string, takeOver = false): Promise<"taken" | "outrun" | "crowded"> {
    const { run } = this;
    const { journal } = run;
    const regaining = this.hasOwned;
    // `--take-over` replaces only the driver that owned the epic before this run asked for its lease.
    const overruled = takeOver ? journal.epic.owner?.leaseId : undefined;
    const held = await acquire(run, driverUnit(journal.epic));
    if (held.outcome === "denied") throw denial(held);
    if (held.outcome !== "granted") return "outrun";
    this.held = held;
    if (journal.epic.hasOwnLease && !journal.epic.task && isActive(journal.epic)) {
      this.place = await takePlace(run);
      if (!this.place) return this.release("no-op").then(() => "crowded");
    }
    const claim = await claimOf(run, held);
    /** The epic has got a lease of its own since this one was asked for. */
    const hasMoved = (): boolean => driverUnit(journal.epic) !== held.lease.unit;
    if (!hasMoved()) run.manifest.setClaim(listedClaim(journal.epic, claim));

    const { guards, protect, tests } = run.config;
    const guarding = { guards, protect, ...(tests && { tests }) };
    const flags = ownFlags(run.policy);
    const how = { guarding, ...(Object.keys(flags).length > 0 && { flags }) };
    const owned = await run.recorder.append((epic): Event[] => {
      const { owner } = epic;
      if (hasMoved() || (regaining && owner?.run !== run.id)) return [];
      if (whyNotOwner(epic, claim) && owner?.leaseId !== overruled) return [];
      const tookOverFrom = owner && owner.exit === null && !regaining ? owner.run : null;
      return [{ type: "run-started", ...claim, guard: reason, tookOverFrom, ...how }];
    });
    this.hasOwned ||= owned;
    if (owned) return "taken";
    // The journal refused the lease. If it is still valid, no rival has won: the lease store was changed or reset.
    const outrun =
      regaining ||
      hasMoved() ||
      (await run.ports.leases.renew({ unit: held.lease.unit, key: held.key })).outcome !== "renewed";
    await this.release("no-op");
    if (outrun) return "outrun";
    throw new DroverError(
      "denied",
      `The lease store was changed or reset, and cannot say whether run ${journal.epic.owner?.run} on ${journal.epic.owner?.host} is gone.`,
      `If it is, run: ${driveCommand(journal.epic, run.policy, "--take-over")}`,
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
    if ((await this.take("its lease had lapsed")) !== "taken") throw new FencedError("Another driver has the lease.");
  }

  async release(reason: string): Promise<void> {
    const leases = [this.place, this.held];
    this.place = this.held = undefined;
    try {
      for (const held of leases) if (held) await release(this.run, held, reason);
    } finally {
      // One that failed must not leave the other to be renewed for ever.
      await Promise.all(leases.map((held) => held?.stop()));
    }
  }

  async stop(): Promise<void> {
    await Promise.all([this.held?.stop(), this.place?.stop()]);
  }
}

/** Whoever drives is the store's operator, or has to be. So each remedy is one that an operator can apply. */
const REMEDIES: Partial<Record<string, string>> = {
  unsigned: OPERATOR_KEY_HINT,
  unlisted: OPERATOR_KEY_HINT,
  "bad-signature": OPERATOR_KEY_HINT,
  "not-operator": OPERATOR_KEY_HINT,
  paused: "Run: drover lease resume",
  deadline: "Set this machine's clock right.",
};

function denial({ reason, detail }: Denied): DroverError {
  const why = reason === "unsigned" ? "It takes only signed requests, and this machine has no key for it." : detail;
  return new DroverError(
    "denied",
    [`The lease store denies the driver its lease: ${reason}.`, why].filter(Boolean).join(" "),
    REMEDIES[reason] ?? "`drover lease roster list` and `drover lease config` show the store's rules.",
  );
}
