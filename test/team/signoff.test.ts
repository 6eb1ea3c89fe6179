import { expect, test } from "vitest";
import { MEMBER } from "../support/hosting/stand-in.js";
import { teamOn } from "../support/hosting/team.js";
import { git, writeFiles } from "../support/repository.js";

test("a label on an epic with a cycle is refused once, in the tracker", async () => {
  const team = await teamOn("Linear");
  const { tracker, epic } = team;
  const first = team.addTicket({ labels: ["hold"] });
  const second = team.addTicket({ blockedBy: [first] });
  tracker.edit(first, { blockedBy: [second] });
  tracker.addLabel(epic, "epic-signed-off");

  tracker.fail(/^AddComment/, { status: 200, body: { errors: [{ message: "No comments here" }] } });
  for (const _ of ["untold", "once", "again"]) expect(await team.run("drive")).toMatchObject({ exit: "no-op" });
  expect(tracker.commentsUnder(epic, "# Sign-off Refused")).toEqual([expect.stringContaining("cycle")]);
  expect(tracker.pings).toEqual([MEMBER]);

  tracker.edit(first, { blockedBy: [] });
  expect(await team.drive()).toEqual(["hold"]);
});

test("an epic that the skill began is adopted with its merges, verdicts, readiness and canon", async () => {
  const team = await teamOn("Linear", { process: "full" });
  const { tracker, epic, root } = team;
  const [merged, closed] = [team.addTicket({ state: "Done" }), team.addTicket({ state: "Done" })];
  const ready = team.addTicket({ labels: ["spec-ready", "ready-to-implement"], blockedBy: [merged] });
  const specced = team.addTicket({ labels: ["spec-ready"] });
  git(root, "switch", "-c", "eng-1");
  const [judged, unjudged] = ["a", "b"].map((file) => {
    writeFiles(root, { [file]: file });
    git(root, "add", "-A");
    git(root, "commit", "-m", file);
    return git(root, "rev-parse", "HEAD");
  });
  git(root, "push", "origin", "eng-1");
  const canon = "| Id | Decision |\n| -- | -- |\n| DR-1 | Cents. |\n| DR-2 | No floats. |";
  tracker.edit(epic, { description: `Sell things.\n\n## Decision Register — Canon\n\n${canon}\n\n## Notes\n\nMine.` });
  tracker.comment(
    epic,
    `# Decision Register Entry\n\nChild: \`${merged}\` · Merge SHA: \`${judged.slice(0, 7)}\`\n\n## Verdict\n\n\`MINOR_DRIFT\``,
  );
  tracker.comment(epic, "# Driver Claim\n\nrun 7");
  for (const label of ["epic-signed-off", "coherence-pending"]) tracker.addLabel(epic, label);
  const refusal = async (...args: string[]) => (await team.start(["signoff", epic, ...args])).stderr;

  expect(await team.run("drive")).toMatchObject({ exit: "no-op", reason: "No epic is signed off." });
  expect(await refusal()).toContain("--adopt BRANCH");
  expect(await refusal("--adopt", "main")).toContain("is the base branch");
  expect(await refusal("--adopt", "eng-1")).toContain("coherence-pending");
  tracker.removeLabel(epic, "coherence-pending");
  expect(await refusal("--adopt", "eng-1")).toContain("driver claim");
  tracker.issue(epic).comments[1].updatedAt -= 46 * 60_000;
  await team.run("signoff", epic, "--adopt", "eng-1");

  expect(await team.states()).toEqual({
    [merged]: "merged",
    [closed]: "merged",
    [ready]: "ready-to-implement",
    [specced]: "needs-plan",
  });
  expect(await team.drive()).toEqual(["epic-merge"]);
  const status = await team.run("status", epic);
  expect(status.register.slice(0, 2)).toMatchObject([
    { sha: judged, ticket: merged, verdict: "MINOR_DRIFT" },
    { sha: unjudged, ticket: null },
  ]);
  expect(status.canon.map(({ text }) => text)).toEqual(["DR-1 | Cents.", "DR-2 | No floats."]);
  expect([team.prompts("spec", ready), team.prompts("spec", specced)]).toEqual([[], []]);
  expect(team.prompts("implement", ready)[0]).toContain("No floats.");
  expect(git(team.bare, "ls-tree", "--name-only", "eng-1").split("\n")).toEqual(
    expect.arrayContaining(["a", "b", `${ready}.txt`]),
  );
  expect(tracker.commentsUnder(epic, "# Decision Register Entry\n\nChild")).toHaveLength(4);
  expect(tracker.issue(epic).description).toMatch(/^Sell things\.[\s\S]*No floats[\s\S]*## Notes\n\nMine\.$/);
}, 300_000);
