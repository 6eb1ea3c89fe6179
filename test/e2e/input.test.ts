import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, jsonLines } from "../support/project.js";
import { writeFiles } from "../support/repository.js";

test("a file saved with a byte-order mark, CRLF or other spellings is recorded as the clean one", async () => {
  const project = createProject({ tickets: { T1: {}, T2: { blockedBy: ["T1"] } } });
  await project.signoff();
  const messy = (text: string) => `\uFEFF\n\n${text}`.replaceAll("\n", "\r\n");
  const config = readFileSync(join(project.directory, "drover.yaml"), "utf8");
  writeFiles(project.directory, {
    "drover.yaml": messy(config.replace("verify:", "Verify:")),
    "epics/E1/T2.md": messy("---\nTitle: Ticket T2\nblocked_by: T1\n---\nWrite T2.txt.\n"),
  });
  expect(await project.json("sync", "E1")).toMatchObject({ changed: false });
});

test.each([
  ["a cycle", "epics/E1/T1.md", "---\nblockedBy: T2\n---\n# One", /T[12]\.md.*T1.*T2/],
  ["an unknown blocker", "epics/E1/T1.md", "---\nblockedBy: T9\n---\n# One", /T1\.md.*"T9"/],
  ["bad YAML in a ticket", "epics/E1/T1.md", "---\nblockedBy: [T2\n---\n# One", /T1\.md:\d/],
  ["an id that git cannot use", "epics/E1/a..b.md", "# One", /a\.\.b\.md/],
  ["a ticket past the size limit", "epics/E1/T1.md", "x".repeat(2 ** 21), /T1\.md.*[KM]iB/],
  ["an unknown key in the config", "drover.yaml", "verify: x\nlames: 2\n", /drover\.yaml:2.*lames/],
])("%s exits 2, names the file and the cause, and writes nothing", async (_, path, text, message) => {
  const project = createProject({ tickets: { T1: {}, T2: { blockedBy: ["T1"] } } });
  writeFiles(project.directory, { [path]: text });
  const { exitCode, stdout } = await project.run("signoff", "E1", "--json");
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout)).toEqual({
    error: { code: "usage", message: expect.stringMatching(message), hint: expect.stringMatching(/\w/) },
  });
  expect(project.git("branch", "--format=%(refname:short)")).toBe("main");
});

test("sync records what changed, and refuses a bad edit whole", async () => {
  const project = createProject({ tickets: { T1: {}, T2: {}, T3: {} } });
  await project.signoff();
  rmSync(join(project.directory, "epics/E1/T3.md"));
  writeFiles(project.directory, {
    "epics/E1/T1.md": "# A new title\n",
    "epics/E1/T4.md": "---\nblockedBy: T9\n---\n# Four",
  });
  const journal = project.git("rev-parse", "drover/journal/E1");
  expect(await project.run("sync", "E1")).toMatchObject({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringContaining("T4.md"),
  });
  expect(project.git("rev-parse", "drover/journal/E1")).toBe(journal);

  writeFiles(project.directory, { "epics/E1/T4.md": "# Four\n" });
  expect((await project.run("status", "E1")).stdout).toContain("drover sync E1");
  const { events } = await project.json("sync", "E1");
  expect(events).toMatchObject([
    { type: "ticket-recorded", ticket: "T1" },
    { type: "ticket-recorded", ticket: "T4" },
    { type: "ticket-recorded", ticket: "T3" },
    { type: "cancelled", ticket: "T3" },
  ]);
  expect(await project.elsewhere().status()).toMatchObject({
    tickets: [{ title: "A new title" }, { id: "T2" }, { state: "cancelled" }, { title: "Four" }],
  });
});

test("bad usage exits 2 and a remote that is gone exits 4, and drive's last line is always its exit", async () => {
  const project = createProject({ config: { outageLimit: "1s" } });
  const outcome = async (...args: string[]) => {
    const { exitCode, stdout } = await project.run(...args, "--json");
    return [exitCode, ...jsonLines(stdout).map((line) => line.error?.code ?? line.exit ?? line.kind)];
  };
  expect(await outcome("drive")).toEqual([0, "no-op"]);
  expect(await outcome("hold", "E1", "T1")).toEqual([2, "usage"]);
  expect(await outcome("drive", "E9")).toEqual([2, "usage", "error"]);
  expect(await outcome("drive", "--lanes", "0")).toEqual([2, "usage", "error"]);
  expect(await outcome("work", "--lanes", "0")).toEqual([2, "usage", "error"]);
  expect(await outcome("rule-coherence", "abc", "approve")).toEqual([2, "usage", "error"]);

  renameSync(project.remote, `${project.remote}.gone`);
  expect(await outcome("status", "E1")).toEqual([4, "unavailable"]);
  expect(await outcome("drive")).toEqual([4, "error", "unavailable", "error"]);
});

test("a half-written draft does not hide the epic that is under way", async () => {
  const project = createProject();
  writeFiles(project.directory, { "epics/E2/epic.md": "# Next\n", "epics/E2/T1.md": "---\nblockedBy: [\n---\n" });
  expect(await project.run("status")).toMatchObject({ exitCode: 2 });

  await project.signoff();
  const warnings = [expect.stringContaining("epics/E2/T1.md")];
  expect(await project.json("status")).toMatchObject({ epic: "E1", state: "active", warnings });
});

test.each([
  [["signoff", "epics/E1/"], "Give the id alone"],
  [["revise", "E1", "- Make it blue"], "Put -- before"],
  [["drive", "--dry-run"], "has a sign-off on record"],
])("a slip such as %j is told what is wrong", async (words, advice) => {
  const { stdout, stderr } = await createProject().run(...words);
  expect(`${stdout}${stderr}`).toContain(advice);
});
