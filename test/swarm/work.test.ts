import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createProject, jsonLines, type ProjectOptions, says } from "../support/project.js";
import { SLOW } from "./rig.js";

/** A signed-off epic whose branch a driver has cut, with a second machine beside it. */
async function started(options: ProjectOptions = {}) {
  const project = createProject({ ...options, config: { pollEvery: "1s", ...options.config } });
  await project.signoff();
  await project.drive("--no-deliver", "--once");
  return { project, worker: project.elsewhere() };
}

const types = (events: { type: string }[]) => events.map(({ type }) => type);

test(
  "a worker delivers what a driver leaves to it, and the driver alone merges",
  async () => {
    const project = createProject({
      tickets: { T1: {}, T2: { blockedBy: ["T1"] } },
      config: { pollEvery: "1s", verify: 'echo "$HOME" >> "$LOG"' },
      script: { "*": 'echo "$step $HOME" >> "$LOG.agents"' },
    });
    const worker = project.elsewhere();
    for (const { env } of [project, worker]) Object.assign(env, { LOG: `${project.root}/log` });
    await project.signoff();

    const exits = await Promise.all([worker.json("work"), project.drive("--no-deliver")]);

    expect(exits).toMatchObject([{ reason: "E1 is ready for you to merge." }, { state: "ready-for-human-merge" }]);
    const ranOn = ({ home }: { home: string }, file: string) =>
      readFileSync(`${project.root}/${file}`, "utf8")
        .split("\n")
        .filter((line) => line.endsWith(home))
        .map((line) => line.replace(home, "").trim());
    expect(ranOn(worker, "log.agents")).toEqual(["T1 implement", "T1 review", "T2 implement", "T2 review"]);
    // Its own preflight and each ticket; the driver takes the worker's word for neither ticket.
    expect(ranOn(worker, "log")).toHaveLength(3);
    expect(ranOn(project, "log").length).toBeGreaterThanOrEqual(3);
  },
  SLOW,
);

test(
  "a worker's trouble stops that worker, and parks nothing",
  async () => {
    const { project, worker } = await started({
      config: { verify: 'test ! -e "$HOME/red"' },
      script: { implement: `[ $N = 1 ] && ${says({ status: "capacity", summary: "Out of credit" })}` },
    });
    writeFileSync(`${worker.home}/red`, "");
    const red = await worker.run("work");
    expect(red).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("verify fails on the epic branch") });
    expect(project.agent.calls()).toEqual([]);

    rmSync(`${worker.home}/red`);
    expect(await worker.json("work")).toMatchObject({ exit: "parked", reason: expect.stringContaining("credit") });
    expect(types(await project.events())).not.toEqual(expect.arrayContaining(["capacity-parked"]));
    expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  },
  SLOW,
);

test(
  "a worker stops what its killed predecessor left running, and saves its work",
  async () => {
    const { project, worker } = await started({
      script: { implement: "[ $N = 1 ] && echo half > half.txt && stop_at midway" },
    });
    const first = worker.run("work");
    onTestFinished(() => void first.kill("SIGKILL"));
    await project.agent.reached("midway");
    first.kill("SIGKILL");
    await first;

    await worker.json("work", "--once");

    expect(project.git("ls-tree", "--name-only", "ticket/E1/T1")).toContain("half.txt");
    expect(project.git("rev-parse", "epic/E1")).toBe(project.git("rev-parse", "main"));
    expect((await worker.json("lease", "list")).leases).toEqual([]);
    expect((await project.status()).tickets).toMatchObject([{ state: "ready-to-merge-child" }]);
  },
  SLOW,
);

test(
  "a worker makes no lease store, and takes no lease in another than the driver's",
  async () => {
    const { project, worker } = await started();
    appendFileSync(`${worker.directory}/drover.yaml`, `leases: sqlite:${project.root}/own.db\noutageLimit: 1s\n`);

    expect((await worker.run("work", "--once")).exitCode).toBe(4);
    expect(existsSync(`${project.root}/own.db`)).toBe(false);

    await worker.json("lease", "init");
    const other = await worker.run("work", "--once", "--json");
    expect(other.exitCode).toBe(2);
    expect(jsonLines(other.stdout).at(-1).reason).toContain("not the one that the driver of E1 uses");
  },
  SLOW,
);
