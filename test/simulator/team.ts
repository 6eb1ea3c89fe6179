import type { Config } from "../../src/config/config.js";
import type { Offering } from "../../src/driver/ports.js";
import type { Event } from "../../src/epic/model/events.js";
import { ON_TEAM_REMOTE } from "../../src/epic/model/names.js";
import type { Move } from "../../src/journal/port.js";
import { withLines } from "./code.js";
import { type Commit, changedPaths, contains, type Tree, treeId } from "./git.js";
import type { Process } from "./process.js";
import type { World } from "./world.js";

const ARTIFACT = /^docs\/epics\//;

export const SETTINGS_THAT_OFFER: Partial<Config>[] = [
  { workRemote: "local" },
  { workRemote: "local", history: "linear" },
  { workRemote: "local", history: "linear", keepArtifacts: false },
  { workRemote: "local", keepArtifacts: false },
  { history: "linear" },
  { keepArtifacts: false },
];

/**
 * A stand-in for the team's remote, with its own referee. Its branches are kept in the world's one listing, under the names
 * by which the ports list them. The base is `main`.
 */
export class Team {
  /** Whether it refuses a push that is not a fast-forward. */
  refusesForce = false;
  /** Called as a process begins to push there. */
  onPush = (_process: Process): void => undefined;
  /** The branches that Drover has made there, oldest first. */
  readonly made: string[] = [];
  /** The lines that people have pushed to them, each with its file and commit. */
  readonly pushed: { file: string; line: string; commit: Commit }[] = [];
  private refusals = 0;
  private readonly intents = new Set<string>();
  private readonly takenIn: Commit[] = [];
  private readonly trees = new Map<string, Commit>();

  constructor(private readonly world: World) {}

  get isOffering(): boolean {
    const { workRemote, history, keepArtifacts } = this.world.config;
    return workRemote !== undefined || history === "linear" || !keepArtifacts;
  }

  /** The branch that `status` asks people to merge, as it is listed. */
  get offered(): string {
    return this.listed(this.world.status().branch);
  }

  listed(branch: string): string {
    return this.world.config.workRemote ? ON_TEAM_REMOTE + branch : branch;
  }

  /** Whether the listed name is one that only `Offering.push` and people may move. */
  has(listed: string): boolean {
    return listed.startsWith(ON_TEAM_REMOTE) || listed.includes("-ready");
  }

  /** A person adds a line on the branch that Drover last made, if it is there. */
  push(file: string): Commit | undefined {
    const { git, people, remote } = this.world;
    const branch = this.made.at(-1) ?? "";
    const parent = remote.tip(branch);
    if (!parent) return undefined;
    const line = `${this.world.newId()}\n`;
    const commit = git.commit(withLines(parent.tree, { [file]: line }), [parent], "Edit by hand", "person");
    this.pushed.push({ file, line, commit });
    return people.move(branch, commit);
  }

  portFor(process: Process, get: (sha: string) => Commit): Offering {
    const { git } = this.world;
    // A tree goes by the name of a commit that has it.
    const nameOf = (tree: Tree): string => {
      const id = treeId(tree);
      if (!this.trees.has(id)) this.trees.set(id, git.commit(tree, [], "A tree", "drover"));
      return process.host.receive(this.trees.get(id) as Commit);
    };
    return {
      commits: (from, to) =>
        process.local(() =>
          git
            .between(get(from), get(to))
            .reverse()
            .map(({ sha, tree, parents }) => ({ sha, tree: nameOf(tree), parents: parents.map(({ sha }) => sha) })),
        ),
      tree: (treeOf, source = treeOf, paths = []) =>
        process.local(() => {
          const others = Object.entries(get(treeOf).tree).filter(([path]) => !paths.includes(path));
          const taken = Object.entries(get(source).tree).filter(([path]) => paths.includes(path));
          return nameOf(Object.fromEntries([...others, ...taken]));
        }),
      copy: (original, treeOf, parents) =>
        process.local(() => {
          const { message, by } = get(original);
          return process.host.receive(git.commit(get(treeOf).tree, parents.map(get), message, by));
        }),
      push: (move) => {
        get(move.to as string);
        this.onPush(process);
        const arrive = () => {
          const before = this.world.remote.tips.get(this.listed(move.branch));
          const answer = this.receive(move, process.name);
          if (!process.alive && answer === true && before !== move.to)
            this.world.reached.add("a dead run's offer lands");
          return answer;
        };
        return process.request("remote", arrive, true);
      },
    };
  }

  /** Hears each event that reaches the journal, once the branches that go with it have moved. */
  recorded(event: Event): void {
    if (event.type === "verified" && event.offering)
      this.intents.add(`${this.listed(event.offering.branch)} ${event.sha}`);
    if (event.type !== "branch-restored" || !event.takenIn) return;
    const tip = this.world.git.get(event.takenIn.sha);
    const { tree } = this.world.tip();
    for (const { file, line, commit } of this.pushed.filter(({ commit }) => contains(tip, commit))) {
      if (this.takenIn.some((earlier) => contains(earlier, commit))) continue;
      this.must(tree[file]?.split(line).length === 2, `A person's push to ${file} was lost or doubled.`);
    }
    this.takenIn.push(tip);
    this.world.reached.add("a push to the offered branch is taken in");
  }

  /** When the epic is called ready: the offered branch has what the epic branch has, and each ticket once. */
  ready(): void {
    const { git, remote, config, referee } = this.world;
    const base = this.world.tip("main");
    const tip = remote.tip(this.offered);
    const differing = changedPaths((tip ?? git.commonAncestor(base, this.world.tip())).tree, this.world.tip().tree);
    const missing = differing.filter((path) => config.keepArtifacts || !ARTIFACT.test(path));
    this.must(missing.length === 0, `The epic is called ready, but the offered branch differs in ${missing}.`);
    this.must(
      !tip || referee.isGreen(tip, config.verify),
      "The offered branch has not passed the verify that is in force.",
    );
    if (!tip || this.world.epic.offered?.rewritten || this.world.epic.offered?.landed) return;
    const tickets = (commits: Commit[]) => commits.flatMap(({ ticket, by }) => (by === "drover" && ticket) || []);
    const offered = tickets(git.since(base, tip));
    const lost = tickets(referee.merges("E1")).filter((id) => config.history === "linear" && !offered.includes(id));
    this.must(lost.length === 0, `The offered branch has no commit for ${lost}.`);
  }

  private receive({ branch: name, from, to }: Move, by: string): boolean | { refused: string } {
    const { git, remote, referee, config } = this.world;
    const branch = this.listed(name);
    const [old, tip] = [remote.tip(branch), git.get(to as string)];
    if (old === tip) return true;
    if ((old?.sha ?? null) !== from) return false;
    if (old && this.refusesForce && !contains(tip, old)) {
      this.refusals++;
      this.world.reached.add("an offer is refused");
      return { refused: "non-fast-forward" };
    }
    this.must(this.intents.has(`${branch} ${to}`), `Drover moved ${name} before it recorded that it would.`);
    this.must(!old || this.made.includes(branch), `Drover moved ${name}, which it did not make.`);
    if (!this.made.includes(branch)) this.made.push(branch);
    this.must(this.made.length <= 1 + this.refusals, `The team's remote got more than one branch: ${this.made}.`);
    this.must(referee.isGreen(tip, referee.commands.get(by)), `${name} was offered on a tree that was not verified.`);
    for (const { commit } of this.pushed.filter(({ commit }) => old && contains(old, commit))) {
      const isKept = this.takenIn.some((taken) => contains(taken, commit));
      this.must(isKept, `Drover pushed over a person's commit on ${name} that it had not taken in.`);
    }
    const commits = git.between(this.world.tip("main"), tip);
    if (!config.keepArtifacts)
      this.must(
        !commits.some(({ tree }) => Object.keys(tree).some((path) => ARTIFACT.test(path))),
        `${name} has specs.`,
      );
    if (config.history === "linear") {
      const tickets = commits.flatMap(({ ticket, by }) => (by === "drover" && ticket) || []);
      this.must(
        commits.every(({ parents }) => parents.length === 1),
        `${name} has a merge.`,
      );
      this.must(new Set(tickets).size === tickets.length, `${name} has a ticket twice.`);
    }
    if (old && !contains(tip, old)) this.world.reached.add("an offer is forced");
    return remote.push([{ branch, from, to }], by);
  }

  private must(holds: unknown, otherwise: string): void {
    if (!holds) this.world.fail(otherwise);
  }
}
