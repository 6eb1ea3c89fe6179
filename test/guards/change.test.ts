import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { treeWith, withChange } from "../../src/git/change.js";
import { Git } from "../../src/git/git.js";
import { git, scratch, writeFiles } from "../support/repository.js";
import { type Given, judged, madeUp } from "./guards.js";

const TOKEN = `ghp_${madeUp(36)}`;
const RANGE = { base: "main", head: "work" };

function repository(base: Record<string, string>) {
  const directory = scratch();
  const run = (...args: string[]) => git(directory, ...args);
  const commit = (files: Record<string, string | Buffer>, message = "Work") => {
    writeFiles(directory, files);
    run("add", "--all");
    run("commit", "--allow-empty", "--message", message);
  };
  run("init");
  commit(base);
  run("switch", "--create", "work");
  const reasons = (given?: Given) =>
    withChange(new Git(directory), RANGE, async (change) =>
      (await judged(change, given)).objections.map(({ why }) => why),
    );
  return { directory, run, commit, reasons };
}

test("a change is read with any file names, and attributes hide nothing", async () => {
  const odd = "-a b/:é*\n.txt";
  const { directory, run, commit, reasons } = repository({
    ".gitattributes": "* -diff\n",
    "ci/a.sh": "sh ci/b.sh",
    "ci/b.sh": "",
  });
  commit({ [odd]: TOKEN, passing: "" }, `Use ${TOKEN}`);
  rmSync(join(directory, "passing"));
  symlinkSync("../out", join(directory, "link"));
  commit({ [odd]: "", "ci/b.sh": "true" });
  commit({});
  run("replace", "work~2", "main");

  expect(await reasons({ verify: "sh ci/a.sh", files: ["ci", "link"] })).toEqual([
    "Adds a GitHub token in a commit's message.",
    `Adds a GitHub token: ${JSON.stringify(odd)}.`,
    "Adds a link that leads out of the repository's files: link.",
    "Changes a script that `verify` runs: ci/b.sh.",
    `Changes files outside the ticket's \`files\`: ${JSON.stringify(odd)}.`,
  ]);
});

test("a merge brings in the base's work unjudged, and what the merge itself adds is judged", async () => {
  const { run, commit, reasons } = repository({ a: "" });
  commit({ b: "" });
  run("switch", "main");
  commit({ "drover.yaml": "", known: `\0${TOKEN}` });
  expect(await reasons()).toEqual([]);
  run("switch", "work");
  run("merge", "--no-commit", "main");
  commit({ copied: TOKEN, slipped: `ghp_${madeUp(36, "2")}`, CODEOWNERS: "" });

  expect(await reasons()).toEqual(["Adds a GitHub token: slipped.", "Changes who must review: CODEOWNERS."]);
});

test("a large file is searched to its end, in pieces", async () => {
  const { directory, commit, reasons } = repository({});
  commit({ large: `${" ".repeat(5 * 2 ** 20 - 20)}${TOKEN}` });
  expect(await reasons()).toEqual(["Adds a GitHub token: large."]);
  await withChange(new Git(directory), RANGE, async ({ files: [{ after }], scan, textOf }) => {
    const lengths: number[] = [];
    await scan(after?.id ?? "", (piece) => void lengths.push(piece.length));
    expect(Math.max(...lengths)).toBeLessThan(2 * 2 ** 20);
    expect(await textOf(after)).toBeUndefined();
  });
});

test("no commits are no change, and a missing commit or object is an error", async () => {
  const { directory, reasons } = repository({ a: "" });
  expect(await reasons()).toEqual([]);
  await expect(withChange(new Git(directory), { ...RANGE, head: "gone" }, (change) => judged(change))).rejects.toThrow(
    "git log failed",
  );
  await expect(withChange(new Git(directory), RANGE, ({ sizeOf }) => sizeOf("1".repeat(40)))).rejects.toThrow(
    "missing",
  );
});

test("a trial's tree has the new code and the earlier tests", async () => {
  const { directory, run, commit } = repository({ "a.js": "old", "a b.test.js": "old", "package.json": "{}" });
  commit({ "a.js": "new", "a b.test.js": "new", "conftest.py": "", "package.json": '{"jest":{}}' });
  const [{ edits }] = (await withChange(new Git(directory), RANGE, (change) => judged(change))).trials;
  const tree = await treeWith(new Git(directory), "work", edits);

  expect(run("grep", "", tree).replaceAll(`${tree}:`, "")).toBe("a b.test.js:old\na.js:new\npackage.json:{}");
  expect(run("status", "--short")).toBe("");
});
