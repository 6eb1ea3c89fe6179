import { join } from "node:path";
import { describe } from "vitest";
import { GitHubStandIn } from "../support/hosting/github.js";
import { GitLabStandIn } from "../support/hosting/gitlab.js";
import { STRANGER } from "../support/hosting/stand-in.js";
import { git, scratch } from "../support/repository.js";
import { forgeConformance } from "./suite.js";

const STATES = { pending: "PENDING", passed: "SUCCESS", failed: "FAILURE" };

describe("the stand-in for GitHub", () =>
  forgeConformance(async () => {
    const remote = join(scratch(), "shop.git");
    git(scratch(), "init", "--bare", remote);
    const github = await new GitHubStandIn(remote).start();
    github.pageSize = 2;
    return {
      config: github.forge,
      env: github.env,
      remote,
      fork: (branch) => ({ remote, ref: `forks/${STRANGER}/${branch}` }),
      openFromFork: (branch, title) => github.openPull({ head: `${STRANGER}:${branch}`, base: "main", title }),
      review: (number, verdict, text, by) =>
        github.review(number, verdict === "approve" ? "APPROVED" : "CHANGES_REQUESTED", text, by),
      thread(number, path, text, by) {
        const thread = github.startThread(number, path, [text], by);
        return { resolve: () => Object.assign(thread, { isResolved: true }) };
      },
      status(sha, context, state, description) {
        const others = github.statuses.get(sha)?.filter((each) => each.context !== context) ?? [];
        github.statuses.set(sha, [...others, { context, state: STATES[state], description }]);
      },
      edit: (number, text) => Object.assign(github.pull(number), text),
      merge: (number) => github.merge(number),
      pulls: () => github.pulls.map((pull) => ({ ...pull, comments: pull.comments.map(({ body }) => body) })),
    };
  }));

describe("the stand-in for GitLab", () =>
  forgeConformance(async () => {
    const remote = join(scratch(), "shop.git");
    git(scratch(), "init", "--bare", remote);
    const gitlab = await new GitLabStandIn(remote).start();
    gitlab.pageSize = 2;
    const statuses = { pending: "running", passed: "success", failed: "failed" };
    return {
      config: gitlab.forge,
      env: gitlab.env,
      remote,
      fork: (branch) => ({ remote, ref: `forks/${branch}` }),
      openFromFork: (branch, title) => gitlab.open({ branch, title, author: STRANGER, isFromFork: true }),
      review: (number, verdict, text, by) => gitlab.review(number, verdict === "approve", text, by),
      thread(number, path, text, by) {
        const thread = gitlab.startThread(number, path, text, by);
        return { resolve: () => Object.assign(thread, { isResolved: true }) };
      },
      status: (sha, name, state, description) => gitlab.report(sha, { name, status: statuses[state], description }),
      edit: (number, text) => Object.assign(gitlab.mergeRequest(number), text),
      merge: (number) => gitlab.merge(number),
      pulls: () =>
        gitlab.mergeRequests.map((each) => ({ ...each, comments: each.discussions.map(({ notes }) => notes[0].body) })),
    };
  }));
