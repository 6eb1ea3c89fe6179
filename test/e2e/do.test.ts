import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN } from "../support/cli.js";
import { createProject, installClaude, jsonLines } from "../support/project.js";
import { git } from "../support/repository.js";
import { everyObjectIn, madeUpToken } from "../support/secrets.js";

test("with no config and no remote, one command gives a verified branch, and goes on after kill -9", async () => {
  const project = createProject({
    remote: false,
    files: { "package.json": '{"scripts":{"test":"exit 1"}}' },
    script: { implement: 'if [ "$N" = 1 ]; then echo half >half.txt; stop_at implement; fi' },
  });
  const { directory, agent } = project;
  git(directory, "rm", "-r", "drover.yaml", "epics");
  git(directory, "commit", "--message=Before Drover");
  writeFileSync(join(directory, "README.md"), "My own edit.\n");
  installClaude(project);
  const text = "# Fix the `$(greeting)`\n\n- It says helo.";

  const doomed = project.run("do", "--verify", "test ! -e BROKEN", text);
  await agent.reached("implement");
  doomed.kill("SIGKILL");
  const { stderr } = await doomed;
  expect(stderr).toMatch(
    /changes that are not committed.*\n.*run the same command again, or: drover drive do-fix-the-/,
  );

  const later = await project.json("do", "--verify", "false", "A later task");

  const again = project.run("do", "--json");
  again.stdin?.end(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`);
  const exit = jsonLines((await again).stdout).at(-1);
  expect(exit).toMatchObject({ type: "exit", exit: "parked", state: "ready-for-human-merge" });
  expect(stderr).toContain(exit.epic);
  expect(git(directory, "diff", "--name-only", "main", exit.branch)).toBe("T1.txt\nhalf.txt");
  expect(agent.calls()).toEqual(["T1 implement", "T1 implement", "T1 review"]);
  expect(agent.prompt("T1 review")).toContain(text);
  expect(git(directory, "status", "--porcelain")).toContain("M README.md");
  expect(git(directory, "status", "--porcelain").split("\n")).toHaveLength(1);

  git(directory, "merge", exit.branch);
  expect((await project.run("status")).stdout).toMatch(
    new RegExp(`^${later.epic}: .*verify fails.*\\nMerged or closed: 1 task, which --json lists\\.$`, "s"),
  );
  expect((await project.run("signoff", "E1")).stderr).toContain("has no drover.yaml");
});

test("a task runs beside a live epic; it masks a secret, and refuses a worker and what is no task", async () => {
  const project = createProject({
    script: {
      implement: `if [ "$DROVER_EPIC" = E1 ]; then
        "${process.execPath}" "${BIN}" do "More work" 2>"$STAND_IN/refusal"; stop_at epic
      fi`,
    },
  });
  await project.signoff();
  const epic = project.drive();
  await project.agent.reached("epic");
  expect(readFileSync(join(project.agent.folder, "refusal"), "utf8")).toContain("Only a person may start a task");

  const token = madeUpToken();
  const exit = await project.json("do", `Login fails with ${token}`);
  expect(exit.state).toBe("ready-for-human-merge");
  expect(everyObjectIn(project.remote).includes(token)).toBe(false);
  project.agent.release("epic");
  expect(await epic).toMatchObject({ epic: "E1", state: "ready-for-human-merge" });
  expect(project.agent.calls().filter((call) => call === "T1 implement")).toHaveLength(2);

  const inputs = {
    "is empty": " \n",
    "longer than 256 KiB": "x".repeat(300_000),
    "as UTF-8": Buffer.from("Fix it", "utf16le"),
  };
  for (const [why, input] of Object.entries(inputs)) {
    const refused = project.run("do", "-");
    refused.stdin?.end(input);
    expect(await refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(why) });
  }
});
