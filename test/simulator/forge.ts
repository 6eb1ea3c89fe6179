import type { Check, Forge as ForgePort, PullRequest } from "../../src/forges/contract.js";
import { filesWith, LINT } from "./code.js";
import type { Process } from "./process.js";
import type { World } from "./world.js";

export type Pull = Omit<PullRequest, "headSha"> & { head: string; body: string };

/** A stand-in for a hosted forge, with one check that is pending when it is first asked about. */
export class Forge {
  readonly pulls: Pull[] = [];
  /** What else CI says of a commit. */
  moreChecks: (sha: string) => Check[] = () => [];
  /** Whether `lint` runs at all, and which checks the base branch requires. */
  lints = true;
  required: string[] = [];
  private readonly checked = new Set<string>();

  constructor(private readonly world: World) {}

  openFor(head: string): Pull | undefined {
    return this.pulls.find((pull) => pull.head === head && pull.state === "open");
  }

  portFor(process: Process): ForgePort {
    const ask = <T>(act: () => T) => process.request("forge", act);
    return {
      openPullRequest: ({ head, body }) =>
        ask(() => {
          const number = this.pulls.length + 1;
          const url = `https://forge.example/pull/${number}`;
          if (!this.openFor(head))
            this.pulls.push({ number, url, head, body, state: "open", feedback: [], approvals: [] });
          return { ...Object.assign(this.openFor(head) as Pull, { body }) };
        }),
      pullRequest: (number) => ask(() => this.read(number)),
      pullRequests: async (numbers) => (numbers.length > 0 ? ask(() => numbers.map((n) => this.read(n))) : []),
      checks: (sha) => ask(() => [...(this.lints ? [this.check(sha)] : []), ...this.moreChecks(sha)]),
      missingChecks: (_, present) => ask(() => this.required.filter((name) => !present.includes(name))),
      rerunChecks: (sha) => ask(() => this.checked.delete(sha)),
      closePullRequest: (number) =>
        ask(() => {
          this.pulls[number - 1].state = "closed";
        }),
      forkPullRequests: () => ask(() => []),
      allPullRequests: () => Promise.reject(new Error("The stand-in does not list pull requests.")),
      changedFiles: () => Promise.reject(new Error("The stand-in has no forks.")),
    };
  }

  private read(number: number): PullRequest {
    const pull = this.pulls[number - 1];
    return { ...pull, headSha: this.world.remote.tips.get(pull.head) ?? "" };
  }

  private check(sha: string): Check {
    const untidy = filesWith(this.world.git.get(sha).tree, LINT);
    const state = !this.checked.has(sha) ? "pending" : untidy.length > 0 ? "failed" : "passed";
    this.checked.add(sha);
    return { name: "lint", state, output: untidy.join("\n") };
  }
}
