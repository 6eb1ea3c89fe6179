import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { git } from "../support/repository.js";

test("sign-off warns of an unpushed commit, and a reviewer's push to the base is told everywhere", async () => {
  const project = createProject();
  const commit = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "--allow-empty", "-qm", "Mine"];
  git(project.directory, ...commit);
  expect((await project.run("signoff", "E1")).stdout).toContain("Your main has 1 commit not yet pushed");

  const push = `git ${commit.join(" ")} && git push -q '${project.remote}' HEAD:main`;
  project.agent.script({ "epic-review": `git checkout -q ${project.git("rev-parse", "main")} && ${push}` });
  await project.drive();

  const said = `before the epic was merged: ${project.git("rev-parse", "main").slice(0, 10)}`;
  const { warnings, summary } = await project.status();
  const log = await project.run("log", "E1");
  for (const text of [warnings[0], summary, log.stdout]) expect(text).toContain(said);
});
