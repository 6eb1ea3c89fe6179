import { editsOf } from "../../src/agents/roles.js";
import type { Entry, Event } from "../../src/epic/model/events.js";
import { short } from "../../src/epic/model/names.js";
import type { Step } from "../../src/epic/model/steps.js";
import type { AgentRun } from "./agents.js";
import { filesWith, LINT, SECRET } from "./code.js";
import { forkUrl } from "./forks.js";
import { type Commit, changedPaths, treeId } from "./git.js";
import type { Folder } from "./host.js";
import type { Ledger } from "./ledger.js";
import type { Process } from "./process.js";
import type { Landing } from "./remote.js";
import type { Worker } from "./workers.js";
import type { World } from "./world.js";

/** What `forks.allowedPaths` is, in a world with forks. */
export const ALLOWED_PATHS = ["src", "test", "lib", "app", "cli", "docs", "ci.yml"];
/** The same rule, with those paths that are never allowed. */
const isAllowed = (path: string) =>
  /^((src|test|lib|app|cli|docs)\/|ci\.yml$)/.test(path) && !/^docs\/epics\/|(drover\.yaml|AGENTS\.md)$/.test(path);

/** The referee's part for the promises about work from forks. */
export class ForkReferee {
  /** The steps that volunteers have started, which are in no journal but their own. */
  readonly privateSteps = new Map<string, { ticket: string | null; step: Step }>();
  /** One bit for each commit that a fork has held, for each that the project's remote has, and for each admitted. */
  private onForks = 0n;
  private published = 0n;
  private admitted = 0n;
  /** How many processes had started when each owner was denied. Any later one must know of it. */
  private readonly deniedAfter = new Map<string, number>();
  /** What the project's own machines have found of a fork's commit, such as `<sha> check drafts`. */
  private readonly passes = new Set<string>();
  /** The commits that were refused for failing a step, as `<epic> <sha>`. One epic knows nothing of another's offers. */
  private readonly failed = new Set<string>();

  constructor(private readonly world: World) {}

  offered(commit: Commit): void {
    this.onForks |= commit.lineage;
  }

  denied(owners: string[]): void {
    for (const owner of this.deniedAfter.keys()) if (!owners.includes(owner)) this.deniedAfter.delete(owner);
    for (const owner of owners) this.deniedAfter.set(owner, this.deniedAfter.get(owner) ?? this.world.processes.length);
  }

  pushing({ host }: Process, url: string, commit: Commit): void {
    const { git, referee } = this.world;
    this.must(url === forkUrl(host.name), `${host.name} pushed to a fork that is not its own.`);
    const own = git.between(this.world.tip("main"), commit).filter(({ bit }) => (bit & this.onForks) === 0n);
    const leaks = own.some(({ tree, bit }) => (bit & this.published) === 0n && filesWith(tree, SECRET).length > 0);
    this.must(!leaks || referee.mayLeak || this.holdsSecret(commit, own), "A volunteer pushed a secret to its fork.");
  }

  /** What a volunteer has written in its own journal. Its commits last only as long as it goes on with them. */
  wrotePrivately({ events }: Entry): void {
    for (const event of events) {
      if (event.type === "step-started") this.privateSteps.set(event.dispatch, event);
      if (event.type === "committed") this.world.referee.kept(this.world.git.get(event.head));
    }
  }

  /** A worker starts. On a volunteer's machine, the code is the volunteer's own. */
  spawned({ parent, posting, run, command }: Worker, folder: Folder): void {
    const foreign = this.foreignIn(folder);
    if (!foreign || this.world.forks.owners.includes(parent.host.name)) return;
    const what = `${run?.name ?? command} ran on a fork's code`;
    this.must(posting.untrusted, `${what} with no sandbox.`);
    this.must((foreign & ~this.admitted) === 0n, `${what} that was not admitted.`);
    this.must(!run || editsOf(run.role) !== "files", `${what}, and may edit it.`);
    this.must(!run || !folder.hasRunForkCode, `${what}, with its key, where that code had run.`);
    if (command) folder.hasRunForkCode = true;
  }

  /** Drover's own git works in the folder. */
  entered(folder: Folder | undefined): void {
    this.must(!folder?.hasRunForkCode, "Drover's git entered a worktree in which a fork's code had run.");
  }

  /** The merge in the folder has passed a check, or a review with this description. */
  passed({ commit }: Folder, what: string): void {
    if (commit.parents[1]) this.passes.add(`${commit.parents[1].sha} ${what}`);
  }

  approved({ step, briefing: { check, ticket } }: AgentRun, folder: Folder): void {
    if (step === "fork-check") this.passed(folder, `check ${check?.name}`);
    if (step === "fork-review") this.passed(folder, `review ${ticket?.description}`);
  }

  /** Call it once the rest of the referee has seen the push. */
  landed({ record, moves, by }: Landing): void {
    const { git, processes } = this.world;
    const isFromFork = record?.entry.events.some(({ type }) => type === "fork-merged");
    for (const { branch, to } of moves) {
      const lineage = to ? git.get(to).lineage : 0n;
      const isNew = (lineage & this.onForks & ~this.published) !== 0n;
      this.must(!isNew || by === "person" || isFromFork, `A fork's commit reached ${branch} with no merge.`);
      this.published |= lineage;
    }
    if (this.onForks === 0n) return;
    const writer = processes.findIndex(({ name }) => name === by);
    if (record) for (const event of record.entry.events) this.recorded(event, record, writer);
  }

  /** A fork's work has landed. The promises of every merge are checked by the rest of the referee. */
  merged(ledger: Ledger, id: string, merge: Commit): void {
    const { git, config, people } = this.world;
    const [before, head] = merge.parents;
    const what = `${id} was merged from a fork`;
    const clean = git.merge(before, head);
    const paths = changedPaths(before.tree, merge.tree);
    this.must(clean.conflicts.length === 0 && treeId(clean.tree) === treeId(merge.tree), `${what} with other files.`);
    this.must(paths.every(isAllowed), `${what}, and changes a path that is not allowed.`);
    this.must(
      this.passes.has(`${head.sha} review ${ledger.ticket(id).description}`),
      `${what} with code or a description that the project's own review did not see.`,
    );
    for (const name of this.world.referee.checksDue(paths))
      this.must(this.passes.has(`${head.sha} check ${name}`), `${what}, and has not passed the check ${name} here.`);
    if (config.forge.kind === "git") return;
    this.must(filesWith(head.tree, LINT).length === 0, `${what}, and its hosted check failed.`);
    this.must(config.forge.approval !== "required" || people.hasApproved(head), `${what} with nobody's approval.`);
  }

  /** After a drive with no fault, on an epic that it could work on: no commit on offer has gone unnoticed. */
  mustHaveAnswered(): void {
    const { forks, forge, config, focus } = this.world;
    const answers = [...this.world.events("fork-admitted"), ...this.world.events("fork-refused")];
    for (const owner of forks.owners)
      for (const [branch, { sha, bit }] of forks.branchesOf(owner)) {
        const isOnOffer =
          (bit & this.published) === 0n && (config.forge.kind === "git" || forge.openFor(`${owner}:${branch}`));
        const isAnswered = answers.some(
          (one) => one.owner === owner && one.sha === sha && branch === `ticket/${focus}/${one.ticket}`,
        );
        this.must(!isOnOffer || isAnswered, `${owner}'s commit on ${branch} got no answer.`);
      }
  }

  private recorded(event: Event, { epic, entry }: NonNullable<Landing["record"]>, writer: number): void {
    if (event.type === "step-ended" && event.step.startsWith("fork-")) {
      // One entry ends all the steps of a run that died, the tickets' own among them.
      const hasOwnFailure = (ticket: string | null) =>
        entry.events.some(
          (other) =>
            other.type === "step-ended" &&
            other.ticket === ticket &&
            other.outcome === "failed" &&
            !other.step.startsWith("fork-"),
        );
      const blocks = entry.events.some(
        (other) => other.type === "blocked" && !other.guard && !hasOwnFailure(other.ticket),
      );
      this.must(!blocks, `${event.ticket} was blocked for a fork's failure.`);
    }
    if (event.type === "fork-refused") {
      this.world.reached.add(`fork refused: ${event.reason}`);
      this.must(event.reason !== "partial-diff", `${short(event.sha)} was refused for what the driver's clone lacks.`);
      if (["verify", "review", "checks"].includes(event.reason)) this.failed.add(`${epic} ${event.sha}`);
    }
    if (event.type !== "fork-admitted" && event.type !== "fork-merged") return;
    const what = `${short(event.sha)} of ${event.owner} was ${event.type.slice("fork-".length)}`;
    this.must(writer < (this.deniedAfter.get(event.owner) ?? Infinity), `${what}, though its owner is denied.`);
    this.must(!this.failed.has(`${epic} ${event.sha}`), `${what} after it had failed.`);
    this.admitted |= this.world.git.get(event.sha).lineage;
  }

  /** The commits under the folder's files that only forks have. */
  private foreignIn({ commit }: Folder): bigint {
    return commit.lineage & this.onForks & ~this.published;
  }

  /** Whether the secret was there before the volunteer's own commits, as when its owner put it there by hand. */
  private holdsSecret(commit: Commit, own: Commit[]): boolean {
    const older = this.world.git.between(this.world.tip("main"), commit).filter((each) => !own.includes(each));
    return older.some(({ tree }) => filesWith(tree, SECRET).length > 0);
  }

  private must(holds: unknown, otherwise: string): void {
    if (!holds) this.world.fail(otherwise);
  }
}
