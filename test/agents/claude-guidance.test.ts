import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guidanceFor } from "../../src/agents/claude/guidance.js";
import { Git } from "../../src/git/git.js";
import { readTexts } from "../../src/git/read-texts.js";
import { git, scratch, writeFiles } from "../support/repository.js";

test("a commit's CLAUDE.md files are read down to the project's folder, but no link that leaves the repository", async () => {
  const [root, outside] = [scratch(), scratch()];
  writeFiles(outside, { private: "Private" });
  writeFiles(root, {
    ".claude/CLAUDE.md": "Top, é\n",
    "apps/.claude/CLAUDE.md/a folder": "",
    "apps/my shop/CLAUDE.md": "Shop",
    "apps/my shop/.claude/CLAUDE.md": "x".repeat(2 ** 20),
    "apps/other/CLAUDE.md": "Other",
  });
  symlinkSync(join(outside, "private"), join(root, "CLAUDE.md"));
  git(root, "init");
  git(root, "add", "--all");
  git(root, "commit", "--message=Start");
  const readBase = (paths: string[]) => readTexts(new Git(root), "HEAD", paths);

  const guidance = await guidanceFor({ role: "review", readBase } as never, "apps/my shop");
  expect(guidance?.split(/\n+/)).toEqual([
    "# The repository's .claude/CLAUDE.md, from its base branch",
    "Top, é",
    "# The repository's apps/my shop/CLAUDE.md, from its base branch",
    "Shop",
  ]);
});
