import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

test("the merge command works in a shallow clone whose base has fallen behind", async () => {
  const project = createProject();
  git(project.root, "clone", "--depth=1", "--branch=main", `file://${project.remote}`, "shallow");
  await project.signoff();
  const { waitingOn } = await project.drive();
  project.push("main", { "later.txt": "A teammate's work.\n" });

  writeFiles(project.home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n[pull]\nrebase = true\n" });
  const options = { cwd: join(project.root, "shallow"), env: project.env, extendEnv: false };
  await execa("sh", ["-c", waitingOn[0].command], options);
  expect(await project.status()).toMatchObject({ state: "merged" });
  expect(project.git("ls-tree", "--name-only", "main")).toMatch(/T1\.txt.*later\.txt/s);
});
