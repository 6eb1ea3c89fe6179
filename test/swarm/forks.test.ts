import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { needs } from "../support/needs.js";
import { createProject, says } from "../support/project.js";
import { writeFiles } from "../support/repository.js";
import { forkOf, MARKING_SANDBOX, makeFork, mergesOn, ofType, openToForks, refusals, SLOW, start } from "./rig.js";

const EXAMPLE_AGENT = fileURLToPath(new URL("../../examples/command-agent.mjs", import.meta.url));
const starts = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

test(
  "a fork's failure costs the ticket nothing, and its commit is never tried again",
  async () => {
    const project = await openToForks(["ada", "bob"], { config: { retryCeiling: 1 } });
    const sha = project.offer("ada", "T1", { BROKEN: "" });
    await project.drive("--no-deliver", "--once");
    project.git("--git-dir", forkOf(project, "ada"), "push", forkOf(project, "bob"), `${sha}:refs/heads/ticket/E1/T1`);
    await project.drive("--no-deliver", "--once");
    expect(await project.drive("--no-deliver", "--once")).toMatchObject({ exit: "no-op" });

    const events = await project.events();
    expect(refusals(events)).toEqual(["ada verify", "bob tried"]);
    expect(ofType(events, "fork-admitted")).toHaveLength(1);
    expect((await project.status()).tickets).toMatchObject([{ state: "ready-to-implement", attempts: 0 }]);

    const waste = await project.json("forks", "waste");
    expect(waste).toMatchObject({ fork_closed_unmerged: 2, verifier_runs: 1, estimated_wasted_gate_a_runs: 1 });
    expect(waste.wasted_verifier_ms).toBeGreaterThan(0);
    expect((await project.run("forks", "waste", "--journal")).stdout).toContain("E1/T1: 2 attempts, 2 from forks");
  },
  SLOW,
);

test(
  "without a sandbox that starts, a fork's work is put off; with one, it wins and stops the ticket's own lane",
  async () => {
    const project = await openToForks(["ada"], { config: { lanes: 2 }, script: { implement: "stop_at own" } });
    project.offer("ada", "T1", { "T1.txt": "ada" });
    project.configure({ sandbox: ["false"] });
    expect((await project.drive("--no-deliver", "--once")).waitingOn).toMatchObject([{ kind: "environment" }]);
    expect(ofType(await project.events(), "fork-admitted")).toEqual([]);

    const worker = start(project.elsewhere(), "work");
    await project.agent.reached("own");
    project.configure({ sandbox: MARKING_SANDBOX });
    expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });

    expect(await worker).toMatchObject({ exitCode: 0 });
    expect(mergesOn(project)).toEqual(["T1"]);
    expect(project.git("show", "epic/E1:T1.txt")).toBe("ada");
  },
  SLOW,
);

test(
  "two offers that pass alone and fail together are caught before the second merge",
  async () => {
    const project = await openToForks(["ada", "bob"], {
      tickets: { T1: {}, T2: {} },
      config: { lanes: 2, verify: "! test -e a -a -e b" },
    });
    project.offer("ada", "T1", { a: "" });
    project.offer("bob", "T2", { b: "" });
    await project.drive("--no-deliver", "--once");

    expect(mergesOn(project)).toHaveLength(1);
    expect(refusals(await project.events())).toEqual([expect.stringMatching(/ verify$/)]);
  },
  SLOW,
);

test(
  "a fork's work takes the team's checks, with commands in the sandbox, and a failure goes back to the fork",
  async () => {
    const checks = [
      { name: "drafts", run: 'test -z "$API_TOKEN" && test ! -e draft' },
      { name: "sense", prompt: "Does it make sense?" },
    ];
    const project = await openToForks(["ada", "bob"], { config: { checks }, env: { API_TOKEN: "kept-from-forks" } });
    project.offer("ada", "T1", { draft: "" });
    project.offer("bob", "T1", { "T1.txt": "bob" });
    await project.drive("--no-deliver", "--once");

    const events = await project.events();
    expect(ofType(events, "fork-refused")).toMatchObject([
      { owner: "ada", why: expect.stringContaining("check drafts") },
    ]);
    expect(project.agent.calls().slice(0, 2)).toEqual(["T1 check", "T1 review"]);
    expect((await project.status()).tickets).toMatchObject([
      { state: "merged", attempts: 0, checks: checks.map(({ name }) => ({ name, outcome: "passed" })) },
    ]);
  },
  SLOW,
);

test.runIf(needs("bubblewrap", starts, "Install it, on Linux."))(
  "under bubblewrap a fork's code gets no secret, and leaves no trace in Drover's clone",
  async () => {
    const check = [
      'test -z "$API_TOKEN" && test ! -e .env && test ! -e "$HOME/diary"',
      `net=$(readlink /proc/self/ns/net) && test "$net" != '${readlinkSync("/proc/self/ns/net")}'`,
      "test -e built && git status --short >/dev/null",
      "mkdir -p locked/in && chmod 0 locked",
    ];
    const project = await openToForks(
      ["ada"],
      {
        env: { API_TOKEN: "a dummy" },
        config: {
          sandbox: "bubblewrap",
          agent: { kind: "command", run: [process.execPath, EXAMPLE_AGENT] },
          copy: [".env"],
          setup: "test ! -e check.sh || touch built",
          verify: "test ! -e check.sh || sh -ex check.sh",
          // The fork writes the script that `verify` runs, which this guard would stop.
          guards: { protected: "off" },
          seamBudget: 3,
        },
      },
      ({ directory, home }) => {
        writeFiles(directory, { ".env": "SECRET=dummy" });
        writeFiles(home, { diary: "" });
      },
    );
    project.offer("ada", "T1", { "check.sh": check.map((line) => `${line} || exit 1`).join("\n") });
    await project.drive("--no-deliver", "--once");

    expect(ofType(await project.events(), "fork-refused")).toEqual([]);
    expect(mergesOn(project)).toEqual(["T1"]);
    const clone = spawnSync("sh", ["-c", 'echo "$0"/projects/*/clone.git', project.state]).stdout.toString().trim();
    expect(readdirSync(join(clone, "info"))).not.toContain("exclude");
  },
  SLOW,
);

test(
  "a volunteer leases through the driver's sequencer, and mends what the driver's review finds",
  async () => {
    const findings = says({ status: "findings", findings: ["Say please."] });
    const project = createProject({
      config: { pollEvery: "1s", sandbox: MARKING_SANDBOX, leases: "log+../remote.git" },
      script: { review: `case $HOME in */ada-machine/*) ;; *) grep -q fix T1.txt || ${findings};; esac` },
    });
    const ada = project.elsewhere("ada");
    const keyOf = async (machine: typeof ada, agent: string) => {
      const file = join(machine.home, "key.json");
      const { publicKey } = await machine.json("lease", "keygen", "--agent", agent, "--out", file);
      Object.assign(machine.env, { DROVER_IDENTITY: file });
      return publicKey;
    };
    const [, key] = await Promise.all([keyOf(project, "driver"), keyOf(ada, "ada-1")]);
    await project.json("lease", "init");
    await project.signoff();
    const fork = makeFork(project, "ada");
    const unwelcome = await ada.run("work", "--fork", fork);
    expect(unwelcome).toMatchObject({ exitCode: 3, stderr: expect.stringContaining("takes no work from forks") });
    const member = ["--owner", "ada", "--public-key", key, "--fork", fork, "--reason", "joined"];
    await project.json("lease", "roster", "add", "ada-1", ...member);

    const [volunteered] = await Promise.all([start(ada, "work", "--fork", fork), project.drive("--no-deliver")]);

    expect(volunteered).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("Your work on T1 is merged.") });
    expect(project.agent.prompt("T1 fix")).toContain("Say please.");
    expect(refusals(await project.events())).toEqual(["ada review"]);
    expect((await project.run("lease", "export")).stdout).toMatch(/"acquired".*"ada-1"/);
    expect(existsSync(join(project.remote, "refs/heads/ticket/E1/T1"))).toBe(false);
  },
  SLOW,
);
