import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SKIPPABLE } from "../../src/doctor/check.js";
import { readIdentity } from "../../src/leases/identity.js";
import { createProject, jsonLines, says, until } from "../support/project.js";
import { forkOf, MARKING_SANDBOX, makeFork, openToForks, SLOW, start } from "./rig.js";

const has = (text: string) => expect.stringContaining(text);

/** Waits until the process has printed this. */
function listenTo(child: ReturnType<typeof start>) {
  let printed = "";
  child.stderr?.on("data", (chunk) => {
    printed += chunk;
  });
  return (text: string) => until(() => printed.includes(text));
}

test(
  "a volunteer says what it waits for at each turn, and each printed remedy keeps the driver from building",
  async () => {
    const project = await openToForks(["ada"], {
      tickets: { T1: { process: "standard" } },
      script: { plan: `[ $N != 1 ] || ${says({ status: "questions", questions: ["Which colour?"] })}` },
    });
    const volunteer = start(project.elsewhere("ada"), "work", "--fork", forkOf(project, "ada"));
    const hears = listenTo(volunteer);
    const remedy = "drover drive E1 --once --no-deliver";
    await hears("T1: waits for a maintainer");
    await hears(`No driver is at work on E1. A maintainer has to run: ${remedy}`);

    expect((await project.run("answer", "E1", "T1", "Blue.")).stdout).toContain(`If no driver is live: ${remedy}`);
    await hears("T1: the driver has yet to plan it.");
    expect((await project.run("status", "E1")).stdout).toContain(`To go on: ${remedy}`);
    await project.json(...remedy.split(" ").slice(1));
    await hears("and waits for the driver. The driver has yet to admit it. No driver is at work on E1.");
    await project.json(...remedy.split(" ").slice(1));

    expect(await volunteer).toMatchObject({ exitCode: 0, stderr: has("Your work on T1 is merged.") });
  },
  SLOW,
);

test(
  "an operator without the right key is told so by doctor and by drive, with a remedy that is theirs to apply",
  async () => {
    const project = createProject({ config: { leases: "log" } });
    const keyOf = async (agent: string, folder: string) => {
      const file = join(project.home, folder, "not", "there", "key.json");
      await project.json("lease", "keygen", "--agent", agent, "--out", file);
      return file;
    };
    const [right, namesake, stranger] = await Promise.all([keyOf("ops", "a"), keyOf("ops", "b"), keyOf("eve", "c")]);
    expect([right, join(right, "..")].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
    const unexpanded = await project.run("lease", "keygen", "--agent", "ops", "--out=~/key.json");
    expect(unexpanded).toMatchObject({ exitCode: 2, stderr: has("Write $HOME") });
    const signAs = (file: string) => Object.assign(project.env, { DROVER_IDENTITY: file });
    const check = async () => {
      const skip = SKIPPABLE.filter((name) => !["leases", "identity"].includes(name));
      const { stdout } = await project.run("doctor", "--json", "--skip", ...skip);
      return JSON.parse(stdout).checks.find(({ name }) => name === "identity");
    };
    signAs(right);
    await Promise.all([project.json("lease", "init"), project.signoff()]);
    expect(await check()).toMatchObject({ state: "passed" });

    for (const [file, why] of [
      ["", "this machine has no key"],
      [namesake, "the roster has another key"],
      [stranger, "the roster has no key"],
    ]) {
      signAs(file);
      const [finding, drive] = await Promise.all([check(), project.run("drive", "--json")]);
      expect(finding).toMatchObject({ state: "failed", detail: has(why), fix: has("Set DROVER_IDENTITY") });
      expect(jsonLines(drive.stdout).find(({ error }) => error).error).toMatchObject({
        code: "denied",
        hint: has("Set DROVER_IDENTITY"),
      });
    }

    signAs(right);
    const { publicKey } = await readIdentity(stranger);
    await project.json(
      "lease",
      "roster",
      "add",
      "eve",
      "--owner",
      "eve",
      "--public-key",
      publicKey,
      "--reason",
      "joined",
    );
    signAs(stranger);
    expect(await check()).toMatchObject({ state: "warning", detail: has("can be a remote worker") });
  },
  SLOW,
);

test(
  "a driver that parks ends a volunteer's lease on a ticket that takes no work now, with no help from the volunteer",
  async () => {
    const project = createProject({
      config: { pollEvery: "1s", sandbox: MARKING_SANDBOX, leases: "log", forks: { enrol: true } },
      script: { implement: "stop_at building" },
    });
    const [ada, fork, key] = [project.elsewhere("ada"), makeFork(project, "ada"), join(project.home, "key.json")];
    await project.json("lease", "keygen", "--agent", "ops", "--out", key);
    Object.assign(project.env, { DROVER_IDENTITY: key });
    await Promise.all([project.json("lease", "init"), project.signoff()]);
    await project.json("lease", "roster", "add", "ada", "--owner", "ada", "--fork", fork, "--reason", "joined");
    const [driver, volunteer] = [start(project, "drive", "--no-deliver"), start(ada, "work", "--fork", fork)];
    await project.agent.reached("building");
    volunteer.kill("SIGSTOP");
    const holders = async () => (await project.json("lease", "list")).leases.map(({ agent }) => agent);
    expect(await holders()).toContain("ada");

    await project.json("hold", "E1", "T1");
    expect(await driver).toMatchObject({ exitCode: 0 });
    expect(await holders()).toEqual([]);
  },
  SLOW,
);
