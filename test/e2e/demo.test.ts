import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { drover } from "../support/cli.js";
import { jsonLines } from "../support/project.js";
import { git, scratch } from "../support/repository.js";

test("the demo reaches the merge gate with passing tests, and the base has not moved", {
  timeout: 400_000,
}, async () => {
  const root = scratch();
  const demo = join(root, "demo");
  mkdirSync(join(root, "home"));
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), DROVER_STATE_DIR: join(root, "state") };
  const { exitCode, stdout, stderr } = await drover(["demo", demo], { env, extendEnv: false });
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toContain("E1 is ready for you to merge.");
  expect(stderr).toContain("The model is a scripted stand-in.");
  expect(stderr).toContain("review has findings");
  expect(stderr).toContain("verify failed");
  expect(stderr).toMatch(/T4 .*The secrets guard: .*debug\.txt/);

  const [status] = jsonLines((await drover(["-C", demo, "status", "E1", "--json"], { env, extendEnv: false })).stdout);
  const merges = git(demo, "rev-list", "--first-parent", "--reverse", "epic/E1").split("\n");
  const placeOf = (id) => merges.indexOf(status.tickets.find((ticket) => ticket.id === id).mergeSha);
  expect(status.tickets).toHaveLength(5);
  for (const { id, blockedBy } of status.tickets)
    expect(placeOf(id)).toBeGreaterThan(Math.max(0, ...blockedBy.map(placeOf)));
  expect(status.summary).toContain("T4 was merged without something that a guard refused");
  expect(git(demo, "log", "--all", "--oneline", "-SmadeUp")).toBe("");
  expect(git(demo, "ls-tree", "epic/E1", "debug.txt")).toBe("");
  expect(status.register).toHaveLength(5);
  expect(git(demo, "rev-list", "--count", "main")).toBe("1");

  git(demo, "switch", "--detach", "epic/E1");
  const tests = await execa(process.execPath, ["--test", "--test-reporter=tap"], { cwd: demo, env, extendEnv: false });
  expect(Number(/^# pass (\d+)/m.exec(tests.stdout)?.[1])).toBeGreaterThan(5);
});
