import { expect, test } from "vitest";
import { teamOn } from "../support/hosting/team.js";
import { jsonLines } from "../support/project.js";

test("with a hosted tracker, which has no issue for it, a task ends in a pull request", async () => {
  const team = await teamOn("GitHub", { pullRequests: true, approval: "required" });
  const { stdout, stderr } = await team.start(["do", "Fix the greeting", "--json"]);
  const lines = jsonLines(stdout);

  expect(lines.at(-1), String(stderr)).toMatchObject({ exit: "parked", state: "ready-for-human-merge" });
  expect(lines.filter(({ type }) => type === "pull-request-opened")).toMatchObject([{ ticket: null }]);
  expect(stderr).not.toContain("tracker");
});
