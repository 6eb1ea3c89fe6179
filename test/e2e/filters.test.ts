import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

const CLEAR = "readable-by-anyone";
const READY = { labels: ["ready-to-implement"] };

const everythingOn = (project: Project) => project.git("cat-file", "--batch-all-objects", "--batch");

test("in a clone without the filter, work and a spec under it stay on this machine, and other tickets go on", async () => {
  const project = createProject({
    tickets: { T1: READY, T2: {}, T3: READY },
    config: { process: "full", retryCeiling: 1 },
    files: {
      ".gitattributes": "vault/** filter=seal\ndocs/epics/**/*T2* filter=seal\ndocs/epics/**/T2/** filter=seal\n",
    },
    script: {
      "T1 implement": `mkdir vault; echo ${CLEAR} >vault/new.txt`,
      "T2 spec": `echo ${CLEAR} >"$DROVER_ARTIFACT"`,
    },
  });
  expect((await project.signoff()).warnings).toEqual([expect.stringContaining('"vault/**" (filter=seal)')]);
  const { waitingOn } = await project.drive();

  expect(everythingOn(project)).not.toContain(CLEAR);
  const whyOf = (id: string): string => waitingOn.find(({ ticket }) => ticket === id).why;
  expect(whyOf("T1")).toContain('"vault/new.txt" (filter=seal)');
  expect(whyOf("T2")).toMatch(/"docs\/epics\/.*" \(filter=seal\)/);
  expect(project.agent.calls()).not.toContain("T2 spec");
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T3.txt");
  const [, branch, clone = ""] = /the branch (\S+) of (\S+clone\.git)/.exec(whyOf("T1")) ?? [];
  expect(git(clone, "show", `${branch}:vault/new.txt`)).toBe(CLEAR);
});

test("work saved after a crash is not pushed if it is under a filter", async () => {
  const project = createProject({ config: { retryCeiling: 1 } });
  project.agent.script({ implement: `echo ${CLEAR} >key.pem; stop_at written` });
  writeFiles(project.directory, { ".git/info/attributes": "*.pem filter=seal\n" });
  await project.signoff();
  const driver = project.run("drive");
  await project.agent.reached("written");
  driver.kill("SIGKILL");
  await driver;

  const { waitingOn } = await project.drive();
  expect(waitingOn).toMatchObject([{ ticket: "T1", why: expect.stringContaining('"key.pem" (filter=seal)') }]);
  expect(everythingOn(project)).not.toContain(CLEAR);
});

test("Drover's git runs no filter that `setup` or an agent has installed", async () => {
  const project = createProject({ config: { retryCeiling: 1 }, files: { "a.one": "a", "a.two": "a" } });
  const ran = join(project.root, "ran");
  const install = (name: string) => `git config filter.${name}.clean 'touch ${ran}; cat'`;
  project.configure({ setup: install("one") });
  const attributes = "printf '*.one filter=one\\n*.two filter=two\\n' >.gitattributes";
  project.agent.script({ implement: `${install("two")}; ${attributes}; echo b | tee a.one >a.two` });
  await project.signoff();

  const why = expect.stringContaining('"a.one" (filter=one), "a.two" (filter=two)');
  expect((await project.drive()).waitingOn).toMatchObject([{ ticket: "T1", why }]);
  expect(existsSync(ran)).toBe(false);
});

test("tickets that are under a filter are not copied into the journal", async () => {
  const project = createProject({ files: { "epics/.gitattributes": "T*.md filter=seal\n" } });
  const { exitCode, stderr } = await project.run("signoff", "E1");
  expect(stderr).toContain('"epics/E1/T1.md" (filter=seal)');
  expect(exitCode).toBe(2);
  expect(project.git("branch", "--list", "drover/*")).toBe("");
});
