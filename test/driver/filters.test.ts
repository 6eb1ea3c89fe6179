import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openClone } from "../../src/adapters/clone/clone.js";
import { GitFilters } from "../../src/adapters/clone/filters.js";
import { checkGit } from "../../src/doctor/git.js";
import { findCheckout, remoteOf } from "../../src/git/checkout.js";
import { git, scratch, writeFiles } from "../support/repository.js";

type Files = Record<string, string | null>;

function commit(directory: string, files: Files) {
  for (const [path, text] of Object.entries(files)) {
    if (text === null) rmSync(join(directory, path));
    else writeFiles(directory, { [path]: text });
  }
  git(directory, "add", "--all");
  git(directory, "commit", "--message=Work");
}

/** A checkout whose `vault` is under a filter, and another that stands for an agent's worktree. */
function sealedRepository() {
  const [checkout, work] = [scratch(), scratch()];
  git(checkout, "init");
  commit(checkout, { ".gitattributes": "vault/** filter=seal\nvault/*.md -filter\n", "vault/old": "sealed" });
  git(work, "clone", checkout, ".");
  const start = git(work, "rev-parse", "HEAD");

  async function objectionTo(...commits: Files[]) {
    for (const files of commits) commit(work, files);
    const found = await findCheckout(checkout);
    const clone = await openClone(scratch(), found, remoteOf(found), () => {});
    await clone.online.run(["fetch", "origin"]);
    await clone.online.run(["fetch", work, "HEAD"]);
    return new GitFilters(clone, found).againstCommits(start, git(work, "rev-parse", "HEAD"));
  }
  return { checkout, work, objectionTo };
}

test.each<[string, Files[], string]>([
  ["changes a file", [{ "vault/old": "clear" }], "vault/old"],
  ["adds a file and deletes it again", [{ "vault/new": "clear" }, { "vault/new": null }], "vault/new"],
  ["moves a file in", [{ new: "clear" }, { new: null, "vault/new": "clear" }], "vault/new"],
  ["takes the attribute off first", [{ ".gitattributes": null }, { "vault/new": "clear" }], "vault/new"],
  ["brings the attribute itself", [{ "b/.gitattributes": "key filter=seal\n", "b/key": "clear" }], "b/key"],
  ["has an odd name", [{ "vault/-é *\n.txt": "clear" }], "vault/-é *\n.txt"],
])("work that %s is refused, by name", async (_, commits, path) => {
  expect(await sealedRepository().objectionTo(...commits)).toContain(`: ${JSON.stringify(path)} (filter=seal).`);
});

test("work may delete a filtered file, write an exempt one, and merge in what a person pushed", async () => {
  const { checkout, work, objectionTo } = sealedRepository();
  commit(checkout, { "vault/theirs": "sealed" });
  commit(work, { "vault/old": null, "vault/README.md": "Exempt." });
  git(work, "pull", "--no-rebase", "--no-edit");
  expect(await objectionTo({ "a.txt": "a" })).toBeUndefined();
});

test("a file that is slipped into a merge commit is refused", async () => {
  const { checkout, work, objectionTo } = sealedRepository();
  commit(checkout, { "vault/theirs": "sealed" });
  commit(work, { "a.txt": "a" });
  git(work, "pull", "--no-rebase", "--no-commit");
  expect(await objectionTo({ "vault/theirs": "clear" })).toContain(': "vault/theirs" (filter=seal).');
});

test("the checkout's private attributes count, doctor warns of them, and a filter can be waived", async () => {
  const { checkout, objectionTo } = sealedRepository();
  const elsewhere = scratch();
  writeFiles(elsewhere, { attributes: "# *.old filter=gone\n*.key text filter=mine\n" });
  writeFiles(checkout, { ".git/info/attributes": "*.pem filter=mine\n" });
  git(checkout, "config", "core.attributesFile", join(elsewhere, "attributes"));
  expect(await objectionTo({ "a.key": "clear", "b.pem": "clear" })).toContain(
    '"a.key" (filter=mine), "b.pem" (filter=mine).',
  );
  expect(await checkGit(checkout)).toMatchObject({
    state: "warning",
    detail: expect.stringContaining('"vault/**" (filter=seal), "*.pem" (filter=mine), "*.key" (filter=mine).'),
  });

  for (const filter of ["mine", "seal"]) git(checkout, "config", `filter.${filter}.required`, "false");
  expect(await objectionTo()).toBeUndefined();
  expect(await checkGit(checkout)).toMatchObject({ state: "passed" });
});
