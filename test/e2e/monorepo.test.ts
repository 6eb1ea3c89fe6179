import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { createProject, epicFiles } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

test("a project at the top and one in a folder are driven side by side, and each sees only its own epics", async () => {
  const project = createProject({
    script: {
      "T1 implement": "stop_at top",
      "A1 implement": "cat ../../.env >/dev/null && echo stray >stray.txt && stop_at inner",
    },
    files: { ".gitignore": ".env\n" },
  });
  const folder = "packages/my [api]";
  const config = { verify: "test -e marker", process: "light", agent: project.agent.config, copy: ["../../.env"] };
  const epics = { ...epicFiles("API", { A1: { files: ["A*.txt"] } }), ...epicFiles("E1", { X1: {} }) };
  writeFiles(join(project.directory, folder), { "drover.yaml": stringify(config), marker: "", "src/a": "", ...epics });
  writeFiles(project.directory, { ".env": "" });
  git(project.directory, "add", "--all");
  git(project.directory, "commit", "--message=Add a package");
  git(project.directory, "push", "origin", "main");
  const inner = ["-C", `${folder}/src`];

  await project.signoff();
  expect(await project.run(...inner, "signoff", "E1")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("The id E1 is used by the project at the top of the repository."),
  });
  expect((await project.json(...inner, "signoff", "API")).warnings).toEqual([expect.stringContaining("upgraded")]);
  const versions = ["E1", "API"].map(
    (id) => JSON.parse(project.git("log", "--format=%b", `drover/journal/${id}`)).version,
  );
  expect(versions).toEqual([1, 2]);

  const drives = [project.drive(), project.json(...inner, "drive")];
  await Promise.all([project.agent.reached("top"), project.agent.reached("inner")]);
  const { leases } = await project.json(...inner, "lease", "list");
  expect(
    leases
      .map(({ unit }) => unit)
      .filter((unit) => unit.startsWith("driver:"))
      .sort(),
  ).toEqual([expect.stringMatching(/^driver:[\da-f]{12}$/), expect.stringMatching(/^driver:[\da-f]{12}-[\da-f]{12}$/)]);
  for (const name of ["top", "inner"]) project.agent.release(name);
  await Promise.all(drives);

  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt");
  expect(project.git("diff", "--name-only", "main", "epic/API")).toBe(`${folder}/A1.txt\n${folder}/stray.txt`);
  expect(project.agent.prompt("A1 implement")).toContain(folder);
  expect((await project.json("status")).epics).toMatchObject([{ epic: "E1", state: "ready-for-human-merge" }]);
  expect((await project.json(...inner, "status")).epics).toMatchObject([
    { epic: "API", tickets: [{ guards: [{ guard: "scope", paths: [`${folder}/stray.txt`] }] }] },
    { epic: "E1", tickets: [{ id: "X1" }], warnings: [expect.stringContaining("Rename this epic")] },
  ]);
  expect((await project.run("drive", "API")).stderr).toContain(`The id API is used by the project in ${folder}.`);
  expect(await project.json("janitor")).toMatchObject({ failures: [], findings: [{ epic: "E1" }] });
});
