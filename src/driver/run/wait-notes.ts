import { driverUnit } from "../../epic/model/names.js";
import type { Run } from "./run.js";

/** Tells the person what a run waits for: when it begins to wait, and again only when that changes. */
export class WaitNotes {
  last = "";
  private askedAt: number;
  /** A driver whose lease has ended, though the journal does not have its exit. */
  private deadRun: string | undefined;

  /** A run that cannot reach the lease store goes by the journal alone. */
  constructor(
    private readonly run: Run,
    private readonly readsLeases = true,
  ) {
    this.askedAt = run.ports.clock.monotonic();
  }

  /** With no text, the wait is over, and the next one is told whatever it is. */
  say(text: string | undefined): void {
    if (text && text !== this.last) this.run.ports.report({ type: "note", text });
    this.last = text ?? "";
  }

  /** It asks the lease store at most once a `pollEvery`. */
  async hasDriver(): Promise<boolean> {
    const { ports, config, journal } = this.run;
    const { owner } = journal.epic;
    if (owner?.exit !== null) return false;
    if (this.readsLeases && ports.clock.monotonic() - this.askedAt >= config.pollEveryMs) {
      this.askedAt = ports.clock.monotonic();
      const found = await ports.leases.inspect(driverUnit(journal.epic)).catch(() => undefined);
      if (found) this.deadRun = found.leases.length === 0 ? owner.run : undefined;
    }
    return this.deadRun !== owner.run;
  }
}
