import { expect, test, vi } from "vitest";
import { writeEmptyCommit } from "../../src/adapters/clone/empty-commit.js";
import { worktreesOf } from "../support/worktree.js";

test("a record that is written without git is the commit that git would make", async () => {
  vi.stubEnv("TZ", "America/St_Johns");
  const { clone, inClone } = await worktreesOf("git config user.name 'Zoë <Z>.'; save");
  const first = (await writeEmptyCommit(clone, null, "First\n")) ?? "";
  const message = 'Second\n\n{ "é": 1 }\n';
  const second = (await writeEmptyCommit(clone, first, message)) ?? "";
  const date = inClone("log", "-1", "--format=%ad", "--date=raw", second);
  vi.unstubAllEnvs();

  expect(date).toMatch(/^\d+ -0[23]30$/);
  const env = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  expect(await clone.git.run(["commit-tree", "-p", first, clone.emptyTree], { input: message, env })).toBe(second);
  expect(await writeEmptyCommit(clone, "1".repeat(40), "Its parent is gone\n")).toBeUndefined();
});
