import type { Config } from "../../config/config.js";
import { isForkStep } from "../../epic/model/steps.js";
import type { Dispatch } from "../../epic/rules/outcomes.js";
import { FencedError } from "../../journal/errors.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { WorkerRecord } from "../manifest.js";
import type { Ports, Posting, Worktree } from "../ports.js";
import type { OwnManifest } from "./own-manifest.js";
import { type LanePorts, WorktreeLanes } from "./worktree-lanes.js";

/** A step that is running. The signal asks it to stop, and to save its work. */
export interface StepRun extends Dispatch {
  signal: AbortSignal;
  /** The name of its worktree, if that is not its ticket's or the epic's. */
  worktree?: string;
}

export interface TicketStepRun extends StepRun {
  ticket: string;
}

/** Whatever needs a worktree: a step, or the probe of a model. */
type Site = Omit<StepRun, "step"> & Pick<WorkerRecord, "step">;

export type Verification =
  | { kind: "passed"; flake: boolean }
  | { kind: "failed"; command: "setup" | "verify" | "check"; output: string }
  | Extract<ShellOutcome, { kind: "environment" | "stopped" }>;

/** The only owner of a run's worktrees: one for the epic, one for each ticket, and one for each fork's offer. */
export class Workspaces {
  /** The worktrees in which `setup` has passed. */
  private readonly ready = new Set<string>();
  /** The trees that have passed `verify`. A run's settings never change, so these are proofs under one digest. */
  private readonly proved = new Set<string>();
  private readonly lanes: WorktreeLanes;

  constructor(
    private readonly ports: LanePorts & Pick<Ports, "history">,
    private readonly config: Config,
    private readonly manifest: OwnManifest,
  ) {
    this.lanes = new WorktreeLanes(ports, config, manifest);
  }

  /** The site's worktree, at the commit. Unless it is `fresh`, it keeps its ignored files, such as what `setup` installed. */
  async at(site: Site, sha: string, fresh = false): Promise<Worktree> {
    const { worktrees } = this.ports;
    const name = worktreeName(site);
    // Drover's git never enters a worktree in which a fork's code has run: that one is only ever removed.
    const untrusted = isForkStep(site.step);
    const found = fresh || untrusted || !this.lanes.has(name) ? undefined : worktrees.find(this.manifest.run, name);
    if (found) {
      await found.reset(sha);
      return found;
    }
    this.ready.delete(name);
    await this.lanes.prepare(name);
    return worktrees.create(this.manifest.run, name, sha, untrusted);
  }

  /** Runs `setup`, unless it has passed in this worktree. */
  async setUp(site: Site, worktree: Worktree, sha: string): Promise<ShellOutcome> {
    const { setup } = this.config;
    const name = worktreeName(site);
    if (this.ready.has(name)) return { kind: "passed" };
    const posting = this.posting(site, worktree);
    // A `setup` that failed here before may have started half of what it should.
    if (setup && (await this.lanes.tearDownOwn(name))) await worktree.reset(sha);
    this.lanes.oweTeardown(name, posting);
    if (!setup) return { kind: "passed" };
    const outcome = await this.ports.workers.shell("setup", setup, posting);
    if (isForkStep(site.step)) return outcome;
    if (outcome.kind === "passed") {
      await worktree.adoptSetup(sha);
      this.ready.add(name);
    } else await worktree.reset(sha);
    return outcome;
  }

  /**
   * Verifies the commit, unless its tree has passed in this run. The epic's last verify always runs, and so does a fork's,
   * which is confined and gets no `copy`. `onFailure` hears of a failure before the rerun.
   */
  async verify(site: Site, sha: string, onFailure?: () => void): Promise<Verification> {
    if (site.step === "epic-verify" || isForkStep(site.step)) return this.verifyWithRerun(site, sha, onFailure);
    const tree = await this.ports.history.treeOf(sha);
    if (this.proved.has(tree)) return { kind: "passed", flake: false };
    const outcome = await this.verifyWithRerun(site, sha, onFailure);
    if (outcome.kind === "passed") this.proved.add(tree);
    return outcome;
  }

  /** A second run tells a flake from a failure. */
  private async verifyWithRerun(site: Site, sha: string, onFailure?: () => void): Promise<Verification> {
    const first = await this.verifyOnce(site, sha);
    if (first.kind !== "failed") return first;
    onFailure?.();
    const second = await this.verifyOnce(site, sha);
    return second.kind === "passed" ? { kind: "passed", flake: true } : second;
  }

  /** Where a worker runs. `start` is given for a worker whose edits the next run should save if this one dies. */
  posting(site: Site, worktree: Worktree, start: string | null = null): Posting {
    const { ticket, step, dispatch, signal } = site;
    const { manifest } = this;
    return {
      epic: manifest.epic,
      dispatch,
      signal,
      worktree: worktree.path,
      lane: this.lanes.of(worktreeName(site)),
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
  async remove(site: Pick<Site, "ticket"> & Partial<Site>): Promise<void> {
    await this.lanes.free(worktreeName(site));
    await this.ports.worktrees.remove(this.manifest.run, worktreeName(site));
  }

  /** Ends the run's use of this machine. A worktree with unsaved work stays as it is, for the next run. */
  async close(): Promise<void> {
    await this.lanes.close((name) => {
      const ticket = ticketOfWorktree(name);
      return ticket !== undefined && this.manifest.hasWorkerOf(ticket);
    });
    await this.manifest.close();
  }

  /** Tears down and removes what a dead run left, once its work is saved. */
  async forget(run: string): Promise<void> {
    await this.lanes.freeAllOf(run);
    await this.ports.host.forget(run);
  }

  /** The worktree in which an earlier run on this host worked on the ticket. */
  leftBy(run: string, ticket: string | null): Worktree | undefined {
    return this.ports.worktrees.find(run, worktreeName({ ticket }));
  }

  /** In a fresh worktree, where nothing that an agent left uncommitted can help it pass. A `check` runs in place of `verify`. */
  async verifyOnce(site: Site, sha: string, check?: { name: string; run: string }): Promise<Verification> {
    const worktree = await this.at(site, sha, true);
    const setup = await this.setUp(site, worktree, sha);
    const command = setup.kind !== "passed" ? "setup" : check ? "check" : "verify";
    const posting = { ...this.posting(site, worktree), check: check?.name };
    const outcome =
      command === "setup" ? setup : await this.ports.workers.shell(command, check?.run ?? this.config.verify, posting);
    if (outcome.kind === "failed") return { ...outcome, command };
    return outcome.kind === "passed" ? { kind: "passed", flake: false } : outcome;
  }
}

export function worktreeName({ ticket, step, worktree }: Pick<Site, "ticket"> & Partial<Site>): string {
  if (worktree) return worktree;
  if (step && isForkStep(step)) return `fork-${ticket}`;
  return ticket === null ? "epic" : `ticket-${ticket}`;
}

/** Undefined for a worktree in which no ticket's own work is written. */
export function ticketOfWorktree(name: string): string | undefined {
  return /^ticket-(.+)$/.exec(name)?.[1];
}
