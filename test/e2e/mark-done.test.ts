import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { writeFiles } from "../support/repository.js";

test("once a person has merged the epic, sync offers to mark the finished tickets' files, and only those", async () => {
  const saved = (status: string) =>
    `\ufeff---\r\npriority: high\r\nrepo: other\r\nstatus: ${status}\r\n---\r\n# First\r\n`;
  const project = createProject({ tickets: { T1: {}, T2: {}, T3: {} }, files: { "epics/E1/T2.md": saved("To do") } });
  const path = (id: string) => join(project.directory, `epics/E1/${id}.md`);
  expect((await project.signoff()).warnings).toEqual([expect.stringContaining('T2.md: the key "repo" does nothing')]);
  await project.json("cancel", "E1", "T3");
  await project.drive();
  expect(project.agent.calls()[0]).toBe("T2 implement");
  expect(await project.run("sync", "E1", "--mark-done")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("not merged yet"),
  });

  project.git("update-ref", "refs/heads/main", "epic/E1");
  const others = ["T1", "T3"].map((id) => `${readFileSync(path(id), "utf8")}${id === "T1" ? "And more.\n" : ""}`);
  writeFiles(project.directory, { "epics/E1/T1.md": others[0] });
  chmodSync(path("T2"), 0o664);
  expect((await project.run("sync", "E1")).stdout).toContain("To mark them done: drover sync E1 --mark-done");
  expect(readFileSync(path("T2"), "utf8")).toBe(saved("To do"));

  expect(await project.json("sync", "E1", "--mark-done")).toMatchObject({
    changed: true,
    marked: ["epics/E1/T2.md"],
    warnings: [expect.stringContaining("T1.md is left open")],
  });
  expect([readFileSync(path("T2"), "utf8"), statSync(path("T2")).mode & 0o777]).toEqual([saved("done"), 0o664]);
  expect(["T1", "T3"].map((id) => readFileSync(path(id), "utf8"))).toEqual(others);
});
