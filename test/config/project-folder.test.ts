import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initialise } from "../../src/config/init.js";
import { loadConfig, loadForkSettings } from "../../src/config/load.js";
import { findProject, projectAt } from "../../src/config/project-folder.js";
import { readHabits } from "../../src/project/read-habits.js";
import { git, scratch, writeFiles } from "../support/repository.js";

function repository(files: Record<string, string>) {
  const outside = realpathSync(scratch());
  writeFiles(outside, { "drover.yaml": "verify: outside\n" });
  writeFiles(join(outside, "top"), files);
  git(join(outside, "top"), "init");
  return join(outside, "top");
}

test("the nearest drover.yaml is the project, and none above the repository is", async () => {
  const top = repository({ "a/drover.yaml": "", "a/b/drover.yaml": "", "a/b/c/d": "", "a/x/y": "", "z/y": "" });
  const found = await Promise.all(["a/b/c", "a/b", "a/x", "z", ""].map((start) => findProject(join(top, start))));
  expect(found.map(({ folder }) => folder)).toEqual(["a/b", "a/b", "a", undefined, undefined]);
});

test("a project's paths count from its folder, and may not leave the repository", async () => {
  const top = repository({
    "apps/(web)/drover.yaml": `verify: x
copy: [.env, ../../.npmrc]
protect: [db/**, "!db/notes.md", /infra/]
tests: ["**/*.check.ts"]
leases: sqlite:leases.db
agent: { run: [./agent.sh] }`,
    "apps/bad/drover.yaml": "verify: x\ncopy: [../../../secret]\n",
  });
  const config = await loadConfig(top, "apps/(web)");
  expect(config).toMatchObject({
    tracker: { dir: "apps/(web)/epics" },
    prompts: "apps/(web)/.drover/prompts",
    artifacts: "apps/(web)/docs/epics",
    copy: ["apps/(web)/.env", ".npmrc"],
    protect: ["apps/\\(web\\)/db/**", "!apps/(web)/db/notes.md", "apps/(web)/infra/"],
    tests: ["apps/\\(web\\)/**/*.check.ts"],
    forks: { allowedPaths: ["apps/\\(web\\)/**"] },
    leases: `sqlite:${top}/apps/(web)/leases.db`,
    roles: { implement: { agent: { run: [`${top}/apps/(web)/agent.sh`] } } },
  });
  expect((await loadForkSettings(join(top, "apps/(web)"), "apps/(web)")).forks).toEqual(config.forks);
  await expect(loadConfig(top, "apps/bad")).rejects.toThrow(/^apps\/bad\/drover.yaml:2: .*inside the repository/);
});

test("init can make a package a project, from the package's own files", async () => {
  const top = repository({ "api/Makefile": "test:\n\ttrue\n", "api/.env": "", ".env": "", ".gitignore": ".env\n" });
  git(top, "add", "--all");
  const { checkout } = await findProject(top);
  expect(await initialise(projectAt(checkout, join(top, "api")), undefined, readHabits)).toMatchObject({
    written: ["drover.yaml", "epics/E1"],
  });
  expect(await loadConfig(top, "api")).toMatchObject({ verify: "make test", copy: ["api/.env"] });
});
