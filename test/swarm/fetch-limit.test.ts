import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PinnedGit } from "../../src/adapters/clone/clone-git.js";
import { ForkFetches } from "../../src/adapters/clone/fork-fetches.js";
import { remoteAt } from "../../src/git/checkout.js";
import { filesIn } from "../../src/git/quota.js";
import type { GitSettings } from "../../src/git/settings.js";
import { readMailbox, withMailbox } from "../../src/leases/stores/log/mailbox.js";
import { git, scratch, writeFiles } from "../support/repository.js";
import { mergesOn, ofType, openToForks, SLOW } from "./rig.js";

const KIB = 1024;
const LIMIT = 256 * KIB;

/** A clone and a fork that share a history larger than the limit. */
function world() {
  const root = scratch();
  const [fork, clone] = [join(root, "fork"), join(root, "a:clone.git")];
  git(root, "init", "--template=", fork);
  const commit = (branch: string, content: string | Buffer) => {
    if (branch !== "main") git(fork, "checkout", "-B", branch, "main");
    writeFiles(fork, { [`${branch}.bin`]: content });
    git(fork, "add", "--all");
    git(fork, "commit", `--message=${branch}`);
    return git(fork, "rev-parse", "HEAD");
  };
  commit("main", randomBytes(2 * LIMIT));
  git(root, "clone", "--bare", "--no-local", "--template=", fork, clone);
  const remote = (settings: GitSettings = []) => ({
    git: new PinnedGit(clone, [["remote.fork.url", fork], ...settings]),
    url: fork,
    address: "fork",
  });
  const fetches = new ForkFetches(LIMIT);
  const look = (settings?: GitSettings) => fetches.branches(remote(settings), "refs/heads/t/", "refs/forks/x/");
  const kept = () => git(clone, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/forks").split("\n").join(" ");
  return { root, fork, clone, commit, remote, fetches, look, kept };
}

test("a branch past the limit, packed or unpacked, is left out and holds up no other", async () => {
  const { fork, clone, commit, fetches, look, kept } = world();
  const tips = {
    heavy: commit("t/heavy", randomBytes(LIMIT + KIB)),
    one: commit("t/one", randomBytes(150 * KIB)),
    two: commit("t/two", randomBytes(150 * KIB)),
    zeros: commit("t/zeros", Buffer.alloc(20 * LIMIT)),
  };
  expect(Object.fromEntries(await look())).toEqual(tips);
  expect(kept()).toBe("one two");
  expect(Object.values(tips).map((sha) => fetches.whyNot(sha))).toEqual([
    expect.stringMatching(/more than 256 KiB.*forks\.maxFetch/),
    undefined,
    undefined,
    expect.any(String),
  ]);
  expect(git(clone, "fsck", "--unreachable")).toBe("");

  git(fork, "branch", "-D", "t/one");
  commit("t/one/more", "small");
  commit("t/heavy", "small");
  await look();
  expect(kept()).toBe("heavy one/more two");
});

test("a fork that sends without end is stopped, leaves nothing, and is not asked for that commit again", async () => {
  const { root, clone, commit, fetches, look } = world();
  const sha = commit("t/endless", randomBytes(8 * LIMIT));
  const hook = join(root, "pack");
  writeFiles(root, { pack: `#!/bin/sh\necho >> '${root}/asked'\n"$@" | head -c ${4 * LIMIT}\nsleep 600\n` });
  chmodSync(hook, 0o755);
  const stalling: GitSettings = [["remote.fork.uploadpack", `git -c uploadpack.packObjectsHook=${hook} upload-pack`]];
  const before = [readdirSync(clone), filesIn(clone)];

  for (const _again of [1, 2]) await look(stalling);

  expect(fetches.whyNot(sha)).toBeDefined();
  expect([readdirSync(clone), filesIn(clone)]).toEqual(before);
  expect(filesIn(root).find(({ path }) => path === "asked")?.size).toBe(1);
});

test("a pull request's head has the same limit, and what a killed fetch left is cleared", async () => {
  const { fork, clone, commit, remote, fetches } = world();
  const left = join(clone, "incoming-left");
  mkdirSync(left);
  utimesSync(left, 0, 0);
  const heads = [commit("small", "small"), commit("large", randomBytes(2 * LIMIT))];
  for (const [index, sha] of heads.entries()) {
    git(fork, "update-ref", `refs/pull/${index}/head`, sha);
    await fetches.ref(remote(), `refs/pull/${index}/head`);
  }
  expect(git(clone, "for-each-ref", "--format=%(objectname)", "refs/pull")).toBe(heads[0]);
  expect(heads.map((sha) => fetches.whyNot(sha) !== undefined)).toEqual([false, true]);
  expect(existsSync(left)).toBe(false);
  await expect(fetches.ref(remote(), "refs/pull/9/head")).rejects.toThrow("it has no refs/pull/9/head");
});

test("a branch of lease requests is not fetched past its limit", async () => {
  const { fork, commit } = world();
  commit("requests", randomBytes(5 * KIB * KIB));
  const read = withMailbox({ remote: remoteAt(fork), branch: "requests" }, 60_000, readMailbox);
  await expect(read).rejects.toThrow("it holds more than 4.0 MiB");
});

test(
  "a new driver puts off work that is too large, counts none of the project's history, and takes it at a higher limit",
  async () => {
    const noise = () =>
      randomBytes(48 * KIB)
        .toString("hex")
        .replace(/.{8}/g, "$&\n");
    const project = await openToForks(["ada", "bob"], {
      tickets: { T1: {}, T2: {} },
      files: { "history.txt": noise() },
      config: { forks: { maxFetch: "32KiB" } },
    });
    project.offer("ada", "T1", { "T1.txt": noise() });
    project.offer("bob", "T2", { "T2.txt": "bob" });
    await project.elsewhere().drive("--no-deliver", "--once");
    expect(ofType(await project.events(), "fork-refused")).toMatchObject([
      { owner: "ada", reason: "size", final: false, why: expect.stringContaining("32 KiB") },
    ]);

    project.configure({ forks: { maxFetch: "1MiB" } });
    await project.drive("--no-deliver", "--once");
    expect(mergesOn(project)).toEqual(["T1", "T2"]);
  },
  SLOW,
);
