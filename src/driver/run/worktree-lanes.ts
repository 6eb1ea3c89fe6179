import type { Config } from "../../config/config.js";
import { known } from "../../epic/model/state.js";
import type { HeldLane, Ports, Posting } from "../ports.js";
import type { OwnManifest } from "./own-manifest.js";

export type LanePorts = Pick<Ports, "host" | "lanes" | "worktrees" | "workers" | "report">;

const OUTPUT_LINES = 12;

/** The lane of each of a run's worktrees, and the `teardown` that each is owed. Worktrees go by their names. */
export class WorktreeLanes {
  private readonly held = new Map<string, HeldLane>();
  /** A lane is given back before the next worktree of that name takes one. */
  private readonly freeing = new Map<string, Promise<void>>();

  constructor(
    private readonly ports: LanePorts,
    private readonly config: Pick<Config, "teardown">,
    private readonly manifest: OwnManifest,
  ) {}

  /** Call it before the worktree is made, or replaced by a fresh one. The fresh one keeps the lane. */
  async prepare(worktree: string, preferred?: number): Promise<void> {
    await this.freeing.get(worktree);
    if (this.held.has(worktree)) return void (await this.tearDownOwn(worktree));
    this.held.set(worktree, await this.ports.lanes.take(this.manifest.run, worktree, preferred));
  }

  /** The lane is listed under both names while its worktree is renamed, so a crash loses no `teardown`. */
  async rename(from: string, to: string, renameWorktree: () => Promise<void>): Promise<void> {
    const { ports, manifest } = this;
    const lane = this.held.get(from);
    this.held.delete(from);
    await this.freeing.get(to);
    if (lane) ports.lanes.share(manifest.run, lane, to);
    if (lane) this.held.set(to, { ...lane, worktree: to });
    await renameWorktree();
    if (lane) ports.lanes.free(manifest.run, from);
  }

  has(worktree: string): boolean {
    return this.held.has(worktree);
  }

  of(worktree: string): HeldLane {
    return known(this.held.get(worktree), `a lane for the worktree ${worktree}`);
  }

  /** Call it before `setup` starts: one that fails half way, or outlives this run, needs its `teardown` too. */
  oweTeardown(worktree: string, { epic, dispatch, untrusted = false }: Posting): void {
    const lane = this.of(worktree);
    if (this.config.teardown && !lane.setUp) this.save({ ...lane, setUp: { epic, dispatch, untrusted } });
  }

  /** Runs the `teardown` that the worktree is owed. False if it is owed none. It keeps its lane. */
  async tearDownOwn(worktree: string): Promise<boolean> {
    const { setUp, ...clean } = this.of(worktree);
    if (!setUp) return false;
    await this.tearDown(this.manifest.run, { ...clean, setUp });
    this.save(clean);
    return true;
  }

  /** After the worktree's last use, while its files are still there. */
  free(worktree: string): Promise<void> {
    const lane = this.held.get(worktree);
    this.held.delete(worktree);
    if (lane) this.freeing.set(worktree, this.freeOf(this.manifest.run, lane));
    return this.freeing.get(worktree) ?? Promise.resolve();
  }

  /** At the run's end. A worktree with `unsaved` work is left as it is, with its lane, for the run that saves it. */
  async close(unsaved: (worktree: string) => boolean = () => false): Promise<void> {
    const worktrees = [...new Set([...this.held.keys(), ...this.freeing.keys()])];
    // A lane that cannot be freed must not hide why the run ended.
    await Promise.allSettled(worktrees.filter((name) => !unsaved(name)).map((name) => this.free(name)));
    for (const name of worktrees) this.ports.lanes.leave(this.manifest.run, name);
  }

  /** For a dead run, once its workers are stopped and its work is saved. */
  async freeAllOf(run: string): Promise<void> {
    for (const lane of this.ports.lanes.heldBy(run)) await this.freeOf(run, lane);
  }

  async freeOf(run: string, lane: HeldLane): Promise<void> {
    await this.tearDown(run, lane);
    this.ports.lanes.free(run, lane.worktree);
  }

  /** It runs even after a signal to stop. If it fails, a person is told, and nothing else changes. */
  private async tearDown(run: string, lane: HeldLane): Promise<void> {
    const { ports, config, manifest } = this;
    const worktree = ports.worktrees.find(run, lane.worktree);
    if (!config.teardown || !lane.setUp || !worktree) return;
    // One step may have set up several worktrees, and each `teardown` needs a record of its own.
    const dispatch = `${run}/${lane.worktree}/teardown`;
    const outcome = await ports.workers.shell("teardown", config.teardown, {
      ...lane.setUp,
      lane,
      worktree: worktree.path,
      signal: new AbortController().signal,
      enlist: (worker) => manifest.setWorker(dispatch, { ticket: null, step: "probe", dispatch, worker, start: null }),
    });
    manifest.setWorker(dispatch, null);
    if (outcome.kind === "passed" || outcome.kind === "stopped") return;
    const why = (outcome.kind === "failed" ? outcome.output : outcome.error).split("\n").slice(-OUTPUT_LINES);
    const text = `teardown failed in lane ${lane.number}, so what setup started there may be left. Work goes on.`;
    ports.report({ type: "note", text: [text, ...why].join("\n") });
  }

  private save(lane: HeldLane): void {
    this.ports.lanes.save(this.manifest.run, lane);
    this.held.set(lane.worktree, lane);
  }
}
