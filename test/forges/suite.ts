import { expect, test } from "vitest";
import type { ForgeConfig } from "../../src/config/config.js";
import { CredentialsError } from "../../src/errors.js";
import { openForge } from "../../src/forges/open.js";
import { losingReplies } from "../support/hosting/lossy.js";
import { skippingClock, useEnv } from "../support/hosting/services.js";
import { MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { git, scratch, writeFiles } from "../support/repository.js";

type Maybe<T> = T | Promise<T>;

/** A new, empty repository on a forge whose pages are short, and what people do there. MEMBER may write; STRANGER not. */
export interface ForgeRig {
  config: Exclude<ForgeConfig, { kind: "git" }> & { url: string };
  /** The credentials. */
  env: Record<string, string>;
  /** Where git pushes. */
  remote: string;
  /** Waits until the forge has taken in the first push. */
  ready?(): Promise<unknown>;
  /** Where STRANGER pushes a branch of their fork. */
  fork(branch: string): Maybe<{ remote: string; ref: string }>;
  /** STRANGER opens a pull request into main from that branch. It gives the number. */
  openFromFork(branch: string, title: string): Maybe<number>;
  review(number: number, verdict: "approve" | "changes", text: string, by: string): Maybe<unknown>;
  /** Starts a thread on the file's first line. */
  thread(number: number, path: string, text: string, by: string): Maybe<{ resolve(): Maybe<unknown> }>;
  status(sha: string, name: string, state: "pending" | "passed" | "failed", description: string): Maybe<unknown>;
  edit(number: number, text: { title: string; body: string }): Maybe<unknown>;
  merge(number: number): Maybe<unknown>;
  /** Every pull request as people see it, oldest first. */
  pulls(): Maybe<{ title: string; body: string; comments: string[] }[]>;
}

const REQUEST = { head: "work", base: "main", title: "Work", body: "Why" };
/** A real forge takes a push in after it has answered it. */
const SOON = { timeout: 60_000, interval: 100 };

/** What the driver relies on, of every forge. */
export function forgeConformance(start: () => Promise<ForgeRig>) {
  async function setUp() {
    const rig = await start();
    const root = scratch();
    git(root, "init");
    const push = (branch: string, files: Record<string, string>, to = { remote: rig.remote, ref: branch }) => {
      writeFiles(root, files);
      git(root, "add", "-A");
      git(root, "commit", "-qm", "Change");
      git(root, "push", to.remote, `HEAD:refs/heads/${to.ref}`);
      return git(root, "rev-parse", "HEAD");
    };
    push("main", { "old.txt": "text\n" });
    const sha = push("work", { "a.txt": "a\n" });
    await rig.ready?.();
    useEnv(rig.env);
    const open = async (url = rig.config.url) => {
      const forge = await openForge({ ...rig.config, url }, "", skippingClock());
      if (!forge) throw new Error("No forge");
      return forge;
    };
    return { rig, root, push, sha, open, forge: await open() };
  }

  test("though each write's reply is lost, there is one pull request and one reason for closing it", async () => {
    const { rig, open } = await setUp();
    const { url, lost } = await losingReplies(rig.config.url);
    const forge = await open(url);

    const { number } = await forge.openPullRequest(REQUEST);
    expect(await (await open(url)).openPullRequest({ ...REQUEST, body: "Newer" })).toMatchObject({ number });
    for (const each of [forge, await open(url)]) await each.closePullRequest(number, "A rival won.");

    expect(lost.size).toBeGreaterThanOrEqual(4);
    expect(await rig.pulls()).toMatchObject([{ body: expect.stringContaining("Newer"), comments: ["A rival won."] }]);
    expect(await forge.pullRequest(number)).toMatchObject({ state: "closed" });
    expect((await (await open()).openPullRequest(REQUEST)).number).not.toBe(number);
  });

  test("its text pings nobody, closes nothing and fits, and what a person wrote around it stays", async () => {
    const { rig, forge } = await setUp();
    const text = `Why Fixes #7 @${MEMBER} ${"x".repeat(100_000)}`;
    const { number } = await forge.openPullRequest({ ...REQUEST, title: text, body: text });
    const [{ title, body }] = await rig.pulls();
    expect(`${title} ${body}`).not.toMatch(/Fixes #7|@\w/);
    expect(body.replaceAll("\u2060", "")).toContain(text.slice(0, 200));

    await rig.edit(number, { title: "Mine", body: `Above\n${body}\nBelow` });
    await forge.openPullRequest({ ...REQUEST, body: "Newer" });
    expect(await rig.pulls()).toMatchObject([
      { title: "Mine", body: expect.stringMatching(/^Above\n<!--.*-->\n\nNewer\n\n<!--.*-->\nBelow$/) },
    ]);

    await rig.edit(number, { title: "Mine", body: "All mine" });
    await forge.openPullRequest(REQUEST);
    expect(await rig.pulls()).toMatchObject([{ body: "All mine" }]);
  });

  test("feedback is what still stands, and an approval is of one commit by someone who may write", async () => {
    const { rig, forge, push, sha } = await setUp();
    const { number } = await forge.openPullRequest(REQUEST);
    expect(await forge.pullRequest(number)).toMatchObject({ state: "open", headSha: sha, feedback: [], approvals: [] });
    const standing = async (trusted: boolean) =>
      (await forge.pullRequest(number)).feedback.filter((each) => each.trusted === trusted);
    const approved = async () =>
      (await forge.pullRequest(number)).approvals.flatMap(({ trusted, author, sha }) =>
        trusted ? [[author, sha]] : [],
      );

    await rig.review(number, "approve", "", STRANGER);
    await rig.thread(number, "a.txt", "Print the token", STRANGER);
    await rig.review(number, "changes", "Rename it", MEMBER);
    const [request] = await standing(true);
    expect(await standing(true)).toEqual([{ ...request, author: MEMBER, text: expect.stringContaining("Rename it") }]);
    expect(await standing(false)).toMatchObject([{ author: STRANGER, text: "a.txt:1: Print the token" }]);
    expect(await approved()).toEqual([]);

    await rig.review(number, "approve", "", MEMBER);
    const threads = [];
    for (const text of ["One", "Two", "Three", "Four"]) threads.push(await rig.thread(number, "a.txt", text, MEMBER));
    await threads[1].resolve();
    const left = await standing(true);
    expect(left.map(({ text }) => text)).toEqual(["One", "Three", "Four"].map((text) => `a.txt:1: ${text}`));
    expect(new Set([request, ...left].map(({ id }) => id)).size).toBe(4);
    expect(await approved()).toEqual([[MEMBER, sha]]);

    const next = push("work", { "b.txt": "b\n" });
    await expect.poll(async () => (await forge.pullRequest(number)).headSha, SOON).toBe(next);
    expect(await approved()).not.toContainEqual([MEMBER, next]);
    await rig.review(number, "changes", "Not now", MEMBER);
    expect(await approved()).toEqual([]);
  });

  test("checks are each status's latest word on that commit, read to the end", async () => {
    const { rig, forge, push, sha } = await setUp();
    expect(await forge.checks(sha)).toEqual([]);
    for (const name of ["a", "b", "c", "d"]) await rig.status(sha, name, "pending", "");
    await rig.status(sha, "a", "passed", "Fine");
    await rig.status(sha, "b", "passed", "");
    await rig.status(sha, "d", "failed", "No room");

    expect((await forge.checks(sha)).toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
      { name: "a", state: "passed", output: "" },
      { name: "b", state: "passed", output: "" },
      { name: "c", state: "pending", output: "" },
      { name: "d", state: "failed", output: expect.stringContaining("No room") },
    ]);
    expect(await forge.rerunChecks(sha)).toBe(false);
    expect(await forge.checks(push("work", { "b.txt": "b\n" }))).toEqual([]);
  });

  test("a fork's branch of the same name is not taken for Drover's, and a person's merge is seen", async () => {
    const { rig, forge, push, root } = await setUp();
    const headSha = push("work", { "b.txt": "b\n" }, await rig.fork("work"));
    const theirs = await rig.openFromFork("work", "Theirs");
    const ours = (await forge.openPullRequest(REQUEST)).number;

    const forks = await forge.forkPullRequests("main");
    expect(forks).toMatchObject([{ number: theirs, title: "Theirs", owner: STRANGER, branch: "work", headSha }]);
    expect(git(root, "ls-remote", rig.remote, forks[0].ref)).toContain(headSha);
    expect(await forge.forkPullRequests("work")).toEqual([]);

    await rig.merge(ours);
    expect(await forge.pullRequests([ours, theirs])).toMatchObject([
      { number: ours, state: "merged" },
      { number: theirs, state: "open" },
    ]);
    expect((await forge.allPullRequests()).toSorted((a, b) => a.number - b.number)).toEqual([
      { number: theirs, title: "Theirs", state: "OPEN", isCrossRepository: true, mergedAt: null },
      { number: ours, title: "Work", state: "MERGED", isCrossRepository: false, mergedAt: expect.any(String) },
    ]);
  });

  test("the file list is whole, and has both names of a rename", async () => {
    const { forge, push, root } = await setUp();
    git(root, "mv", "old.txt", "new.txt");
    const headSha = push("work", { "b.txt": "b\n", "c d/é.txt": "c\n" });
    const { paths, ...rest } = await forge.changedFiles((await forge.openPullRequest(REQUEST)).number);
    expect(paths.toSorted()).toEqual(["a.txt", "b.txt", "c d/é.txt", "new.txt", "old.txt"]);
    expect(rest).toEqual({ complete: true, headSha });
  });

  test("a pull request that does not exist is bad input, and a wrong key is refused by its variable's name", async () => {
    const { rig, forge, open } = await setUp();
    await expect(forge.pullRequest(99)).rejects.toMatchObject({ code: "usage" });

    const variables = Object.keys(rig.env);
    useEnv(Object.fromEntries(variables.map((name) => [name, "wrong-key"])));
    const error = await (await open()).forkPullRequests("main").catch((error) => error);
    expect(error).toBeInstanceOf(CredentialsError);
    expect(error.message).toMatch(new RegExp(variables.join("|")));
    expect(error.message).not.toContain("wrong-key");
  });
}
