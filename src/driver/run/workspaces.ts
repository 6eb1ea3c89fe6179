import type { Config } from "../../config/config.js";
import { shortDigest } from "../../digest.js";
import { isForkStep } from "../../epic/model/steps.js";
import type { Dispatch } from "../../epic/rules/outcomes.js";
import { FencedError } from "../../journal/errors.js";
import type { ShellOutcome } from "../../workers/contract.js";
import type { WorkerRecord } from "../manifest.js";
import type { Ports, Posting, Warmth, Worktree } from "../ports.js";
import type { OwnManifest } from "./own-manifest.js";
import { type LanePorts, WorktreeLanes } from "./worktree-lanes.js";
import { poolOf, WorktreePools } from "./worktree-pools.js";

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
export type Site = Omit<StepRun, "step"> & Pick<WorkerRecord, "step">;

/** These steps prove what a person is asked to merge, so they rely on no earlier `setup`. */
const ALWAYS_COLD: Site["step"][] = ["epic-verify", "epic-pr"];
/** An agent follows these at the same commit. Without `setupWhen`, it takes their worktree over, and saves a `setup`. */
const BEFORE_AGENT: Site["step"][] = ["preflight", "verify", "team-check", "epic-verify"];

interface Check {
  name: string;
  run: string;
}

/** A `cold` run has a `setup` of its own. */
interface Manner {
  check?: Check | undefined;
  cold?: boolean;
}

export type Verification =
  | { kind: "passed"; flake: boolean }
  /** `warm`: it ran on what an earlier `setup` had made. */
  | { kind: "failed"; command: "setup" | "verify" | "check"; output: string; warm?: boolean }
  | Extract<ShellOutcome, { kind: "environment" | "stopped" }>;

/** The only owner of a run's worktrees: one for the epic, each ticket and each fork's offer, and the pools. */
export class Workspaces {
  /** The worktrees in which `setup` has passed and, with `setupWhen`, what it depended on. */
  private readonly ready = new Map<string, string | undefined>();
  /** The worktrees in which nothing has run since they were new. */
  private readonly unused = new Set<string>();
  /** Those whose commit was since verified elsewhere. The next agent should see what `verify` saw. */
  private readonly outdated = new Set<string>();
  /** The trees that have passed `verify`. A run's settings never change, so these are proofs under one digest. */
  private readonly proved = new Set<string>();
  private readonly lanes: WorktreeLanes;
  private readonly pools: WorktreePools;

  constructor(
    private readonly ports: LanePorts & Pick<Ports, "history">,
    private readonly config: Config,
    private readonly manifest: OwnManifest,
  ) {
    this.lanes = new WorktreeLanes(ports, config, manifest);
    this.pools = new WorktreePools(ports, config, this.lanes, manifest.run);
  }

  /** The site's worktree, at the commit. From one step to the next it keeps its ignored files, such as a build's. */
  async at(site: Site, sha: string): Promise<Worktree> {
    const name = worktreeName(site);
    const found = this.lanes.has(name) ? this.ports.worktrees.find(this.manifest.run, name) : undefined;
    if (!found || isForkStep(site.step) || (await this.isOutdated(name, sha))) return this.asNew(site, sha);
    await found.reset(sha);
    return found;
  }

  /** Runs `setup`, unless it has passed in this worktree. */
  async setUp(site: Site, worktree: Worktree, sha: string): Promise<ShellOutcome> {
    const { setup } = this.config;
    const name = worktreeName(site);
    if (this.ready.has(name)) return { kind: "passed" };
    const isUnused = this.unused.has(name);
    const posting = this.posting(site, worktree);
    // A `setup` that failed here before may have started half of what it should.
    if (setup && (await this.lanes.tearDownOwn(name))) await worktree.reset(sha);
    this.lanes.oweTeardown(name, posting);
    if (!setup) return { kind: "passed" };
    const outcome = await this.ports.workers.shell("setup", setup, posting);
    if (isForkStep(site.step)) return outcome;
    if (outcome.kind === "passed") {
      await worktree.adoptSetup(sha);
      const warmth = await this.warmthAt(name, sha);
      if (warmth && isUnused) await worktree.keepSetup(warmth);
      this.ready.set(name, warmth?.inputs);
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

  /** A second run, with a new `setup`, tells a flake from a failure. */
  private async verifyWithRerun(site: Site, sha: string, onFailure?: () => void): Promise<Verification> {
    const first = await this.attempt(site, sha);
    if (first.kind !== "failed") return first;
    onFailure?.();
    const second = await this.attempt(site, sha, { cold: true });
    return second.kind === "passed" ? { kind: "passed", flake: true } : second;
  }

  /**
   * For a commit of the epic branch on which `setup` has failed. A ticket can break `setup` unseen in a warm worktree, and
   * so can a merge with the base. The code is to blame if the `base` passes, and `setup` then fails on the commit again.
   */
  async blameForSetup(site: Site, sha: string, base: string | undefined): Promise<"code" | "environment" | "stopped"> {
    if (!base || !(await this.ports.history.differ(base, sha))) return "environment";
    const onBase = await this.attempt(site, base, { cold: true });
    if (onBase.kind !== "passed") return onBase.kind === "stopped" ? "stopped" : "environment";
    const again = await this.attempt(site, sha, { cold: true });
    if (again.kind === "stopped") return "stopped";
    return again.kind === "failed" && again.command === "setup" ? "code" : "environment";
  }

  /** Where a worker runs. `start` is given for a worker whose edits the next run should save if this one dies. */
  posting(site: Site, worktree: Worktree, start: string | null = null): Posting {
    const { manifest } = this;
    const { ticket, step, dispatch, signal } = site;
    this.unused.delete(worktreeName(site));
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

  /** Gives up the worktree of the ticket's own lane or, for a fork's step, that of the fork's offer. */
  async remove(site: Pick<Site, "ticket"> & Partial<Site>): Promise<void> {
    const name = worktreeName(site);
    if (poolOf(name)) return this.pools.giveBack(name);
    await this.lanes.free(name);
    await this.ports.worktrees.remove(this.manifest.run, name);
  }

  /** Ends the run's use of this machine. A worktree with unsaved work stays as it is, for the next run. */
  async close(): Promise<void> {
    await this.lanes.close((name) => {
      const ticket = ticketOfWorktree(name);
      return ticket !== undefined && this.manifest.hasWorkerOf(ticket);
    });
    await this.manifest.close();
    await this.ports.worktrees.release(this.manifest.run);
  }

  /** Tears down and removes what a dead run left, once its work is saved. Its warm worktrees stay if its workers are `stopped`. */
  async forget(run: string, stopped = true): Promise<void> {
    await this.lanes.freeAllOf(run);
    await this.ports.host.forget(run);
    if (stopped) await this.ports.worktrees.release(run);
  }

  /** The worktree in which an earlier run on this host worked on the ticket. */
  leftBy(run: string, ticket: string | null): Worktree | undefined {
    return this.ports.worktrees.find(run, worktreeName({ ticket }));
  }

  /** A `check` runs in place of `verify`. A failure is tried again only if it was in a warm worktree. */
  async verifyOnce(site: Site, sha: string, check?: Check): Promise<Verification> {
    const first = await this.attempt(site, sha, { check });
    return first.kind === "failed" && first.warm ? this.attempt(site, sha, { check, cold: true }) : first;
  }

  /** In a worktree as good as new, where nothing that an agent left uncommitted can help it pass. */
  private async attempt(site: Site, sha: string, manner: Manner = {}): Promise<Verification> {
    if (isForkStep(site.step) || (!this.config.setupWhen && BEFORE_AGENT.includes(site.step)))
      return this.attemptIn(site, sha, manner);
    this.outdated.add(worktreeName(site));
    const inPool = (worktree: string): Promise<Verification> => this.attemptIn({ ...site, worktree }, sha, manner);
    return (await this.pools.forVerify(site.signal, inPool)) ?? { kind: "stopped" };
  }

  private async attemptIn(site: Site, sha: string, { check, cold }: Manner): Promise<Verification> {
    const worktree = await this.asNew(site, sha, cold || ALWAYS_COLD.includes(site.step));
    const warm = this.ready.has(worktreeName(site));
    const setup = await this.setUp(site, worktree, sha);
    const command = setup.kind !== "passed" ? "setup" : check ? "check" : "verify";
    const posting = { ...this.posting(site, worktree), check: check?.name };
    const outcome =
      command === "setup" ? setup : await this.ports.workers.shell(command, check?.run ?? this.config.verify, posting);
    if (outcome.kind === "failed") return { ...outcome, command, warm };
    return outcome.kind === "passed" ? { kind: "passed", flake: false } : outcome;
  }

  /** The site's worktree with no trace of earlier use, but for what `setup` made, if that still holds. */
  private async asNew(site: Site, sha: string, cold = false): Promise<Worktree> {
    const { worktrees } = this.ports;
    const { run } = this.manifest;
    const name = worktreeName(site);
    for (const names of [this.ready, this.unused, this.outdated]) names.delete(name);
    if (isForkStep(site.step)) {
      await this.lanes.prepare(name);
      // Drover's git never enters a worktree in which a fork's code has run: that one is only ever removed.
      return worktrees.create(run, name, sha, true);
    }
    const pool = poolOf(name);
    if (pool && !this.lanes.has(name)) await this.pools.take(name, pool);
    const found = worktrees.find(run, name);
    const warmth = found && this.lanes.has(name) && !cold ? await this.warmthAt(name, sha) : undefined;
    if (found && warmth && (await found.rewarm(sha, warmth))) {
      this.ready.set(name, warmth.inputs);
      return found;
    }
    await this.lanes.prepare(name);
    await found?.renew(sha);
    this.unused.add(name);
    return found ?? worktrees.create(run, name, sha, false, this.config.setupWhen && pool);
  }

  private async isOutdated(name: string, sha: string): Promise<boolean> {
    if (this.outdated.has(name)) return true;
    return this.ready.has(name) && this.ready.get(name) !== (await this.warmthAt(name, sha))?.inputs;
  }

  /** Undefined if no `setup` is to be kept. */
  private async warmthAt(name: string, sha: string): Promise<Warmth | undefined> {
    const { setup, setupWhen, sandbox, teardown } = this.config;
    if (!setup || !setupWhen) return undefined;
    // `teardown` undoes `setup` when the run ends.
    const inputs = [
      setup,
      sandbox,
      await this.ports.worktrees.setupInputs(sha, setupWhen),
      teardown && this.manifest.run,
    ];
    return { inputs: shortDigest(JSON.stringify(inputs), 24), lane: this.lanes.of(name).number };
  }
}

export function worktreeName({ ticket, step, worktree }: Pick<Site, "ticket"> & Partial<Site>): string {
  if (step && isForkStep(step)) return `fork-${ticket}`;
  if (worktree) return worktree;
  return ticket === null ? "epic" : `ticket-${ticket}`;
}

/** Undefined for a worktree in which no ticket's own work is written. */
export function ticketOfWorktree(name: string): string | undefined {
  return /^ticket-(.+)$/.exec(name)?.[1];
}
