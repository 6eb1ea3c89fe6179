import type { Config } from "../../config/config.js";
import { isForkStep } from "../../epic/model/steps.js";
import type { Dispatch } from "../../epic/rules/outcomes.js";
import { FencedError } from "../../journal/errors.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { WorkerRecord } from "../manifest.js";
import type { Ports, Posting, Worktree } from "../ports.js";
import type { OwnManifest } from "./own-manifest.js";

/** A step that is running. The signal asks it to stop, and to save its work. */
export interface StepRun extends Dispatch {
  signal: AbortSignal;
}

export interface TicketStepRun extends StepRun {
  ticket: string;
}

/** Whatever needs a worktree: a step, or the probe of a model. */
type Site = Omit<StepRun, "step"> & Pick<WorkerRecord, "step">;

export type Verification =
  | { kind: "passed"; flake: boolean }
  | { kind: "failed"; command: "setup" | "verify"; output: string }
  | Extract<ShellOutcome, { kind: "environment" | "stopped" }>;

/** The only owner of a run's worktrees: one for the epic, one for each ticket, and one for each fork's offer. */
export class Workspaces {
  /** The worktrees in which `setup` has passed. */
  private readonly ready = new Set<string>();

  constructor(
    private readonly ports: Pick<Ports, "worktrees" | "workers">,
    private readonly config: Config,
    private readonly manifest: OwnManifest,
  ) {}

  /** The site's worktree, at the commit. Unless it is `fresh`, it keeps its ignored files, such as what `setup` installed. */
  async at(site: Site, sha: string, fresh = false): Promise<Worktree> {
    const { worktrees } = this.ports;
    const name = nameOf(site);
    // Drover's git never enters a worktree in which a fork's code has run: that one is only ever removed.
    const untrusted = isForkStep(site.step);
    const found = fresh || untrusted ? undefined : worktrees.find(this.manifest.run, name);
    if (found) {
      await found.reset(sha);
      return found;
    }
    this.ready.delete(name);
    return worktrees.create(this.manifest.run, name, sha, untrusted);
  }

  /** Runs `setup`, unless it has passed in this worktree. */
  async setUp(site: Site, worktree: Worktree, sha: string): Promise<ShellOutcome> {
    const { setup } = this.config;
    if (!setup || this.ready.has(nameOf(site))) return { kind: "passed" };
    const outcome = await this.ports.workers.shell("setup", setup, this.posting(site, worktree));
    if (isForkStep(site.step)) return outcome;
    if (outcome.kind === "passed") {
      await worktree.adoptSetup(sha);
      this.ready.add(nameOf(site));
    } else await worktree.reset(sha);
    return outcome;
  }

  /** Verifies the commit, and once more if it fails, to tell a flake from a failure. */
  async verify(site: Site, sha: string): Promise<Verification> {
    const first = await this.verifyOnce(site, sha);
    if (first.kind !== "failed") return first;
    const second = await this.verifyOnce(site, sha);
    return second.kind === "passed" ? { kind: "passed", flake: true } : second;
  }

  /** Where a worker runs. `start` is given for a worker whose edits the next run should save if this one dies. */
  posting({ ticket, step, dispatch, signal }: Site, worktree: Worktree, start: string | null = null): Posting {
    const { manifest } = this;
    return {
      epic: manifest.epic,
      dispatch,
      signal,
      worktree: worktree.path,
      untrusted: isForkStep(step),
      enlist(worker) {
        manifest.setWorker(dispatch, { ticket, step, dispatch, worker, start });
        // A later driver writes its claim and then reads the manifests. This does the reverse, so at least one sees the
        // other.
        if (manifest.isSucceeded()) throw new FencedError("Another driver on this machine has taken over.");
      },
    };
  }

  /** Removes the worktree of the ticket's own lane or, for a fork's step, that of the fork's offer. */
  remove(site: Pick<Site, "ticket"> & Partial<Site>): Promise<void> {
    return this.ports.worktrees.remove(this.manifest.run, nameOf(site));
  }

  /** The worktree in which an earlier run on this host worked on the ticket. */
  leftBy(run: string, ticket: string | null): Worktree | undefined {
    return this.ports.worktrees.find(run, nameOf({ ticket }));
  }

  /** In a fresh worktree, where nothing that an agent left uncommitted can help it pass. */
  async verifyOnce(site: Site, sha: string): Promise<Verification> {
    const worktree = await this.at(site, sha, true);
    const setup = await this.setUp(site, worktree, sha);
    const command = setup.kind === "passed" ? "verify" : "setup";
    const outcome =
      command === "setup"
        ? setup
        : await this.ports.workers.shell("verify", this.config.verify, this.posting(site, worktree));
    if (outcome.kind === "failed") return { ...outcome, command };
    return outcome.kind === "passed" ? { kind: "passed", flake: false } : outcome;
  }
}

function nameOf({ ticket, step }: Pick<Site, "ticket"> & Partial<Site>): string {
  if (step && isForkStep(step)) return `fork-${ticket}`;
  return ticket === null ? "epic" : `ticket-${ticket}`;
}

/** Undefined for a worktree in which no ticket's own work is written. */
export function ticketOfWorktree(name: string): string | undefined {
  return /^ticket-(.+)$/.exec(name)?.[1];
}
