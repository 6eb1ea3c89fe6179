import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { openForge } from "../../src/forges/open.js";
import type { HostedTracker } from "../../src/trackers/hosted/contract.js";
import { commentFor, isPosted, keyOf } from "../../src/trackers/hosted/stamp.js";
import { openHostedTracker } from "../../src/trackers/open.js";
import { SERVICES, trackerOn } from "../support/hosting/services.js";

// The live tests exist only when asked for by name, and write to the issue that they are given. See docs/team.md,
// docs/gitlab.md and docs/jira.md.
const {
  DROVER_SMOKE_LINEAR: linearIssue = "",
  DROVER_SMOKE_GITHUB: gitHubIssue = "",
  DROVER_SMOKE_GITHUB_PR: pull,
  DROVER_SMOKE_GITLAB: gitLabIssue = "",
  DROVER_SMOKE_GITLAB_URL: gitLabUrl,
  DROVER_SMOKE_GITLAB_MR: mergeRequest,
  DROVER_SMOKE_JIRA: jiraIssue = "",
} = process.env;
const [repo, number] = gitHubIssue.split("#");

/** Does each kind of write twice over, and reads it back. */
async function smoke(tracker: HostedTracker, id: string) {
  const key = `smoke-${randomUUID()}`;
  const before = await tracker.look(id);
  const { intent } = await tracker.read(id);
  for (const name of ["a", "a", "b"]) {
    await tracker.createTicket(before.epic, {
      key: `${key}-${name}`,
      title: "Drover smoke test",
      description: "Safe to delete.",
    });
  }
  const made = async () => (await tracker.look(id)).children.filter((child) => keyOf(child)?.startsWith(key));
  const [first, second, ...repeats] = await made();
  expect(repeats).toEqual([]);

  for (const _ of ["once", "again"]) {
    await tracker.block(second, first);
    await tracker.post(second, { key, body: "# Smoke Test\n\n- one" });
    await tracker.label(second, { add: ["spec-ready"], remove: [] });
  }
  const note = { key, body: "# Smoke Test\n\n- two" };
  await tracker.post((await made())[1], note);
  await tracker.writeCanon(before.epic, `- ${key}`);
  const [, written] = await made();
  expect(written).toMatchObject({ blockedBy: [first.id], labels: ["spec-ready"] });
  expect(written.comments.filter((comment) => commentFor({ comments: [comment] }, key))).toHaveLength(1);
  expect(isPosted(written, note)).toBe(true);
  expect((await tracker.read(id)).intent).toBe(intent);

  await tracker.label(written, { add: [], remove: ["spec-ready"] });
  await tracker.move(first, "done");
  // Jira's first workflow has no way to cancel.
  const stage = second.stages.includes("cancelled") ? "cancelled" : "done";
  await tracker.move(second, stage);
  expect(await made()).toMatchObject([{ stage: "done" }, { stage, labels: [] }]);
  expect(await tracker.epics("no-such-label")).toEqual([]);
}

test.each(SERVICES)("the smoke test passes on the stand-in for $name", async ({ start }) => {
  const service = await start();
  await smoke(await trackerOn(service), service.addIssue({ description: "Scratch" }));
});

if (linearIssue) {
  test("live: Linear", async () => {
    await smoke(await openHostedTracker({ kind: "linear", team: linearIssue.split("-")[0] }, ""), linearIssue);
  });
}

if (gitHubIssue) {
  test("live: GitHub Issues", async () => {
    await smoke(await openHostedTracker({ kind: "github", repo }, ""), number);
  });
}

if (gitHubIssue && pull) {
  test("live: a GitHub pull request is read", async () => {
    const forge = await openForge({ kind: "github", repo, approval: "none" }, "");
    const found = await forge?.pullRequest(Number(pull));
    expect(await forge?.changedFiles(Number(pull))).toMatchObject({ complete: true, headSha: found?.headSha });
    expect(await forge?.checks(found?.headSha ?? "")).not.toEqual([]);
  });
}

if (gitLabIssue) {
  const [project, iid] = gitLabIssue.split("#");
  const config = { kind: "gitlab", repo: project, url: gitLabUrl } as const;
  test("live: GitLab issues", async () => {
    await smoke(await openHostedTracker(config, ""), iid);
  });

  if (mergeRequest) {
    test("live: a GitLab merge request is read", async () => {
      const forge = await openForge({ ...config, approval: "none" }, "");
      const found = await forge?.pullRequest(Number(mergeRequest));
      expect(found?.approvals).toContainEqual(expect.objectContaining({ sha: found?.headSha }));
      expect(await forge?.changedFiles(Number(mergeRequest))).toMatchObject({
        complete: true,
        headSha: found?.headSha,
      });
      expect(await forge?.checks(found?.headSha ?? "")).not.toEqual([]);
    });
  }
}

if (jiraIssue) {
  test("live: Jira", async () => {
    const [url, key] = jiraIssue.split("/browse/");
    await smoke(await openHostedTracker({ kind: "jira", url, project: key.split("-")[0] }, ""), key);
  });
}
