import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import type { Clone } from "../../src/adapters/clone/clone.js";
import { GitHistory } from "../../src/adapters/clone/history.js";
import { Git } from "../../src/git/git.js";
import { git, scratch } from "../support/repository.js";

type Files = Record<string, string | null>;

const shared = (top: unknown, bottom: unknown) => `${top}\n1\n2\n3\n4\n5\n6\n${bottom}\n`;
const busy = (files: (n: number) => Files) => Array.from({ length: 100 }, (_, n) => files(n));
const BEFORE = busy((n) => ({ shared: shared(n, "old") }));
const AFTER = busy((n) => ({ shared: shared(`later ${n}`, `later ${n}`) }));
const SQUASH = { shared: shared(99, "epic"), picture: "\0new" };

/** The epic edits the bottom of a file and adds a binary one, while the base gets these commits. */
async function landingAfter(base: Files[]) {
  const directory = scratch();
  const commit = (branch: string, files: Files, from = "") =>
    `commit refs/heads/${branch}\ncommitter A <a@example.com> 1 +0000\ndata 0\n${from}${Object.entries(files)
      .map(([path, text]) => (text === null ? `D ${path}\n` : `M 644 inline ${path}\ndata ${text.length}\n${text}\n`))
      .join("")}\n`;
  const input = [
    commit("main", { shared: shared("old", "old") }),
    commit("epic", { shared: shared("old", "epic"), picture: "\0new" }, "from refs/heads/main\n"),
    ...base.map((files) => commit("main", files)),
  ].join("");
  git(directory, "init", "--bare", "--template=");
  execFileSync("git", ["-C", directory, "fast-import", "--quiet"], { input });
  const clone = { git: new Git(directory) } as Clone;
  const processes = vi.spyOn(clone.git, "attempt");
  const landing = await new GitHistory(clone).landing("epic", "main");
  expect(processes.mock.calls.length).toBeLessThan(15);
  return landing;
}

test.each<[string, Files[], string]>([
  ["a squash between edits to the same file", [...BEFORE, SQUASH, ...AFTER], "landed"],
  ["a squash that was reverted", [...BEFORE, SQUASH, { shared: shared(99, "old"), picture: null }], "landed"],
  ["a rebase", [...BEFORE, { shared: SQUASH.shared }, { picture: SQUASH.picture }, ...AFTER], "landed"],
  [
    "a squash into a renamed file",
    [
      { shared: null, moved: shared("old", "old"), picture: "\0new" },
      { moved: shared("old", "epic") },
      { picture: null },
    ],
    "landed",
  ],
  ["only a part of the epic", [...BEFORE, { shared: SQUASH.shared }], "open"],
  ["no merge", [...BEFORE, ...AFTER], "conflicts"],
])("a busy base with %s", async (_, base, expected) => {
  expect(await landingAfter(base)).toBe(expected);
});
