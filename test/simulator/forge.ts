import type { Check, Forge as ForgePort, PullRequest } from "../../src/forges/contract.js";
import { filesWith, LINT } from "./code.js";
import type { Process } from "./process.js";
import type { World } from "./world.js";

export type Pull = Omit<PullRequest, "headSha"> & Opening;

/** A `head` on a fork is `owner:branch`. */
type Opening = Parameters<ForgePort["openPullRequest"]>[0];

/** A stand-in for a hosted forge, with one check that is pending when it is first asked about. */
export class Forge {
  readonly pulls: Pull[] = [];
  /** What else CI says of a commit. */
  moreChecks: (sha: string) => Check[] = () => [];
  /** Whether `lint` runs at all, and which checks the base branch requires. */
  lints = true;
  required: string[] = [];
  private readonly forkHeads = new Map<number, string>();
  private readonly checked = new Set<string>();

  constructor(private readonly world: World) {}

  openFor(head: string): Pull | undefined {
    return this.pulls.find((pull) => pull.head === head && pull.state === "open");
  }

  open(opening: Opening): Pull {
    const number = this.pulls.length + 1;
    const url = `https://forge.example/pull/${number}`;
    if (!this.openFor(opening.head))
      this.pulls.push({ ...opening, number, url, state: "open", feedback: [], approvals: [] });
    return Object.assign(this.openFor(opening.head) as Pull, { body: opening.body });
  }

  /** A forge keeps the last head of a fork's pull request, even if its branch is gone. */
  headOf(number: number): string {
    const { head, state } = this.pulls[number - 1];
    const [owner, branch] = head.split(":");
    if (!branch) return this.world.remote.tips.get(head) ?? "";
    const tip = this.world.forks.branchesOf(owner).get(branch);
    if (tip && (state === "open" || !this.forkHeads.has(number))) this.forkHeads.set(number, tip.sha);
    return this.forkHeads.get(number) ?? "";
  }

  portFor(process: Process): ForgePort {
    const ask = <T>(act: () => T) => process.request("forge", act);
    return {
      openPullRequest: (opening) => ask(() => ({ ...this.open(opening) })),
      pullRequest: (number) => ask(() => this.read(number)),
      pullRequests: async (numbers) => (numbers.length > 0 ? ask(() => numbers.map((n) => this.read(n))) : []),
      checks: (sha) => ask(() => [...(this.lints ? [this.check(sha)] : []), ...this.moreChecks(sha)]),
      missingChecks: (_, present) => ask(() => this.required.filter((name) => !present.includes(name))),
      rerunChecks: (sha) => ask(() => this.checked.delete(sha)),
      closePullRequest: (number) =>
        ask(() => {
          this.pulls[number - 1].state = "closed";
        }),
      forkPullRequests: (into) =>
        ask(() =>
          this.pulls.flatMap(({ number, url, title, head, base, state }) => {
            const [owner, branch] = head.split(":");
            const [headSha, ref] = [this.headOf(number), `refs/pull/${number}/head`];
            return branch && headSha && base === into && state === "open"
              ? [{ number, url, title, owner, branch, headSha, ref }]
              : [];
          }),
        ),
      allPullRequests: () => Promise.reject(new Error("The stand-in does not list pull requests.")),
      changedFiles: () => Promise.reject(new Error("The stand-in does not list files.")),
    };
  }

  private read(number: number): PullRequest {
    return { ...this.pulls[number - 1], headSha: this.headOf(number) };
  }

  private check(sha: string): Check {
    const untidy = filesWith(this.world.git.get(sha).tree, LINT);
    const state = !this.checked.has(sha) ? "pending" : untidy.length > 0 ? "failed" : "passed";
    this.checked.add(sha);
    return { name: "lint", state, output: untidy.join("\n") };
  }
}
