import type { Upkeep } from "../../src/driver/ports.js";
import { type Sweep, sweep } from "../../src/driver/sweep.js";
import type { Event } from "../../src/epic/model/events.js";
import { policyOf } from "../../src/epic/model/policy.js";
import { messageOf } from "../../src/errors.js";
import type { Move } from "../../src/journal/port.js";
import { type Commit, treeId } from "./git.js";
import { portsOf } from "./ports.js";
import { type Process, SIMULATED } from "./process.js";
import type { Landing } from "./remote.js";
import type { World } from "./world.js";

export const CLOSED_KEPT_MS = 14 * 24 * 3_600_000;

/** All that it may record: an epic's merge, what a person took out before that, and the end of a dead run's step. */
const MAY_RECORD: Event["type"][] = ["epic-merged", "reverted", "step-ended", "committed", "draft-kept", "blocked"];

/** Runs the janitor, and is the referee's part for its promises. */
export class Janitor {
  /** The report of each round that came to its end. */
  readonly sweeps = new Map<Process, Sweep>();
  /** One bit for each commit that an epic branch has held. */
  private everMerged = 0n;

  constructor(private readonly world: World) {}

  start(process: Process): void {
    const { world } = this;
    const { config, workers } = world;
    const { host } = process;
    const orphans = [...workers.alive.values()].filter(({ parent }) => parent.host === host && !parent.alive);
    world.note(process.name, "starts janitor", orphans.length > 0 ? "janitor meets an orphan" : undefined);
    const ended = (failures: string[]) => {
      if (!process.alive) return;
      process.alive = false;
      world.note(process.name, `exits${failures.map((why) => `: ${why}`).join("")}`);
      this.must(!orphans.some(({ pid }) => workers.alive.has(pid)), "An orphan survived the janitor.");
      for (const why of failures) this.must(why.includes(SIMULATED), `The janitor failed: ${why}`);
    };
    sweep({ ports: portsOf(world, process), config, policy: policyOf(config) }, this.upkeepFor(process)).then(
      (report) => {
        this.sweeps.set(process, report);
        if (report.repairs.removedRuns.length > 0) world.reached.add("janitor removes a dead run");
        ended(report.failures.map(({ chore, why }) => `${chore}: ${why}`));
      },
      (error) => ended([messageOf(error)]),
    );
  }

  /** Whether the push is a janitor's. The branches that it deleted are then judged here. */
  landed({ record, moves, by }: Landing): boolean {
    const { git, processes, referee } = this.world;
    for (const { branch, to } of moves) if (to && branch.startsWith("epic/")) this.everMerged |= git.get(to).lineage;
    if (by === "person" || !processes.some(({ name, command }) => name === by && command === "janitor")) return false;
    for (const { type } of record?.entry.events ?? []) {
      const isOver = referee.ledger(record?.epic as string).isOver;
      this.must(MAY_RECORD.includes(type), `The janitor recorded ${type}.`);
      this.must(isOver || ["epic-merged", "reverted"].includes(type), `The janitor recorded ${type} in a live epic.`);
      if (type === "epic-merged") this.world.reached.add("janitor records a merge");
    }
    for (const move of moves) if (!move.to) this.deleted(move);
    return true;
  }

  /** After a round with no fault: nothing that it is to clear away is left on its machine, or on the remote. */
  mustHaveTidied(process: Process): void {
    const { referee, remote, time } = this.world;
    const { host } = process;
    this.must(this.sweeps.get(process)?.failures.length === 0, "With no fault, a chore of the janitor failed.");
    for (const [run, { manifest }] of host.manifests) {
      const isOver = manifest.epic === "" || referee.ledger(manifest.epic).isOver;
      this.must(!isOver, `The janitor left the files of run ${run}, which no epic needs.`);
    }
    for (const { id } of this.world.all) {
      const { isOver, closedAt, tips } = referee.ledger(id);
      const isDue = isOver && (closedAt === undefined || time.now - closedAt > CLOSED_KEPT_MS);
      const tip = remote.tip(`epic/${id}`);
      this.must(!isDue || !tip || tip !== tips.at(-1), `The janitor left the branch of ${id}, which is spent.`);
    }
  }

  private deleted({ branch, from }: Move): void {
    const { git, people, referee, time, reached } = this.world;
    const [kind, epic] = branch.split("/");
    this.must(kind === "epic" || kind === "ticket", `The janitor deleted ${branch}.`);
    if (!git.find(from as string)) return;
    const { isOver, closedAt, tips } = referee.ledger(epic);
    const tip = git.get(from as string);
    this.must(isOver, `The janitor deleted ${branch}, whose epic is not over.`);
    reached.add(`janitor deletes a branch of a ${closedAt === undefined ? "merged" : "closed"} epic`);
    if (closedAt !== undefined) {
      this.must(time.now - closedAt > CLOSED_KEPT_MS, `The janitor deleted ${branch} too soon after its epic's close.`);
      this.must(!people.pushedAfterTheEnd.has(tip), `The janitor deleted ${branch}, which a person had moved.`);
      return;
    }
    const hasItsChanges = (merge: Commit) => treeId(git.merge(merge, tip).tree) === treeId(merge.tree);
    const isMerged = people.hasMerged(tip) || hasItsChanges(this.world.tip("main"));
    const isInEpic = kind === "ticket" && ((this.everMerged & tip.bit) !== 0n || tips.some(hasItsChanges));
    this.must(isMerged || isInEpic, `The janitor deleted ${branch}, whose work is nowhere else.`);
  }

  /** The lease store is the real one. The world has no logs, packs or evidence branch. */
  private upkeepFor(process: Process): Upkeep {
    const { leases, remote } = this.world;
    return {
      liveLeases: () => process.request("leases", async () => (await leases.list()).leases),
      expireLeases: () => process.request("leases", async () => (await leases.expire()).expired.length),
      exportEvidence: () => process.request("remote", () => 0),
      lastHeartbeat: () => process.request("remote", () => remote.heartbeat?.at),
      packClone: () => process.local(() => undefined),
      removeLogs: () => process.local(() => 0),
    };
  }

  private must(holds: unknown, otherwise: string): void {
    if (!holds) this.world.fail(otherwise);
  }
}
