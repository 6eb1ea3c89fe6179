import { expect, test } from "vitest";
import { createProject, epicFiles } from "../support/project.js";

test.each([
  ["is not an entry", "Nonsense."],
  [
    "names a ticket that there is not",
    JSON.stringify({
      version: 1,
      nonce: "n",
      at: "",
      by: { kind: "person", name: "ann" },
      events: [{ type: "held", ticket: "T9" }],
    }),
  ],
])("a journal whose last commit %s stops no other epic", async (_, body) => {
  const project = createProject({ files: epicFiles("E2", { U1: {} }) });
  await project.signoff("E1");
  const branch = "refs/heads/drover/journal/E1";
  project.git(
    "update-ref",
    branch,
    project.git("commit-tree", "-p", branch, "-m", "Bad", "-m", body, `${branch}^{tree}`),
  );
  await project.signoff("E2");

  expect(await project.drive("--once", "--seam-budget=1")).toMatchObject({ epic: "E2", exit: "refresh-park" });
  expect(await project.json("status")).toMatchObject({
    epic: "E2",
    warnings: [expect.stringContaining("drover/journal/E1")],
  });
  expect(await project.run("drive", "E1")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("the branch back"),
  });
});
