import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { scratch } from "../support/repository.js";

test("warm worktrees go from ticket to ticket and outlive kill -9, and the janitor removes them", async () => {
  const log = join(scratch(), "log");
  const tell = (what: string) => `echo "${what} $PWD" >>'${log}'`;
  // Like a virtual environment, what setup makes works only at the path where it was made.
  const isClean = '[ "$(cat deps/*)" = "$PWD" ] && touch deps/left-behind';
  const project = createProject({
    tickets: { T1: {}, T2: {} },
    files: { ".gitignore": "deps/\n" },
    config: {
      setup: `${tell("setup")}; mkdir deps && echo "$PWD" >deps/path`,
      setupWhen: ["lock"],
      verify: `${tell("verify")}; ${isClean}`,
    },
    script: {
      implement: `${tell("agent")}; ${isClean} || exit 1; echo $N >$DROVER_TICKET-$N.txt; [ "$step$N" != "T2 implement1" ] || stop_at working`,
    },
  });
  const places = (what: string) =>
    [...readFileSync(log, "utf8").matchAll(new RegExp(`^${what} (.*)$`, "gm"))].map(([, path]) => path);

  await project.signoff();
  const driver = project.run("drive");
  await project.agent.reached("working");
  driver.kill("SIGKILL");
  await driver;
  expect(places("setup")).toHaveLength(2);
  await project.drive();

  expect(await project.status()).toMatchObject({
    state: "ready-for-human-merge",
    tickets: [{ attempts: 0 }, { attempts: 0 }],
  });
  expect(project.git("ls-tree", "--name-only", "epic/E1")).toContain("T2-1.txt\nT2-2.txt");
  expect([new Set(places("agent")).size, new Set(places("verify")).size]).toEqual([1, 1]);
  expect(places("agent")).not.toContain(places("verify")[0]);

  expect((await project.json("janitor")).repairs.removedWorktrees).toBe(2);
  const [home] = readdirSync(join(project.state, "projects"));
  expect(["warm", "runs"].flatMap((name) => readdirSync(join(project.state, "projects", home, name)))).toEqual([]);
});
