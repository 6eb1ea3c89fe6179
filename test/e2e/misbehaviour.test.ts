import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject, says } from "../support/project.js";
import { writeFiles } from "../support/repository.js";

const DUMP = "head -c 300000 /dev/urandom >dump.bin";

test("work that is too large for the remote costs one attempt, and the next worker hears why", async () => {
  const project = createProject({ script: { implement: `if [ "$N" = 1 ]; then ${DUMP}; fi` } });
  project.git("config", "receive.maxInputSize", "100000");
  await project.signoff();

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.prompt("T1 implement", 2)).toMatch(/exceeds maximum allowed size.*saved\/T1-/s);
  expect(project.git("ls-tree", "--name-only", "epic/E1")).not.toContain("dump.bin");
  expect((await project.status()).usage.runs).toBe(project.agent.calls().length);
});

test("a ticket whose work the remote always refuses is blocked, and the others finish", async () => {
  const project = createProject({
    tickets: { T1: {}, T2: {} },
    config: { retryCeiling: 1 },
    script: { "T1 implement": "echo stand-in >key.pem" },
  });
  const scan = 'if git cat-file -e "$3:key.pem" 2>/dev/null; then echo "Push cannot contain secrets"; exit 1; fi';
  writeFiles(project.remote, { "hooks/update": `#!/bin/sh\n${scan}\n` });
  chmodSync(join(project.remote, "hooks/update"), 0o755);
  await project.signoff();

  const { waitingOn } = await project.drive();
  expect(waitingOn).toMatchObject([{ kind: "blocked", ticket: "T1", why: expect.stringContaining("contain secrets") }]);
  expect(await project.status()).toMatchObject({ tickets: [{ state: "blocked" }, { state: "merged" }] });
});

test("an agent's commits on a branch of its own are kept, close no issue and skip no CI", async () => {
  const commit = (file: string, message: string) => `echo x >${file}; git add ${file}; git commit -m '${message}'`;
  const work = [
    "git switch -c feature",
    commit("a", "Add @types/node"),
    commit("b", "Add b\n\nFixes #12"),
    commit("c", "Add c [skip ci]"),
    says({ status: "done" }),
  ];
  const project = createProject({ script: { implement: work.join("\n") } });
  await project.signoff();
  await project.drive();

  const messages = project.git("log", "--reverse", "--format=%B", "main..ticket/E1/T1").split(/\n+/);
  expect(messages).toEqual(["Add @types/node", "Add b", "F\u2060ixes #12", "Add c [\u2060skip ci]"]);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("a\nb\nc");
});

test("an agent's git settings and branches reach neither Drover nor another ticket", async () => {
  const meddle = [
    "git log -1 origin/main && git switch -c feature || exit 1",
    'git remote add origin "$STAND_IN/nowhere.git" || exit 1',
    "git config user.name Bot",
  ];
  const project = createProject({ tickets: { T1: {}, T2: {} }, script: { implement: meddle.join("\n") } });
  project.configure({ outageLimit: "1s", retryCeiling: 1 });
  await project.signoff();

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.git("log", "--format=%an", "main..epic/E1")).not.toContain("Bot");
});

test("the files of a repository that an agent makes inside its worktree are kept", async () => {
  const scaffold = [
    'for app in "my app" bare; do git init "$app"; echo x >"$app/main.js"; done',
    'git -C "my app" add . && git -C "my app" -c user.name=A -c user.email=a@example.com commit -m Start || exit 1',
  ];
  const project = createProject({ script: { implement: scaffold.join("\n") } });
  await project.signoff();
  await project.drive();

  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt\nbare/main.js\nmy app/main.js");
});
