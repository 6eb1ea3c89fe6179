import { z } from "zod";
import type { Host } from "./ports.js";
import { STEPS } from "./rules/steps.js";

const worker = z.object({ pid: z.number(), startTime: z.string(), bootId: z.string(), mark: z.string() });

const job = z.object({
  ticket: z.string().nullable(),
  step: z.enum([...STEPS, "probe"]),
  dispatch: z.string(),
  worker,
  /** The commit that the worktree was whole at, if the worker may edit it. */
  start: z.string().nullable(),
});

/** What a run has out in the world: all that a successor on this host needs in order to clean up after it. */
export const manifestSchema = z.object({
  version: z.literal(1),
  run: z.string(),
  epic: z.string(),
  /** The token of its lease on the repository, once it has one. */
  claim: z.object({ token: z.number(), storeId: z.string() }).nullable(),
  /** Each key is here before its request is sent. */
  keys: z.array(z.object({ unit: z.string(), key: z.string() })),
  /** Each worker is here before it can do anything. */
  jobs: z.array(job),
  abandoned: z.boolean(),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type ManifestJob = z.infer<typeof job>;

/** This run's manifest. Nothing is written until there is something to list. */
export class OwnManifest {
  private readonly manifest: Manifest;
  private saved = false;

  constructor(
    private readonly host: Host,
    run: string,
    epic: string,
  ) {
    this.manifest = { version: 1, run, epic, claim: null, keys: [], jobs: [], abandoned: false };
  }

  setClaim(claim: Manifest["claim"]): void {
    this.save({ claim });
  }

  setKey(unit: string, key: string | null): void {
    this.save({
      keys: [...this.manifest.keys.filter((other) => other.unit !== unit), ...(key ? [{ unit, key }] : [])],
    });
  }

  setJob(dispatch: string, job: ManifestJob | null): void {
    const others = this.manifest.jobs.filter((other) => other.dispatch !== dispatch);
    if (job || others.length < this.manifest.jobs.length) this.save({ jobs: job ? [...others, job] : others });
  }

  hasJobOf(ticket: string): boolean {
    return this.manifest.jobs.some((job) => job.ticket === ticket);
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
