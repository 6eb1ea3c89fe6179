import { expect, test } from "vitest";
import { STRANGER } from "../support/hosting/stand-in.js";
import { teamOn } from "../support/hosting/team.js";
import { git } from "../support/repository.js";

test("with `approval: required`, each pull request goes as a person decides", async () => {
  const team = await teamOn("GitHub", { pullRequests: true, approval: "required" });
  const { github, epic } = team;
  const [approved, squashed, closed] = [1, 2, 3].map(() => team.addTicket());
  const pullOf = (ticket: string) => github.pulls.filter(({ branch }) => branch.endsWith(`/${ticket}`))[0];
  await team.run("signoff", epic);
  expect(await team.drive()).toEqual(["review", "review", "review"]);

  github.review(pullOf(approved).number, "APPROVED", "", STRANGER);
  github.requests.length = 0;
  expect(await team.run("drive")).toMatchObject({ exit: "no-op" });
  expect(github.requests.filter((request) => request === "PullRequests")).toHaveLength(1);

  for (const ticket of [approved, closed]) github.review(pullOf(ticket).number, "APPROVED");
  const squash = github.merge(pullOf(squashed).number, "squash");
  // It is closed after its checks step has read it, and before the merge.
  let reads = 0;
  github.onRequest = (request, variables) => {
    if (request === "Checks" && variables.sha === pullOf(closed).headSha) reads = 1;
    if (request === "PullRequests" && reads > 0 && reads++ === 2) pullOf(closed).state = "CLOSED";
  };
  expect(await team.drive()).toEqual(["blocked"]);

  const { tickets, register } = await team.run("status", epic);
  expect(tickets.map(({ state }) => state)).toEqual(["merged", "merged", "blocked"]);
  expect(register.map(({ sha }) => sha)).toContain(squash);
  expect(git(team.bare, "ls-tree", "--name-only", `epic/${epic}`).split("\n")).toEqual([
    `${approved}.txt`,
    `${squashed}.txt`,
    "drover.yaml",
  ]);
  expect(github.issue(closed).labels).toContain("blocked");
}, 300_000);
