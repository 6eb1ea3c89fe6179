import type { Forks as ForksPort } from "../../src/driver/ports.js";
import { DroverError } from "../../src/errors.js";
import { changed, initialSettings, type SettingsChange } from "../../src/leases/rules/settings.js";
import { withLines } from "./code.js";
import { type Commit, changedPaths } from "./git.js";
import { type Process, SIMULATED } from "./process.js";
import type { World } from "./world.js";

export const forkUrl = (owner: string) => `https://forge.example/${owner}/project.git`;

/** The forks of the project, and the roster that lists them. The roster binds intake only, and not the lease store. */
export class Forks {
  /** Whether a driver that starts now has a sandbox. */
  hasSandbox = true;
  /** The forks that cannot be reached. */
  readonly offline = new Set<string>();
  private readonly byOwner = new Map<string, Map<string, Commit>>();
  private settings = initialSettings("memory");

  constructor(private readonly world: World) {}

  get owners(): string[] {
    return [...this.byOwner.keys()];
  }

  /** A maintainer lists the owner's fork. */
  enrol(owner: string, openPullRequests = 1): void {
    this.byOwner.set(owner, new Map());
    const quota = { openPullRequests, failuresPerHour: null };
    const member = { agent: owner, owner, tier: "trial", status: "active" } as const;
    this.configure({ member, owner: { name: owner, fork: forkUrl(owner), quota } });
  }

  /** These owners get nothing, and all others are welcome. */
  deny(...denylist: string[]): void {
    this.configure({ denylist });
    this.world.note("person", `denies ${denylist.join(", ") || "nobody"}`);
    this.world.referee.forks.denied(denylist);
  }

  branchesOf(owner: string): ReadonlyMap<string, Commit> {
    return this.byOwner.get(owner) ?? new Map();
  }

  /** The owner commits by hand, on their branch for the ticket or else on the epic branch, and offers that. */
  offer(owner: string, ticket: string, adds: Record<string, string>): Commit {
    const { git, focus } = this.world;
    const parent = this.branchesOf(owner).get(`ticket/${focus}/${ticket}`) ?? this.world.tip();
    return this.offerCommit(owner, ticket, git.commit(withLines(parent.tree, adds), [parent], "My work", "person"));
  }

  offerCommit(owner: string, ticket: string, commit: Commit): Commit {
    const { focus, branch: base, config, forge } = this.world;
    const branch = `ticket/${focus}/${ticket}`;
    this.move(owner, branch, commit, owner);
    if (config.forge.kind !== "git")
      forge.open({ head: `${owner}:${branch}`, base, title: `ticket(${focus}/${ticket}): Mine`, body: "" });
    return commit;
  }

  /** Sets a branch of a fork. To delete one closes its pull request. */
  move(owner: string, branch: string, to: Commit | null, by: string): void {
    const branches = this.byOwner.get(owner) as Map<string, Commit>;
    this.world.note(by, `${owner}:${branch} → ${to?.sha.slice(0, 10) ?? "deleted"}`);
    if (!to) this.world.people.close(`${owner}:${branch}`);
    if (!to) return void branches.delete(branch);
    branches.set(branch, to);
    this.world.referee.forks.offered(to);
  }

  portFor(process: Process, get: (sha: string) => Commit): ForksPort {
    const { git, forge, referee, leases } = this.world;
    const { host } = process;
    const { hasSandbox } = this;
    process.hasSandbox = hasSandbox;
    const reach = async <T>(url: string, act: (owner: string) => T, isPush = false) => {
      const owner = this.owners.find((name) => forkUrl(name) === url) as string;
      if (this.offline.has(owner)) throw new DroverError("unavailable", `Cannot use ${url} ${SIMULATED}.`, "");
      return process.request("remote", () => act(owner), isPush);
    };
    return {
      settings: () => process.request("leases", () => this.settings),
      // Volunteers reach the world's store directly, as if a sequencer answered at once.
      sequence: async () => ({ decided: 0, skipped: [] }),
      forceRelease: (request) => process.request("leases", () => leases.forceRelease(request)),
      branches: (url, prefix) =>
        reach(url, (owner) => {
          const under = [...this.branchesOf(owner)].filter(([branch]) => branch.startsWith(prefix));
          return new Map(under.map(([branch, tip]) => [branch.slice(prefix.length), host.receive(tip)]));
        }),
      fetchPullRequest: (ref) =>
        process.request("remote", () => void host.receive(git.get(forge.headOf(Number(ref.split("/")[2]))))),
      push: (url, branch, sha) => {
        const commit = get(sha);
        referee.forks.pushing(process, url, commit);
        return reach(url, (owner) => this.move(owner, branch, commit, process.name), true);
      },
      changes: (base, head) =>
        process.local(() => {
          const [from, to] = [git.get(base), git.get(head)];
          const complete = host.has(from) && host.has(to);
          return { paths: complete ? changedPaths(git.commonAncestor(from, to).tree, to.tree) : [], complete };
        }),
      whyUnconfined: () => process.local(() => (hasSandbox ? undefined : `No sandbox starts ${SIMULATED}.`)),
    };
  }

  private configure(change: SettingsChange): void {
    this.settings = changed(this.settings, change);
  }
}
