import { expect, test } from "vitest";
import { GitHistory } from "../../src/adapters/clone/history.js";
import { shell, worktreesOf } from "../support/worktree.js";

test("a diff lists every file, puts source first, and lets nothing hide or crowd out source", async () => {
  const { clone, start, inClone } = await worktreesOf(`
    echo 'api/** linguist-generated' >.gitattributes; seq 50 >old.js; save
    mkdir api src vendor; echo MADE >api/client.ts; echo MADE >vendor/a.go; echo MADE >a.min.js; seq 9000 >yarn.lock
    echo 'src/** linguist-generated -diff' >>.gitattributes
    seq 90000 >a-data.txt; seq 90000 >src/big.js; printf '\\0' >logo.png; mv old.js new.js
    echo GREEK >'src/λόγος "x".js'; printf '//\\0\\nWITH_NUL\\n' >src/nul.js; echo LAST >'src/z[1].js'; save`);
  const diff = await new GitHistory(clone).diff(inClone("rev-parse", `${start}^`), start);

  for (const text of ["+GREEK", "+WITH_NUL", "+LAST", "λόγος", "old.js => new.js", "rename to new.js"])
    expect(diff).toContain(text);
  expect(diff.match(/^.*not shown\)$/gm)).toEqual([
    "a.min.js | +1 -0 (minified: not shown)",
    "api/client.ts | +1 -0 (generated: not shown)",
    "logo.png | (binary: not shown)",
    "vendor/a.go | +1 -0 (vendored: not shown)",
    "yarn.lock | +9000 -0 (lockfile: not shown)",
  ]);
  expect(diff).not.toContain("MADE");
  expect(diff.indexOf("+LAST")).toBeLessThan(diff.indexOf("diff --git a/a-data.txt"));
  expect(diff.length).toBeLessThan(48_000);
});

test("source that an ignore rule hides is named, and what tools make is not", async () => {
  const { worktrees, start } = await worktreesOf(
    `printf '%s\\n' logs/ build/ lib/ node_modules/ .cache/ '*.local.*' >.gitignore
    mkdir src; touch src/a.ts; save; echo 1 >conf.local.js`,
    ["conf.local.js"],
  );
  const worktree = await worktrees.create("run", "one", start);
  const write = (paths: string) =>
    shell(worktree.path, `for f in ${paths}; do mkdir -p $(dirname $f); echo 2 >$f; done`);
  write("setup.local.js");
  await worktree.adoptSetup(start);
  write("conf.local.js setup.local.js build/b.js lib/a.js node_modules/x/i.js .cache/c.js logs/run.log");
  write("pages/logs/列表.js src/build/plan.ts lib/new.py kept.local.js");
  shell(worktree.path, "git add -f kept.local.js");

  const { ignored } = await worktree.capture(start, "Work");
  expect(ignored).toEqual(["lib/new.py", "pages/logs/列表.js", "src/build/plan.ts"]);
});
