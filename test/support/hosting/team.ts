import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { drover } from "../cli.js";
import { git, scratch, writeFiles } from "../repository.js";
import { GitHubStandIn } from "./github.js";
import { LinearStandIn } from "./linear.js";
import { MEMBER, type StandIn } from "./stand-in.js";

const AGENT = fileURLToPath(new URL("agent.mjs", import.meta.url));

export const TRACKERS = ["Linear", "GitHub"] as const;

/** A team's repository, tracker and forge, with the built CLI pointed at the stand-ins for the last two. */
export function teamOn(name: (typeof TRACKERS)[number], settings: Record<string, unknown> = {}) {
  return teamWith(async (bare) => {
    const github = await new GitHubStandIn(bare).start();
    github.ci = () => [{ name: "test", conclusion: "SUCCESS" }];
    const tracker: StandIn = name === "GitHub" ? github : await new LinearStandIn().start();
    return { github, forge: github, tracker };
  }, settings);
}

/** The same on other stand-ins, which `host` starts over the bare repository. */
export async function teamWith<Hosts extends { forge: StandIn & { forge: object }; tracker: StandIn }>(
  host: (bare: string) => Promise<Hosts>,
  { pullRequests = false, approval = "none", ...settings }: Record<string, unknown> = {},
) {
  const bare = join(scratch(), "shop.git");
  git(dirname(bare), "init", "--bare", bare);
  const hosts = await host(bare);
  const { forge, tracker } = hosts;
  const services = { tracker: tracker.tracker, forge: pullRequests ? { ...forge.forge, approval } : { kind: "git" } };
  const checkout = checkoutWith(bare, { ...forge.env, ...tracker.env }, { ...services, ...settings });

  const epic = tracker.addIssue({ title: "Checkout", description: "Sell things.", labels: ["mode-sprint", "Q3"] });
  return {
    ...checkout,
    bare,
    ...hosts,
    epic,
    addTicket: (fields = {}) => tracker.addIssue({ parent: epic, ...fields }),
    async states() {
      const { tickets } = await checkout.run("status", epic);
      return Object.fromEntries(tickets.map(({ id, state }) => [id, state]));
    },
  };
}

/** A checkout whose first commit is pushed to the empty `remote`, with the built CLI and a scripted agent. */
export function checkoutWith(remote: string, credentials: Record<string, string>, settings: object) {
  const home = scratch();
  const [root, agent] = ["shop", "agent"].map((folder) => join(home, folder));
  const config = {
    verify: "true",
    process: "light",
    agent: { kind: "command", run: [process.execPath, AGENT, agent] },
    leases: `sqlite:${join(home, "leases.db")}`,
    humanContact: `@${MEMBER}`,
    pollEvery: "1s",
    ...settings,
  };
  writeFiles(root, { "drover.yaml": JSON.stringify(config) });
  writeFiles(agent, { "script.json": "{}" });
  git(root, "init");
  git(root, "add", "-A");
  git(root, "commit", "-m", "Begin");
  git(root, "remote", "add", "origin", remote);
  git(root, "push", "origin", "main");

  const env = { PATH: process.env.PATH, HOME: home, DROVER_STATE_DIR: join(home, "state"), ...credentials };
  const start = (args: string[], more = {}) => drover(args, { cwd: root, env: { ...env, ...more }, extendEnv: false });
  async function run(...args: string[]) {
    const { exitCode, stdout, stderr } = await start([...args, "--json"]);
    expect(exitCode, `${stdout.slice(-1000)}${stderr}`).toBe(0);
    return JSON.parse(
      args[0] === "drive" || args[0] === "rule-coherence" ? stdout.slice(stdout.lastIndexOf("\n") + 1) : stdout,
    );
  }

  return {
    root,
    start,
    run,
    script: (results: Record<string, object[]>) => writeFiles(agent, { "script.json": JSON.stringify(results) }),
    /** What each run of a role on a ticket was told. */
    prompts(role: string, ticket: string): string[] {
      const log = join(agent, `${role} ${ticket}.jsonl`);
      return existsSync(log)
        ? readFileSync(log, "utf8")
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line))
        : [];
    },
    /** A drive, and the kinds of thing that the epic then waits on. */
    async drive() {
      const { waitingOn = [] } = await run("drive");
      return waitingOn.map(({ kind }) => kind).sort();
    },
  };
}

/** The first lines of an issue's comments. */
export function headers(tracker: StandIn, issue: string) {
  return tracker.issue(issue).comments.map(({ body }) => body.split("\n")[0]);
}
