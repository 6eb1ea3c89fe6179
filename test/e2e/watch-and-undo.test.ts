import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../src/clock.js";
import { janitor } from "../../src/project/janitor.js";
import { openContext } from "../../src/project/open.js";
import { command, signedOffJournal } from "../../src/project/steer.js";
import { BIN } from "../support/cli.js";
import { createProject, jsonLines, until } from "../support/project.js";
import { git } from "../support/repository.js";

const DAY_MS = 86_400_000;

afterEach(() => void vi.unstubAllEnvs());

test("a person watches an agent, restarts it with a note, finishes its ticket by hand, and closes the epic", async () => {
  // Only a nudge can wake this driver in time.
  const project = createProject({ config: { pollEvery: "1h", retryCeiling: 1 } });
  const own = `"${process.execPath}" "${BIN}" --json -C "${project.directory}"`;
  project.agent.script({
    implement: `echo $N >>T1.txt; printf 'run %s\\033[31m\\n' $N
      [ $N = 1 ] || ${own} close E1 >"$STAND_IN/said"
      stop_at run-$N`,
  });
  await project.signoff();
  const following = project.run("log", "E1", "T1", "--follow");
  onTestFinished(() => void following.kill());
  let seen = "";
  following.stdout?.on("data", (chunk) => {
    seen += chunk;
  });
  const driving = project.drive();
  await until(() => seen.includes("    agent | run 1\n"));

  await project.json("tell", "E1", "T1", "Use UTC.", "--now");
  await project.agent.reached("run-2");
  expect(project.agent.prompt("T1 implement", 2)).toContain("Use UTC.");
  expect(jsonLines(readFileSync(join(project.agent.folder, "said")))).toMatchObject([{ error: { code: "denied" } }]);

  const { advice } = await project.json("take", "E1", "T1");
  expect(await driving).toMatchObject({ waitingOn: [{ kind: "taken", ticket: "T1" }] });
  const [fetch, enter, push] = advice.filter((line: string) => line.startsWith("  git"));
  const commit = "echo mine >>T1.txt; git -c user.name=A -c user.email=a@example.com commit -qam Finish";
  await execa("sh", ["-ec", [fetch, enter, commit, push].join("\n")], {
    cwd: project.directory,
    env: project.env,
    extendEnv: false,
  });
  await project.json("hand-back", "E1", "T1");
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("show", "epic/E1:T1.txt")).toBe("1\n2\nmine");
  expect(project.agent.calls().filter((call) => call === "T1 implement")).toHaveLength(2);

  await project.json("close", "E1");
  expect((await following).exitCode).toBe(0);
  expect(seen).toMatch(/run 1\n.*Use UTC\..*implementation stopped.*agent \| run 2\n.*taken by a person.*merged as/s);

  vi.stubEnv("DROVER_STATE_DIR", project.state);
  const context = await openContext(project.directory);
  onTestFinished(() => context.close());
  const sweptAfter = async (days: number) => {
    context.ports.clock = { ...systemClock, now: () => Date.now() + days * DAY_MS };
    return (await janitor(context)).repairs.removedBranches;
  };
  expect([await sweptAfter(13), await sweptAfter(15)]).toEqual([[], ["epic/E1", "ticket/E1/T1"]]);
});

test("a revert by command and a person's `git revert` both leave the count of merged tickets", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
    config: { retryCeiling: 1 },
    files: { "shared.txt": "start\n" },
    script: { implement: "echo $DROVER_TICKET >>shared.txt", resolve: "printf 'start\\nT2\\n' >shared.txt" },
  });
  await project.signoff();
  await project.drive();
  const { tickets } = await project.status();
  expect((await project.run("revert", "E1", "T1")).stdout).toContain("stay unless you revert them too: T2");
  await project.drive();
  const calls = project.agent.calls().filter((call) => call.startsWith("revert-T1"));
  expect(calls).toEqual(["revert-T1 resolve", "revert-T1 review", "revert-T1 coherence"]);
  expect(project.git("show", "epic/E1:shared.txt")).toBe("start\nT2");
  expect(project.git("ls-tree", "--name-only", "epic/E1", "T1.txt", "T2.txt")).toBe("T2.txt");

  // They keep a line of the ticket's, so that only the message can tell.
  const theirs = project.elsewhere().directory;
  git(theirs, "checkout", "epic/E1");
  git(theirs, "revert", "--no-edit", "--mainline=1", "--strategy-option=ours", tickets[1].mergeSha);
  git(theirs, "push", "origin", "epic/E1");
  const { stdout } = await project.run("status", "E1");
  expect(stdout).toContain("active · 0 of 0 tickets merged, 2 reverted");
  expect(stdout).toMatch(/T1 +reverted.*T2 +reverted.*revert-T1 +merged/s);
});

test("status counts a person's revert on the offered branch before any drive has seen it", async () => {
  const project = createProject({ config: { history: "linear" } });
  await project.signoff();
  const { branch } = await project.drive().then(() => project.status());
  const theirs = project.elsewhere().directory;
  git(theirs, "checkout", branch);
  const statusAfterRevert = async () => {
    git(theirs, "revert", "--no-edit", "HEAD");
    git(theirs, "push", "origin", branch);
    return project.status();
  };
  expect(await statusAfterRevert()).toMatchObject({ state: "active", tickets: [{ closedAs: "reverted" }] });
  expect(await statusAfterRevert()).toMatchObject({
    tickets: [{ state: "merged" }],
    waitingOn: [{ why: expect.stringContaining("is not as it was verified"), command: "drover drive E1" }],
  });
});

test("an agent's work that is saved during a hand-back does not pass for the person's finished work", async () => {
  const project = createProject();
  await project.signoff();
  vi.stubEnv("DROVER_STATE_DIR", project.state);
  const context = await openContext(project.directory);
  onTestFinished(() => context.close());
  await command(context, "E1", { command: "take", ticket: "T1" });
  const branch = "ticket/E1/T1";
  const base = project.git("rev-parse", "main");
  project.git("branch", branch, base);
  // It stands in for a run that pushes a step's work with its record.
  const run = await signedOffJournal(context, "E1");
  const save = (head: string) =>
    run.append({ kind: "observer", name: "a run" }, () => [
      { type: "committed", ticket: "T1", head, base, by: "agent", conflicts: [] },
    ]);
  await save(base);

  const { remote } = context.ports;
  const push = remote.push.bind(remote);
  vi.spyOn(remote, "push").mockImplementationOnce(async (moves) => {
    await save(project.push(branch, { "half.txt": "Half." }));
    return push(moves);
  });
  const { events } = await command(context, "E1", { command: "hand-back", ticket: "T1" });
  expect(events).toEqual([{ type: "handed-back", ticket: "T1", finished: false }]);
});
