import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createProject } from "../support/project.js";
import { spawnService } from "../support/service.js";
import { configure, MARKING_SANDBOX, makeFork, mergesOn, ofType, SLOW, start } from "./rig.js";

test(
  "on a lease service, a volunteer's lease keeps a worker off the ticket",
  async () => {
    const project = createProject({
      tickets: { T1: { files: ["T1.txt"] }, T2: { files: ["T2.txt"] } },
      config: { pollEvery: "1s", sandbox: MARKING_SANDBOX },
      script: { implement: "case $HOME in */ada-machine/*) stop_at ada;; *) stop_at worker;; esac" },
    });
    const store = ["--store", `sqlite:${join(project.root, "leases.db")}`];
    const [ada, worker] = ["ada", "worker"].map((name) => project.elsewhere(name));
    const fork = makeFork(project, "ada");
    await project.json("lease", "init", ...store);
    for (const [machine, name, ...more] of [
      [project, "ops", "--tier", "operator"],
      [worker, "server", "--tier", "trusted"],
      [ada, "ada", "--fork", fork],
    ] as const) {
      const file = join(machine.home, "key.json");
      const { publicKey } = await machine.json("lease", "keygen", "--agent", name, "--out", file);
      const member = [name, "--owner", name, "--public-key", publicKey, "--reason", "joined", ...more];
      await ada.json("lease", "roster", "add", ...member, ...store);
      Object.assign(machine.env, { DROVER_IDENTITY: file });
    }
    const service = await spawnService(store);
    onTestFinished(async () => void (await service.stop()));
    for (const machine of [project, ada, worker]) configure(machine, `leases: ${service.url}`);
    await project.signoff();

    const runs = [start(project, "drive", "--no-deliver"), start(ada, "work", "--fork", fork)];
    await project.agent.reached("ada");
    runs.push(start(worker, "work", "--lanes", "2"));
    await project.agent.reached("worker");
    for (const name of ["ada", "worker"]) project.agent.release(name);

    expect(await Promise.all(runs)).toMatchObject(runs.map(() => ({ exitCode: 0 })));
    expect(mergesOn(project).sort()).toEqual(["T1", "T2"]);
    expect(ofType(await project.events(), "fork-merged")).toHaveLength(1);
    expect(project.agent.calls().filter((call) => call.endsWith("implement"))).toHaveLength(2);
  },
  SLOW,
);
