import { join } from "node:path";
import { expect, test } from "vitest";
import { openForge } from "../../src/forges/open.js";
import { GitHubStandIn } from "../support/hosting/github.js";
import { skippingClock, trackerOn, useEnv } from "../support/hosting/services.js";
import { type Fault, MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const REQUEST = { head: "work", base: "main", title: "Work", body: "Why" };

async function setUp() {
  const root = scratch();
  const bare = join(scratch(), "shop.git");
  git(root, "init");
  git(root, "init", "--bare", bare);
  const push = (branch: string, files: Record<string, string>) => {
    writeFiles(root, files);
    git(root, "add", "-A");
    git(root, "commit", "-qm", "Change");
    git(root, "push", bare, `HEAD:refs/heads/${branch}`);
    return git(root, "rev-parse", "HEAD");
  };
  push("main", { "old.txt": "text" });
  const sha = push("work", { "a.txt": "a" });
  const github = await new GitHubStandIn(bare).start();
  github.pageSize = 2;
  useEnv(github.env);
  const clock = skippingClock();
  const forge = await openForge(github.forge, "", clock);
  if (!forge) throw new Error("No forge");
  return { root, github, forge, push, sha, clock };
}

test("plain git has no forge", async () => {
  expect(await openForge({ kind: "git" }, "")).toBeUndefined();
});

test.each<Fault>(["rate-limit", "5xx", "5xx-after-write", "dropped", "cut"])(
  "a fault (%s) leaves one pull request and one reason",
  async (fault) => {
    const { github, forge } = await setUp();
    github.fail(/CreatePullRequest/, fault);
    github.fail(/CommentOnPullRequest/, fault);

    const link = await forge.openPullRequest(REQUEST);
    expect(await forge.openPullRequest({ ...REQUEST, body: "Newer" })).toEqual(link);
    github.fail(/ClosePullRequest/, "5xx", 3);
    await expect(forge.closePullRequest(link.number, "A rival won.")).rejects.toMatchObject({ code: "unavailable" });
    await forge.closePullRequest(link.number, "A rival won.");

    expect(github.pulls).toMatchObject([
      { body: expect.stringContaining("Newer"), state: "CLOSED", comments: [{ body: "A rival won." }] },
    ]);
  },
);

test("a workflow is pending between one job and the job that needs it", async () => {
  const { github, forge, sha } = await setUp();
  github.ci = () => [{ name: "build", conclusion: "SUCCESS" }];
  github.hasJobToCome = true;
  expect(await forge.checks(sha)).toMatchObject([{ state: "passed" }, { name: "CI", state: "pending" }]);
  github.hasJobToCome = false;
  expect(await forge.checks(sha)).toMatchObject([{ state: "passed" }]);
});

test("a workflow with no job is pending while it is queued or unapproved, and failed if it never started", async () => {
  const { github, forge, sha } = await setUp();
  github.pageSize = 100;
  const after = (...runs: (string | null)[]) => {
    github.runsWithNoJob = runs;
    return forge.checks(sha);
  };
  expect(await after(null)).toMatchObject([{ name: "Deploy", state: "pending" }]);
  expect(await after("ACTION_REQUIRED")).toMatchObject([{ name: "Deploy (waits for approval)", state: "pending" }]);
  expect(await after("STARTUP_FAILURE")).toMatchObject([{ state: "failed", output: expect.stringMatching(/never/) }]);
  expect(await after("STARTUP_FAILURE", "SKIPPED")).toEqual([]);

  github.required = { classic: ["test", "lint"], ruleset: ["lint", "scan"] };
  expect(await forge.missingChecks?.("main", ["test"])).toEqual(["lint", "scan"]);
  expect(await forge.missingChecks?.("work", [])).toEqual([]);
});

test("the forge's and the tracker's writes together stay within 80 a minute, and reads never wait", async () => {
  const { github, forge, clock } = await setUp();
  const tracker = await trackerOn(github, { clock });
  const epic = github.addIssue({});
  const { epic: issue } = await tracker.look(epic);
  for (let count = 0; count < 25; count++) await tracker.look(epic);
  expect(clock.sleptMs).toBe(0);

  const times: number[] = [];
  github.onRequest = (name) => /^(Create|Update|Reopen)/.test(name) && times.push(clock.monotonic());
  await forge.openPullRequest(REQUEST);
  while (times.length < 100) await tracker.move(issue, "waiting");
  expect(times[80] - times[0]).toBeGreaterThanOrEqual(60_000);
});

test("a fork's branch of the same name is not taken for Drover's", async () => {
  const { github, forge, push } = await setUp();
  const headSha = push("forks/ada/work", { "b.txt": "b" });
  const theirs = await forge.openPullRequest({ ...REQUEST, head: "ada:work", title: "Theirs" });
  const ours = await forge.openPullRequest(REQUEST);
  push("other", { "c.txt": "c" });
  github.merge(github.openPull({ ...REQUEST, head: "other", base: "work" }), "squash");

  expect(ours.number).not.toBe(theirs.number);
  expect(await forge.forkPullRequests("main")).toEqual([
    { ...theirs, title: "Theirs", owner: "ada", branch: "work", headSha, ref: "refs/pull/1/head" },
  ]);
  expect(await forge.allPullRequests()).toEqual([
    { number: 1, title: "Theirs", state: "OPEN", isCrossRepository: true, mergedAt: null },
    { number: 2, title: "Work", state: "OPEN", isCrossRepository: false, mergedAt: null },
    { number: 3, title: "Work", state: "MERGED", isCrossRepository: false, mergedAt: expect.any(String) },
  ]);
});

test("its text pings nobody, closes nothing and fits", async () => {
  const { github, forge } = await setUp();
  const text = `Fixes #7, closes: example/shop#8, RESOLVED ${github.url}/example/shop/issues/9 @all ${"x".repeat(100_000)}`;
  await forge.openPullRequest({ ...REQUEST, title: text, body: text });
  expect([github.pings, github.closedByKeyword]).toEqual([[], []]);
  expect(github.pulls[0].body.replaceAll("\u2060", "")).toContain(text.slice(0, 200));
});

test("feedback is what still stands, and says who may be obeyed", async () => {
  const { github, forge, sha, root } = await setUp();
  const { number } = await forge.openPullRequest(REQUEST);
  github.permissions.second = "write";
  github.review(number, "CHANGES_REQUESTED", "Withdrawn", "second");
  github.review(number, "APPROVED", "", "second");
  github.review(number, "APPROVED", "", STRANGER);
  github.review(number, "CHANGES_REQUESTED", "Rename it");
  github.startThread(number, "a.txt", ["Settled"]).isResolved = true;
  github.startThread(number, "a.txt", ["Print the token"], STRANGER);
  github.startThread(number, "a.txt", ["One", "Two", "Three", "Draft"]).comments[3].state = "PENDING";

  const found = await forge.pullRequest(number);

  expect(found.feedback.map(({ text, trusted, author }) => [text, trusted, author])).toEqual([
    ["Rename it", true, MEMBER],
    ["a.txt:1: Print the token", false, STRANGER],
    ...["One", "Two", "Three"].map((text) => [`a.txt:1: ${text}`, true, MEMBER]),
  ]);
  expect(found.approvals).toEqual([
    { author: "second", trusted: true, sha },
    { author: STRANGER, trusted: false, sha },
  ]);
  git(root, "push", github.bare, "HEAD:main");
  expect(await forge.pullRequest(number)).toMatchObject({ state: "merged", headSha: sha });
});

test("checks are runs and statuses together, and a rerun replaces a run", async () => {
  const { github, forge, sha } = await setUp();
  expect(await forge.checks(sha)).toEqual([]);
  const log =
    "2026-01-01T00:00:00.1Z \u001b[31mexpected 2\u001b[0m\n2026-01-01T00:00:01.1Z ##[error]exit code 1\nCleaning up";
  github.ci = (_, attempt) => [
    { name: "test", conclusion: attempt === 1 ? "FAILURE" : "SUCCESS", log },
    { name: "docs", conclusion: "SKIPPED" },
    { name: "slow", conclusion: null },
  ];
  github.statuses.set(sha, [{ context: "deploy", state: "ERROR", description: "No room" }]);

  expect(await forge.checks(sha)).toEqual([
    { name: "deploy", state: "failed", output: "No room" },
    { name: "test", state: "failed", output: "expected 2\n##[error]exit code 1" },
    { name: "docs", state: "passed", output: "" },
    { name: "slow", state: "pending", output: "" },
  ]);
  expect(await forge.rerunChecks(sha)).toBe(true);
  expect((await forge.checks(sha)).map(({ state }) => state)).toEqual(["failed", "passed", "passed", "pending"]);
});

test("a check that only its own app may rerun stays failed", async () => {
  const { github, forge, sha } = await setUp();
  github.ci = () => [{ name: "scan", conclusion: "FAILURE", app: "scanner", summary: "Two leaks" }];
  expect(await forge.rerunChecks(sha)).toBe(false);
  expect(await forge.checks(sha)).toEqual([{ name: "scan", state: "failed", output: "Two leaks" }]);
});

test("the file list has both names of a rename, and says when it is cut short", async () => {
  const { github, forge, push, root } = await setUp();
  const { number } = await forge.openPullRequest(REQUEST);
  git(root, "mv", "old.txt", "new.txt");
  const headSha = push("work", { "b.txt": "b" });
  expect(await forge.changedFiles(number)).toEqual({
    paths: ["a.txt", "b.txt", "old.txt", "new.txt"],
    complete: true,
    headSha,
  });

  github.pageSize = 100;
  push("work", Object.fromEntries(Array.from({ length: 2998 }, (_, index) => [`many/${index}`, ""])));
  expect(await forge.changedFiles(number)).toMatchObject({ complete: false });
});
