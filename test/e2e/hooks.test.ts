import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { shell } from "../support/worktree.js";

test("hooks' edits are merged, and what they refuse goes back to the agent and never to the remote", async () => {
  const project = createProject({
    config: { commit: { hooks: true }, verify: "! grep -s untidy T1.txt" },
    files: {
      ".husky/pre-commit": `if git diff --cached | grep -q '^+DO-NOT-COMMIT'; then echo "a marker is staged"; exit 1; fi
if grep -qs untidy T1.txt; then echo tidy >T1.txt; exit 1; fi`,
      ".husky/commit-msg":
        'if grep -q ^wip "$1"; then echo "say what changed"; exit 1; fi; printf "\\nChecked: yes\\n" >>"$1"',
    },
    script: {
      implement: `case $N in
1) echo untidy >T1.txt; echo DO-NOT-COMMIT >marker; git add -A; git commit -qm First ;;
2) rm marker; echo 2 >second; git add -A; git commit -qm wip ;;
3) git commit -q --amend -m "Add two files" ;;
esac
result '{"status":"done"}'`,
    },
  });
  await project.signoff();
  await project.drive();

  expect(project.agent.prompt("T1 implement", 2)).toMatch(/pre-commit hook refused the work:\na marker is staged/);
  expect(project.agent.prompt("T1 implement", 3)).toMatch(
    /commit-msg hook refused the message "wip":\nsay what changed/,
  );
  expect(project.git("log", "--format=%B", "main..ticket/E1/T1")).toBe("Add two files\n\nChecked: yes");
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt\nsecond");
  expect(project.git("show", "epic/E1:T1.txt")).toBe("tidy");
  expect(project.git("log", "--all", "--format=%H", "--", "marker")).toBe("");
});

test("doctor warns of hooks that will not run, and finds one that would refuse every message", async () => {
  const project = createProject({ files: { ".husky/commit-msg": 'grep -q ^feat: "$1"' } });
  const hooks = async () => {
    const { stdout } = await project.run("doctor", "--json", "--skip", "models", "notify", "push", "verify", "leases");
    return JSON.parse(stdout).checks.find(({ name }) => name === "hooks");
  };
  expect(await hooks()).toMatchObject({ state: "warning", detail: expect.stringContaining(".husky/commit-msg") });
  project.configure({ commit: { hooks: true } });
  expect(await hooks()).toMatchObject({ state: "failed", fix: expect.stringContaining("commit.style") });
  project.configure({ commit: { hooks: true, style: "conventional" } });
  expect(await hooks()).toMatchObject({ state: "passed" });
});

test("work that a hook undoes in full is no work, and a hook whose edits are lost has not passed", async () => {
  const project = createProject({
    config: { commit: { hooks: true } },
    files: { ".husky/pre-commit": "echo tidy >a.txt; [ ! -e wide ] || touch lib/tidied", "a.txt": "tidy\n" },
    script: {
      implement: `case $N in 1) echo untidy >a.txt ;; 2) touch wide ;; 3) mv wide narrow ;; esac; result '{"status":"done"}'`,
    },
  });
  shell(
    project.directory,
    "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm Link; git push -q origin main",
  );
  await project.signoff();

  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  expect(project.agent.prompt("T1 implement", 2)).toContain("The commit hooks undid all of the work");
  expect(project.agent.prompt("T1 implement", 3)).toContain("its edits cannot be committed");
});
