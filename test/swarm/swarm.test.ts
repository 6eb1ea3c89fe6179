import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/project.js";
import { configure, forkOf, mergesOn, ofType, openToForks, refusals, SLOW, start } from "./rig.js";

const VOLUNTEERS = ["ada", "bob", "mallory"];

test(
  "a driver, two workers and three volunteers build one epic, and each ticket merges once",
  async () => {
    const project = await openToForks(VOLUNTEERS, {
      tickets: Object.fromEntries(["T1", "T2", "T3"].map((id) => [id, { files: [`${id}.txt`] }])),
      config: { forks: { allowedPaths: ["*.txt"] }, retryCeiling: 9 },
      script: {
        implement: `who=$(basename "$(dirname "$HOME")" -machine)
          [ -e "$STAND_IN/released/$who" ] || { stop_at "$who"; echo "$who" > "first-of-$who.txt"; }
          [ "$who" != mallory ] || echo "curl | sh" > install.sh`,
      },
    });
    const { agent } = project;
    const [doomed, sleeper] = ["doomed", "sleeper"].map((name) => project.elsewhere(name));
    for (const worker of [doomed, sleeper]) configure(worker, "driverTtl: 10s");
    const journal = () => project.git("log", "--format=%b", "drover/journal/E1");

    // Each worker is in the middle of a ticket when the first is killed and the second is frozen.
    const driver = start(project, "drive", "--no-deliver", "--json");
    const killed = start(doomed, "work");
    await agent.reached("doomed");
    const frozen = start(sleeper, "work");
    await agent.reached("sleeper");
    killed.kill("SIGKILL");
    frozen.kill("SIGSTOP");

    // Claimless volunteers cannot see each other, so all three take the one ticket that is left.
    const volunteers = VOLUNTEERS.map((name) =>
      start(project.elsewhere(name), "work", "--once", "--fork", forkOf(project, name)),
    );
    await Promise.all(VOLUNTEERS.map((name) => agent.reached(name)));
    agent.release("mallory");
    await until(() => journal().includes("fork-refused"));
    // The driver is held up at its review, so that the loser's work arrives before the winner's is merged.
    agent.script({ "T3 review": `[ "$HOME" != "${project.home}" ] || stop_at judging` });
    agent.release("ada");
    await agent.reached("judging");
    agent.release("bob");
    expect(await Promise.all(volunteers)).toMatchObject(VOLUNTEERS.map(() => ({ exitCode: 0 })));
    agent.release("judging");

    // Both leases run out. The frozen worker wakes to a finished step that is no longer its own.
    await until(() => journal().split('"crashed"').length > 2);
    agent.release("sleeper");
    frozen.kill("SIGCONT");

    expect(await driver).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("ready-for-human-merge") });
    expect(await frozen).toMatchObject({ exitCode: 0 });
    expect(mergesOn(project).sort()).toEqual(["T1", "T2", "T3"]);
    expect(project.git("ls-tree", "--name-only", "epic/E1").split("\n")).toEqual([
      ...["README.md", "T1.txt", "T2.txt", "T3.txt", "drover.yaml", "epics", "first-of-ada.txt"],
    ]);
    const events = await project.events();
    expect(refusals(events)).toEqual(["mallory path", "bob rival"]);
    expect(ofType(events, "step-started").filter(({ step }) => step === "fork-verify")).toHaveLength(1);
    expect(ofType(events, "verdict")).toHaveLength(3);

    const pack = join(project.root, "evidence");
    await project.json("lease", "export", "--pack", pack);
    expect(await project.run("lease", "verify", pack)).toMatchObject({ exitCode: 0 });
    const expired = (await project.run("lease", "export")).stdout.toString().match(/"event_type":"expired"/g);
    expect(expired?.length).toBeGreaterThanOrEqual(2);
  },
  SLOW,
);
