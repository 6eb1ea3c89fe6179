import { join } from "node:path";
import { expect, test } from "vitest";
import type { HostedForge } from "../../src/forges/contract.js";
import { openForge } from "../../src/forges/open.js";
import { gitLabAddress } from "../../src/hosting/gitlab-address.js";
import { GitLabStandIn } from "../support/hosting/gitlab.js";
import { skippingClock, useEnv } from "../support/hosting/services.js";
import { DROVER, MEMBER, STRANGER } from "../support/hosting/stand-in.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const REQUEST = { head: "work", base: "main", title: "Work", body: "Why" };
const SHA = "a".repeat(40);

async function start(bare = "") {
  const gitlab = await new GitLabStandIn(bare).start();
  useEnv(gitlab.env);
  return { gitlab, forge: (await openForge(gitlab.forge, "", skippingClock())) as HostedForge };
}

async function withBranch() {
  const root = scratch();
  git(root, "init");
  const commit = (name: string) => {
    writeFiles(root, { [name]: name });
    git(root, "add", "-A");
    git(root, "commit", "-qm", name);
    return git(root, "rev-parse", "HEAD");
  };
  commit("base.txt");
  git(root, "switch", "-c", "work");
  return { root, commit, sha: commit("a.txt"), ...(await start(join(root, ".git"))) };
}

test.each([
  [{}, "git@gitlab.com:acme/web/shop.git", "https://gitlab.com", "acme/web/shop"],
  [{}, "https://oauth2:secret@GitLab.com/acme/shop/", "https://gitlab.com", "acme/shop"],
  [{}, "ssh://git@altssh.gitlab.com:443/acme/shop.git", "https://gitlab.com", "acme/shop"],
  [
    { url: "https://example.com/git/" },
    "https://example.com/git/acme/web/shop.git",
    "https://example.com/git",
    "acme/web/shop",
  ],
  [{ url: "https://example.com/git/api/v4" }, "git@example.com:git/shop.git", "https://example.com/git", "git/shop"],
  [{ url: "http://example.com:8080", repo: "a/b/c" }, "/srv/shop.git", "http://example.com:8080", "a/b/c"],
])("with %j, the remote %s is a project on %s", (config, remote, site, project) => {
  expect(gitLabAddress(config, remote)).toEqual({ site, project });
});

test("a server is not guessed from the remote, and the error has no password", () => {
  expect(() => gitLabAddress({}, "https://me:secret@gitlab.com.example.com/a/b.git")).toThrow(
    /^Cannot tell(?!.*secret)/,
  );
});

test("an approval counts only from a person who is a Developer and not the author, for the head that there was", async () => {
  const { gitlab, forge, commit, sha } = await withBranch();
  const { number } = await forge.openPullRequest(REQUEST);
  Object.assign(gitlab.roles, { reporter: 20, project_7_bot_1a2b: 40 });
  for (const name of [DROVER, "reporter", "project_7_bot_1a2b", STRANGER, MEMBER])
    gitlab.review(number, true, "", name);
  commit("b.txt");
  const approved = async () => (await forge.pullRequest(number)).approvals.filter(({ trusted }) => trusted);

  expect(await approved()).toEqual([{ author: MEMBER, trusted: true, sha }]);
  gitlab.tellsApprovalTimes = false;
  expect(await approved()).toEqual([{ author: MEMBER, trusted: true, sha }]);
  gitlab.mergeRequest(number).discussions.length = 0;
  expect(await approved()).toEqual([]);

  // If GitLab will not say who is a member, an objection must not be passed over.
  gitlab.review(number, false, "No", "unknown");
  gitlab.fail(/\/members\//, { status: 403, body: { message: "403 Forbidden" } });
  await expect(forge.pullRequest(number)).rejects.toThrow("GITLAB_TOKEN");
});

test("a second request for changes is new feedback, and a push makes none", async () => {
  const { gitlab, forge, commit } = await withBranch();
  const { number } = await forge.openPullRequest(REQUEST);
  const feedback = async () => (await forge.pullRequest(number)).feedback;
  gitlab.review(number, false, "Rename it");
  const thread = gitlab.startThread(number, "a.txt", "And this");
  const before = await feedback();

  commit("b.txt");
  thread.notes[0].updatedAt += 5000;
  expect(await feedback()).toEqual(before);
  gitlab.review(number, false);
  expect(await feedback()).toEqual([
    { ...before[0], id: expect.not.stringMatching(before[0].id), text: "Changes were requested." },
    before[1],
  ]);
});

test("a volunteer's merge request is opened once from their fork, runs no quick action, and may list too many files", async () => {
  const { gitlab, forge, root, commit } = await withBranch();
  commit("b.txt");
  git(root, "branch", "forks/work");
  gitlab.fail(/^POST/, "dropped");
  const request = { ...REQUEST, head: `${STRANGER}:work`, body: "/merge\n/cl\rose\n/usr/bin/env" };
  for (const _ of ["once", "again"]) await forge.openPullRequest(request);
  await expect(forge.openPullRequest({ ...request, head: "nobody:work" })).rejects.toThrow("no fork");
  gitlab.diffLimit = 1;
  expect(await forge.changedFiles(1)).toMatchObject({ complete: false });
  await forge.closePullRequest(1, "/reopen");

  expect(gitlab.mergeRequests).toMatchObject([
    { isFromFork: true, state: "closed", body: expect.stringContaining("\n/usr/bin/env\n") },
  ]);
  expect(gitlab.quickActions).toEqual([]);
});

test("a failed job gives the end of its log, and is retried once though the reply is lost", async () => {
  const { gitlab, forge } = await start();
  const log = `${"noise\n".repeat(20_000)}section_start:1700000000:step_script\r\u001b[0K\u001b[31mtotal is NaN\u001b[0m\n`;
  gitlab.ci = (_, attempt) => [
    { name: "test", status: attempt === 1 ? "failed" : "pending", log },
    { name: "lint", status: "failed", allow_failure: true },
    { name: "deploy", status: "manual", allow_failure: true },
  ];
  const [{ output }, ...rest] = await forge.checks(SHA);
  expect(output).toMatch(/noise\ntotal is NaN$/);
  expect(output.length).toBeLessThanOrEqual(16_000);
  expect(rest.map(({ state }) => state)).toEqual(["passed", "passed"]);

  gitlab.fail(/retry$/, "dropped");
  expect(await forge.rerunChecks(SHA)).toBe(true);
  expect(gitlab.requests.filter((request) => request.endsWith("retry"))).toHaveLength(1);
  expect(await forge.checks(SHA)).toContainEqual({ name: "test", state: "pending", output: "" });
});

test.each([
  ["failed", "failed"],
  ["canceled", "failed"],
  ["manual", "pending"],
  ["a-status-of-the-future", "pending"],
])("the latest pipeline is %s though no job is, which makes a check that is %s", async (status, state) => {
  const { gitlab, forge } = await start();
  gitlab.addPipeline({ sha: SHA, jobs: [{ name: "old", status: "failed" }] });
  gitlab.addPipeline({ sha: SHA, status, jobs: [{ name: "test", status: "success" }] });
  expect(await forge.checks(SHA)).toMatchObject([{ name: "test", state: "passed" }, { state }]);
});

test("the pipeline of a trial merge counts only for the head that was merged", async () => {
  const { gitlab, forge, commit, sha } = await withBranch();
  await forge.openPullRequest(REQUEST);
  const jobs = [{ name: "test", status: "success" }];
  gitlab.addPipeline({ sha: SHA, ref: "refs/merge-requests/1/merge", parents: ["b".repeat(40), sha], jobs });
  expect(await forge.checks(sha)).toMatchObject([{ name: "test", state: "passed" }]);
  expect(await forge.checks(commit("b.txt"))).toEqual([]);
});

test("protected branches and push rules that are in Drover's way are named", async () => {
  const { gitlab, forge } = await start();
  const pushes = ["epic/E1", "ticket/E1/T1", "drover/beat"].map((branch) => ({
    branch,
    signed: false,
    merges: true,
    forced: branch === "drover/beat",
  }));
  expect(await forge.protection("main", pushes)).toEqual({
    isBaseProtected: true,
    obstacles: [],
    unread: expect.stringContaining("Push rules"),
  });

  const rule = (name: string, access_level: number) => ({
    name,
    allow_force_push: false,
    push_access_levels: [{ access_level }],
  });
  gitlab.protectedBranches = [rule("epic/*", 0), rule("tick*", 40), rule("drover/*", 30), rule("epic.E1", 30)];
  gitlab.pushRule = { commit_message_regex: "", reject_unsigned_commits: false };
  expect(await forge.protection("main", pushes)).toEqual({
    isBaseProtected: false,
    obstacles: [
      { branch: "epic/E1", rule: "protected as epic/*", isCertain: true },
      { branch: "ticket/E1/T1", rule: "protected as tick*", isCertain: false },
      { branch: "drover/beat", rule: "protected as drover/*", isCertain: true },
    ],
  });

  gitlab.pushRule = { commit_message_regex: "^ENG-", reject_unsigned_commits: true };
  expect((await forge.protection("main", [{ ...pushes[0], branch: "x" }])).obstacles).toEqual([
    { branch: "x", rule: "reject_unsigned_commits", isCertain: true },
    { branch: "x", rule: "commit_message_regex", isCertain: false },
  ]);
});
