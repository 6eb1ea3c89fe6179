import { join } from "node:path";
import { expect, test } from "vitest";
import { GitHubStandIn } from "../support/hosting/github.js";
import { createProject } from "../support/project.js";
import { git, scratch } from "../support/repository.js";
import { MARKING_SANDBOX, makeFork, ofType, SLOW } from "./rig.js";

test(
  "with a work remote, a remote worker, a volunteer and the lease commands leave the team's remote and its forge alone",
  async () => {
    const root = scratch();
    const work = join(root, "work.git");
    git(root, "init", "--bare", work);
    const github = await new GitHubStandIn(join(root, "remote.git")).start();
    const project = createProject({
      root,
      env: github.env,
      tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
      config: { workRemote: work, forge: github.forge, sandbox: MARKING_SANDBOX },
    });
    const [worker, ada, fork] = [project.elsewhere(), project.elsewhere("ada"), makeFork(project, "ada")];
    await project.signoff();
    await project.drive("--no-deliver", "--once");
    await worker.json("lease", "roster", "add", "ada-1", "--owner", "ada", "--fork", fork, "--reason", "joined");

    await worker.json("work", "--once");
    await project.drive("--no-deliver", "--once");
    await ada.json("work", "--once", "--fork", fork);
    expect([project.git("for-each-ref", "--format=%(refname)"), github.pulls]).toEqual(["refs/heads/main", []]);

    expect(await project.drive("--no-deliver", "--once")).toMatchObject({ state: "ready-for-human-merge" });
    expect(ofType(await project.events(), "fork-merged")).toMatchObject([{ ticket: "T2", owner: "ada" }]);
    expect(project.git("ls-tree", "--name-only", "epic/E1", "T1.txt", "T2.txt")).toBe("T1.txt\nT2.txt");
  },
  SLOW,
);

test("a remote worker says why it finds no epic with workRemote: local", async () => {
  const project = createProject({ config: { workRemote: "local" } });
  await project.signoff();
  expect(await project.elsewhere().json("work", "E1")).toMatchObject({
    exit: "no-op",
    reason: expect.stringContaining("only the checkout that signed an epic off"),
  });
});
