import { type Manifest, succeeds, type WorkerRecord } from "../manifest.js";
import type { Host } from "../ports.js";

/** This run's manifest. Nothing is written until there is something to list. */
export class OwnManifest {
  private readonly manifest: Manifest;
  private saved = false;

  constructor(
    private readonly host: Host,
    readonly run: string,
    readonly epic: string,
    hasOwnLease = false,
  ) {
    this.manifest = {
      version: 1,
      run,
      epic,
      ...(hasOwnLease && { hasOwnLease }),
      claim: null,
      keys: [],
      jobs: [],
      abandoned: false,
    };
  }

  setClaim(claim: Manifest["claim"]): void {
    this.save({ claim });
  }

  setKey(unit: string, key: string | null): void {
    this.save({
      keys: [...this.manifest.keys.filter((other) => other.unit !== unit), ...(key ? [{ unit, key }] : [])],
    });
  }

  setWorker(dispatch: string, record: WorkerRecord | null): void {
    const others = this.manifest.jobs.filter((other) => other.dispatch !== dispatch);
    if (record || others.length < this.manifest.jobs.length) this.save({ jobs: record ? [...others, record] : others });
  }

  /** Whether a live driver on this host has a later lease than this run. */
  isSucceeded(): boolean {
    const { manifest } = this;
    return (
      !!manifest.claim &&
      this.host
        .manifests()
        .some(({ run, claim, dead }) => !dead && run !== this.run && claim && succeeds(claim, manifest))
    );
  }

  hasWorkerOf(ticket: string): boolean {
    return this.manifest.jobs.some((record) => record.ticket === ticket);
  }

  /** Removes it, or leaves it for a successor if the run still has leases or unsaved work. */
  async close(): Promise<void> {
    if (this.manifest.keys.length > 0 || this.manifest.jobs.length > 0) this.save({ abandoned: true });
    else if (this.saved) await this.host.forget(this.manifest.run);
  }

  private save(change: Partial<Manifest>): void {
    this.host.saveManifest(Object.assign(this.manifest, change));
    this.saved = true;
  }
}
