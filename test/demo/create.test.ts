import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { resultSchema } from "../../src/agents/result-schema.js";
import type { Role } from "../../src/agents/roles.js";
import { loadConfig } from "../../src/config/load.js";
import { createDemo } from "../../src/demo/create.js";
import { filesTracker } from "../../src/trackers/files.js";
import { checkGraph } from "../../src/trackers/graph.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const PACKAGE = join(import.meta.dirname, "../..");

/** Plays one step by the command agent's protocol. */
function stepsOf([program = "", ...args]: string[], cwd: string) {
  const exchange = scratch();
  return async (role: Role, ticket = "", input = "# A prompt") => {
    const [result, artifact] = [join(exchange, `${ticket}.${role}.json`), join(exchange, `${ticket}.${role}.md`)];
    const env = { DROVER_ROLE: role, DROVER_TICKET: ticket, DROVER_RESULT: result, DROVER_ARTIFACT: artifact };
    await execa(program, args, { cwd, env, input });
    expect(existsSync(artifact)).toBe(role === "spec" || role === "plan");
    return resultSchema(role).parse(JSON.parse(readFileSync(result, "utf8")));
  };
}

async function demo() {
  const root = join(scratch(), "the demo");
  await createDemo(root, "stand-in");
  const config = await loadConfig(root);
  const passes = async () => !(await execa(config.verify, { shell: true, cwd: root, reject: false })).failed;
  return { root, passes, step: stepsOf(config.roles.fix.agent.run ?? [], root) };
}

test("the demo is one clean commit with a diamond of tickets, with no identity and a broken signer", async () => {
  const home = scratch();
  writeFiles(home, {
    config: `[commit]\ngpgsign=true\n[gpg]\nprogram=false\n[user]\nuseConfigOnly=true\n[core]\nexcludesFile=${home}/ignore`,
    ignore: "*.txt",
  });
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(home, "config"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { root, passes } = await demo();
  expect(git(root, "rev-list", "--count", "main")).toBe("1");
  expect(git(root, "status", "--porcelain", "--ignored")).toBe("");
  expect(await passes()).toBe(true);
  const epic = await filesTracker(root, "epics").read("E1");
  checkGraph(epic);
  expect(epic.tickets.map(({ blockedBy }) => blockedBy)).toEqual([[], ["T1"], ["T1"], ["T2"], ["T3", "T4"]]);
});

test("the stand-in builds the program, with one finding and one failed verify on the way", async () => {
  const { root, passes, step } = await demo();
  const story: string[] = [];
  for (const ticket of ["T1", "T2", "T3", "T4", "T5"]) {
    for (const role of ["spec", "plan", "implement", "docs"] as const) {
      expect(await step(role, ticket)).toMatchObject({ status: "done", summary: expect.stringContaining("stand-in") });
    }
    if ((await step("review", ticket)).status === "findings") {
      story.push(`${ticket} has findings`);
      await step("fix", ticket);
      expect(await step("review", ticket)).toMatchObject({ status: "done" });
    }
    if (!(await passes())) {
      story.push(`${ticket} fails verify`);
      await step("fix", ticket);
      expect(await passes()).toBe(true);
    }
  }
  expect(story).toEqual(["T2 has findings", "T3 fails verify"]);
  const { stdout } = await execa("node", ["tally.js", "trip.txt"], { cwd: root });
  expect(stdout).toContain("Cy pays Ada 33.33");
  expect(readFileSync(join(root, "README.md"), "utf8")).toContain(stdout);
});

test("the stand-in records a decision once, and does not pretend to do what it has no script for", async () => {
  const { step } = await demo();
  const first = await step("coherence", "T1");
  expect(first).toMatchObject({ verdict: "ALIGNED", decisions: [{ affects: ["T2", "T3"] }] });
  expect(await step("coherence", "T1", JSON.stringify(first))).toMatchObject({ decisions: [] });
  expect(await step("implement", "T9")).toMatchObject({ status: "blocked" });
});

test.each(["claude", "codex"] as const)("a demo for %s names it, and a folder in use is refused", async (kind) => {
  const root = scratch();
  await createDemo(root, kind);
  await expect(createDemo(root, "stand-in")).rejects.toMatchObject({ exitCode: 2 });
  expect(await loadConfig(root)).toMatchObject({ process: "light", roles: { implement: { agent: { kind } } } });
});

test("the example agent does the least that each role needs", async () => {
  const root = scratch();
  const step = stepsOf(["node", join(PACKAGE, "examples/command-agent.mjs")], root);
  for (const role of ["spec", "implement", "review"] as const)
    expect(await step(role, "T1")).toEqual({ status: "done" });
  expect(existsSync(join(root, "T1.txt"))).toBe(true);
  expect(await step("coherence", "T1")).toEqual({ status: "done", verdict: "ALIGNED" });
});
