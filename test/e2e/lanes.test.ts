import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { scratch } from "../support/repository.js";

test("each setup has one teardown in its own lane: in a drive, in doctor, and after a crash", async () => {
  const log = join(scratch(), "log");
  const tell = (what: string) => `echo "${what} $DROVER_LANE $DROVER_PORT $PWD" >>'${log}'`;
  const project = createProject({
    config: {
      setup: tell("setup"),
      verify: tell("verify"),
      // It wrecks the worktree, and fails.
      teardown: `${tell("teardown")}; rm -f *.txt; touch torn-down; echo no such container; exit 1`,
    },
    script: { implement: `${tell("agent")}; echo $N >attempt-$N.txt; [ $N = 3 ] || stop_at working$N` },
  });
  /** The worktrees that are set up now. It fails if anything ran out of turn, or in another lane. */
  function standing() {
    const up = new Map<string, string>();
    for (const line of readFileSync(log, "utf8").trim().split("\n")) {
      const [what, lane, port, worktree] = line.split(" ");
      expect(up.get(worktree), line).toBe(what === "setup" ? undefined : `${lane} ${port}`);
      if (what === "teardown") up.delete(worktree);
      else up.set(worktree, `${lane} ${port}`);
      expect(new Set(up.values()).size, line).toBe(up.size);
    }
    return [...up.keys()].map((path) => path.split("/").at(-2));
  }
  async function crashAt(place: string) {
    const driver = project.run("drive");
    await project.agent.reached(place);
    driver.kill("SIGKILL");
    await driver;
    expect(standing()).toContain("ticket-T1");
  }

  await project.run("doctor", "--skip", "models", "notify", "push");
  expect(readFileSync(log, "utf8")).toMatch(/^setup \d+ \d+ .*\nverify .*\nteardown .*\n$/);
  await project.signoff();
  await crashAt("working1");
  expect((await project.run("janitor")).stderr).toMatch(/teardown failed in lane \d+.*\nno such container/);
  expect(standing()).toEqual([]);
  await crashAt("working2");
  await project.drive();

  expect(standing()).toEqual([]);
  expect(await project.status()).toMatchObject({ state: "ready-for-human-merge", tickets: [{ attempts: 0 }] });
  const files = project.git("ls-tree", "--name-only", "epic/E1").split("\n");
  expect(files).toEqual(expect.arrayContaining(["attempt-1.txt", "attempt-2.txt", "attempt-3.txt"]));
  expect(files).not.toContain("torn-down");
});
