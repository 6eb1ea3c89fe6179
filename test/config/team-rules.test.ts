import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.js";
import { type Habits, teamRules } from "../../src/config/team-rules.js";
import { drover } from "../support/cli.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const times = (count: number, message: string, isMerge = false) => Array(count).fill({ message, isMerge });
const MERGE = times(1, "Merge pull request 7", true);
const SIGNED = "Add it\n\nSigned-off-by: Ann <ann@example.com>\n";

test.each<[string, Partial<Habits>, object]>([
  ["a plain history", { commits: [...times(40, "Add it"), ...MERGE] }, {}],
  ["too short a history", { commits: times(4, `feat: ${SIGNED}`) }, {}],
  ["half a habit", { commits: [...times(5, "fix(a)!: it"), ...times(5, SIGNED)] }, {}],
  [
    "a style, whatever the merges say",
    { commits: [...times(8, "fix(a)!: it"), ...times(2, "Start"), ...times(9, "Merge", true)] },
    { "commit.style": "conventional" },
  ],
  ["commitlint", { commitlint: ".commitlintrc" }, { "commit.style": "conventional" }],
  ["sign-offs", { commits: times(5, SIGNED) }, { "commit.signoff": true }],
  ["no merges", { commits: times(20, "Add it") }, { history: "linear" }],
  [
    "folders of branches",
    { branches: ["HEAD", "develop", "fix/a", "fix/b", "feat/c"] },
    { branches: { epic: "feat/{epic}", ticket: "feat/{epic}-{ticket}" } },
  ],
  ["branches of programs", { branches: ["feature/a", "dependabot/b", "renovate/c", "epic/E1"] }, {}],
  ["branches of any name", { branches: ["feature/a", "feature/b", "try-this", "wip"] }, {}],
])("the settings for %s", (_, habits, settings) => {
  const rules = teamRules({ commits: [], branches: [], hooks: [], commitlint: undefined, lfs: false, ...habits });
  expect(Object.fromEntries(rules.map(({ key, value }) => [key, value]))).toEqual(settings);
});

test("init reads the remote's base, not what is checked out, and says why it chose each setting", async () => {
  const root = scratch();
  git(root, "init");
  git(root, "remote", "add", "origin", "/srv/shop.git");
  writeFiles(root, { ".husky/pre-commit": "npm test", ".gitattributes": "*.png filter=lfs -text\n" });
  git(root, "add", ".");
  for (let count = 0; count < 20; count++) git(root, "commit", "--allow-empty", "--signoff", "--message=fix: it");
  for (const name of ["main", "feature/a", "feature/b", "bug/c"])
    git(root, "update-ref", `refs/remotes/origin/${name}`, "HEAD");
  git(root, "commit", "--amend", "--allow-empty", "--message=Mine");

  const { stdout } = await drover(["init", "--verify", "true", "--json"], { cwd: root });

  expect(JSON.parse(stdout).detected.lfs).toBe(true);
  expect(await loadConfig(root)).toMatchObject({
    commit: { style: "conventional", signoff: true, hooks: true },
    history: "linear",
    branches: { epic: "feature/{epic}", ticket: "feature/{epic}-{ticket}" },
    baseEveryMs: 3_600_000,
  });
  const yaml = readFileSync(join(root, "drover.yaml"), "utf8");
  expect(yaml.match(/.*workRemote.*/g)).toEqual(["# workRemote: local"]);
  expect(yaml).toContain("  # 20 of the last 20 commits have a Signed-off-by line.\n  signoff: true\n");
  expect(yaml).toContain("# The repository has commit hooks: .husky/pre-commit.\n");
});
