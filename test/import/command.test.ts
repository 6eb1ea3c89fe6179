import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DroverError } from "../../src/errors.js";
import { checkForLists, withPointer } from "../../src/import/pointer.js";
import { openProject } from "../../src/index.js";
import { useEnv } from "../support/hosting/services.js";
import { createProject } from "../support/project.js";
import { SAMPLES } from "./samples.js";
import { folderWith } from "./support.js";

const KIRO = SAMPLES.kiro.files[".kiro/specs/shop/tasks.md"];

test("sign-off refuses a checklist, and the command that it names gives an epic that signs off", async () => {
  const project = createProject({ files: { "epics/E1/tasks.md": KIRO } });
  const refused = await project.run("signoff", "E1");
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("drover import epics/E1/tasks.md") });

  const { stdout } = await project.run("-C", join(project.directory, "epics"), "import", "E1/tasks.md");
  expect(stdout).toContain("Read epics/E1/tasks.md (Kiro): 7 tasks, 3 finished, as 3 tickets of E1-2.");
  expect(stdout).toContain("T4  open       Cart (after T3)");
  const signed = await project.run("signoff", "E1-2", "--json");
  expect(JSON.parse(String(signed.stdout))).toMatchObject({ tickets: 3, warnings: [] });
});

test("a refusal points to the list that was named, that lies in the epic, or that the project has", () => {
  const { root } = folderWith({
    ...SAMPLES.kiro.files,
    ...SAMPLES.beads.files,
    "epics/B/task-1 - A.md": "",
    "epics/E1/epic.md": "",
  });
  const hintFor = (epic: string) =>
    (withPointer(new DroverError("usage", "No.", "Fix it."), root, "epics", epic) as DroverError).hint;
  expect(hintFor(".beads/issues.jsonl")).toMatch(/list of Beads.*drover import .beads\/issues.jsonl$/);
  expect(hintFor("shop")).toMatch(/drover import .kiro\/specs\/shop\/tasks.md$/);
  expect(hintFor("B")).toMatch(/list of Backlog.md.*drover import epics\/B$/);
  expect(hintFor("E1")).toBe("Fix it.");
});

test("other lists in an epic's folder get a warning, and a ticket's own checklist does not", () => {
  const { root } = folderWith({
    "epics/E1/prd.json": SAMPLES.ralph.files["scripts/ralph/prd.json"],
    "epics/E1/T1.md": KIRO,
    "epics/E1/T2.md": "# Cart\n\n## Steps\n- [ ] Add\n\n## Acceptance\n- [ ] It adds up\n",
    "epics/E2/tasks.md": KIRO,
  });
  expect(checkForLists(root, "epics", "E1", false)).toEqual([
    expect.stringContaining("drover import epics/E1/prd.json"),
    expect.stringContaining("drover import epics/E1/T1.md"),
  ]);
  expect(checkForLists(root, "epics", "E2", true)).toEqual([
    expect.stringContaining("drover import epics/E2/tasks.md"),
  ]);
});

test("the library imports from the repository's root, to the tracker's folder", async () => {
  const { directory, env } = createProject({
    files: SAMPLES.ralph.files,
    config: { tracker: { kind: "files", dir: "work" } },
  });
  useEnv(env);
  const project = await openProject(directory);
  onTestFinished(() => project.close());
  expect(await project.import("scripts/ralph")).toMatchObject({ format: "ralph", folder: "work/shop", tickets: 3 });
});
