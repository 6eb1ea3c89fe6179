import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { MEMBER } from "../support/hosting/stand-in.js";
import { headers, TRACKERS, teamOn } from "../support/hosting/team.js";
import { git } from "../support/repository.js";

describe.each(TRACKERS)("on %s", (name) => {
  test("faults and a kill before the mirror leave one of each comment, ticket and pull request", async () => {
    const team = await teamOn(name, { pullRequests: true });
    const { tracker, github, epic } = team;
    const first = team.addTicket();
    const second = team.addTicket({ blockedBy: [first], labels: ["hold"] });
    team.script({ [`coherence ${first}`]: [{ verdict: "MATERIAL_DRIFT", findings: ["It skips the tax."] }] });
    await team.run("signoff", epic);
    for (const fault of ["rate-limit", "5xx", "dropped"] as const) tracker.fail(/^AddComment/, fault);
    github.fail(/^CreatePullRequest/, "dropped");

    // The verdict and its corrective are in the journal. The driver dies as the first write about them lands.
    const doomed = team.start(["drive"]);
    tracker.onRequest = (request) => request === "AddChild" && doomed.kill("SIGKILL");
    expect(await doomed).toMatchObject({ signal: "SIGKILL" });
    tracker.onRequest = undefined;
    expect(tracker.commentsUnder(epic, "# Decision Register Entry\n\nChild")).toEqual([]);
    tracker.fail(/^Block$/, "5xx-after-write");
    expect(await team.drive()).toEqual(["hold"]);

    const [, , corrective, ...repeats] = tracker.children(epic);
    expect([repeats, tracker.faultsLeft, github.faultsLeft]).toEqual([[], [], []]);
    expect(corrective).toMatchObject({ description: expect.stringContaining("It skips the tax."), state: "Done" });
    expect(tracker.issue(second).blockedBy).toEqual([first, corrective.id]);
    expect(github.pulls).toHaveLength(2);
    expect(tracker.commentsUnder(epic, "# Decision Register Entry\n\nChild")).toHaveLength(2);
    for (const id of [epic, first, corrective.id]) {
      const once = headers(tracker, id).filter((header) => header !== "# Decision Register Entry");
      expect(once).toEqual([...new Set(once)]);
    }
  }, 300_000);

  test("an idle re-scan costs two requests and no write, at the largest size", async () => {
    const team = await teamOn(name);
    const { tracker, epic } = team;
    for (let count = name === "Linear" ? 300 : 100; count > 0; count--) team.addTicket({ labels: ["hold"] });
    await team.run("signoff", epic);
    await team.drive();
    tracker.advance(60_000);
    const journal = git(team.bare, "rev-parse", `drover/journal/${epic}`);
    tracker.requests.length = 0;

    const watching = team.start(["drive", "--watch"]);
    const scans = () =>
      tracker.requests
        .join(" ")
        .split(/\w*Epics/)
        .slice(1);
    while (scans().length < 5 && watching.exitCode === null) await setTimeout(100);
    watching.kill();
    await watching;

    expect(scans().slice(1, 4)).toEqual(Array(3).fill(name === "Linear" ? " Changes " : " Family "));
    expect(git(team.bare, "rev-parse", `drover/journal/${epic}`)).toBe(journal);
  });

  test("a bad key exits 4 and names its variable, and `status` needs none", async () => {
    const team = await teamOn(name);
    const [variable] = Object.keys(team.tracker.env);
    team.addTicket();
    await team.run("signoff", team.epic);

    for (const command of [["drive"], ["sync", team.epic]]) {
      const { exitCode, stderr } = await team.start(command, { [variable]: "wrong-key" });
      expect([exitCode, stderr]).toEqual([4, expect.stringContaining(variable)]);
      expect(stderr).not.toContain("wrong-key");
    }
    expect(await team.start(["status", team.epic], { [variable]: " " })).toMatchObject({ exitCode: 0 });
  });
});

test("a mirror that cannot write stops nothing, and catches up at the next drive", async () => {
  const team = await teamOn("GitHub");
  const { tracker, epic } = team;
  const ticket = team.addTicket();
  await team.run("signoff", epic);
  tracker.onRequest = () => {
    tracker.issue(epic).description = "Sell things. ".repeat(5040);
  };
  team.script({ [`coherence ${ticket}`]: [{ decisions: [{ text: "Cents." }] }] });

  const { exitCode, stderr } = await team.start(["drive"]);

  expect([exitCode, stderr]).toEqual([0, expect.stringContaining("mirror lags")]);
  expect([tracker.issue(ticket).state, tracker.pings]).toEqual(["Done", [MEMBER]]);
  tracker.onRequest = undefined;
  tracker.edit(epic, { description: "Sell things." });
  expect(await team.run("drive")).toMatchObject({ exit: "no-op" });
  expect(tracker.issue(epic).description).toContain("Cents.");
});
