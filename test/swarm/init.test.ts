import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";
import { spawnService } from "../support/service.js";
import { configure, MARKING_SANDBOX, makeFork, SLOW } from "./rig.js";

const has = (text: string) => expect.stringContaining(text);
const sandboxed = (config = {}) => createProject({ config: { sandbox: MARKING_SANDBOX, ...config } });
const yamlOf = ({ directory }: Project) => readFileSync(join(directory, "drover.yaml"), "utf8");
const init = (project: Pick<Project, "json">, ...args: string[]) => project.json("swarm", "init", ...args);
const everything = (project: Project) => [project.git("for-each-ref"), yamlOf(project)];

test(
  "plain forks move to the signed log with their roster, and a second run changes nothing",
  async () => {
    const project = sandboxed();
    const [ada, bob] = ["ada", "bob"].map((name) => makeFork(project, name));
    const plain = await init(project, "--volunteer", ada, "--volunteer", `robert=${bob}`);
    expect(plain).toMatchObject({ added: [], key: null, workflows: [], shared: { branch: "main", isPushed: false } });
    expect(plain.volunteers[1].command).toBe(`git clone ${project.remote} && drover -C remote work --fork ${bob}`);

    await project.json("lease", "roster", "revoke", "robert", "--reason", "spam");
    const { key } = await project.json("lease", "acquire", "U1", "--agent", "ada");
    const busy = await project.run("swarm", "init", "--log");
    expect(busy).toMatchObject({ exitCode: 3, stderr: has("1 live lease") });
    await project.json("lease", "release", "U1", "--key", key);

    await project.json("lease", "pause", "--reason", "a flood");
    configure(project, "# My own words\nnotify: { webhook: 'http://127.0.0.1:1/a-secret' }");
    const mine = yamlOf(project);
    const log = await init(project, "--log", "--volunteer", `robert=${bob}`);
    expect(log).toMatchObject({ added: ["leases: log", "forks.enrol: true"], volunteers: [{ name: "ada" }] });
    expect(log.warnings).toEqual([has("The store is paused"), has("robert has been revoked")]);
    expect(yamlOf(project).startsWith(mine)).toBe(true);
    expect(statSync(log.key.file).mode & 0o777).toBe(0o600);
    expect((await project.json("lease", "roster", "list")).members).toMatchObject([
      { agent: "maintainer", tier: "operator" },
      { agent: "ada", status: "active" },
      { agent: "robert", status: "revoked" },
    ]);
    const shared = project.git("show", "drover/swarm:drover.yaml");
    expect([shared.includes("leases: log"), shared.includes("a-secret")]).toEqual([true, false]);
    expect(git(project.directory, "status", "--short").trim()).toBe("M drover.yaml");

    const before = everything(project);
    const again = await init(project, "--log", "--volunteer", ada);
    expect(again).toMatchObject({ added: [], key: { isNew: false }, volunteers: log.volunteers });
    expect(everything(project)).toEqual(before);

    rmSync(log.key.file);
    expect(await project.run("swarm", "init")).toMatchObject({ exitCode: 3, stderr: has("Set DROVER_IDENTITY") });
    expect(existsSync(log.key.file)).toBe(false);
  },
  SLOW,
);

test(
  "a store outside git gets its evidence exported, and a service gets an operator",
  async () => {
    const project = sandboxed({ leases: "sqlite:../leases.db" });
    expect(await init(project)).toMatchObject({ added: ["evidence: git"], key: null, store: { isNew: true } });

    const service = await spawnService(["--store", `sqlite:${join(project.root, "leases.db")}`]);
    onTestFinished(async () => void (await service.stop()));
    project.configure({ leases: service.url });
    const served = await init(project, "--volunteer", makeFork(project, "ada"));
    expect(served).toMatchObject({ added: ["forks.enrol: true", "evidence: git"], key: { isNew: true } });
    // Those who cloned the first version can pull the second.
    expect(project.git("rev-list", "--count", "main..drover/swarm")).toBe("2");

    await project.signoff();
    await project.drive("--no-deliver", "--once");
    expect(project.git("branch", "--list", "drover/evidence")).toContain("drover/evidence");
  },
  SLOW,
);

test(
  "what cannot be set up is refused before anything is made",
  async () => {
    const project = sandboxed({ leases: "git" });
    const refs = project.git("for-each-ref");
    const refuses = async (why: string, ...args: string[]) => {
      const yaml = yamlOf(project);
      const { exitCode, stderr } = await project.run("swarm", "init", ...args);
      expect([exitCode === 0, stderr, ...everything(project)]).toEqual([false, has(why), refs, yaml]);
    };
    await Promise.all([
      refuses('already sets "leases"', "--log"),
      refuses("this project's own remote", "--volunteer", project.remote),
      refuses('has another "verify"', "--verify", "make"),
    ]);
    project.configure({ sandbox: ["false"] });
    await refuses("The sandbox cannot start");
    project.configure({ workRemote: "local" });
    await refuses('has "workRemote: local"');
    expect(readdirSync(project.home)).toEqual([]);
  },
  SLOW,
);

test("a volunteer's machine with another key than the roster's is told what to do", { timeout: SLOW }, async () => {
  const project = sandboxed();
  const fork = makeFork(project, "ada");
  await init(project, "--log", "--volunteer", fork);
  await project.json("lease", "roster", "set", "ada", "--public-key", "A".repeat(43), "--reason", "an earlier key");
  const ada = project.elsewhere("ada");
  writeFiles(ada.directory, { "drover.yaml": yamlOf(project) });

  const { exitCode, stderr } = await ada.run("work", "--fork", fork);
  expect([exitCode, stderr]).toEqual([3, has("Or ask a maintainer to run: drover lease roster set ada --public-key")]);
  const [worker, own, typo] = await Promise.all([
    ada.run("work"),
    ada.run("work", "--fork", `file://${project.remote}/`),
    ada.run("work", "--fork", `${fork}-typo`),
  ]);
  expect(worker).toMatchObject({ exitCode: 3, stderr: has("drover lease keygen") });
  expect(own).toMatchObject({ exitCode: 2, stderr: has("another repository than this clone's remote") });
  expect(typo).toMatchObject({ exitCode: 4, stderr: has("a URL to which `git push` works") });
});

test("with a work remote, the team's remote gets nothing, and the maintainer is told to push the config", async () => {
  const project = sandboxed();
  git(project.root, "init", "--bare", "work.git");
  project.configure({ workRemote: "../work.git" });
  const refs = project.git("for-each-ref");

  const { warnings } = await init(project, "--log", "--volunteer", join(project.root, "ada", "not-yet.git"));
  expect(warnings).toEqual([has("push it to main"), has("no work of ada until it can read their fork")]);
  expect(project.git("for-each-ref")).toBe(refs);
  expect(git(join(project.root, "work.git"), "branch", "--list")).toContain("drover/log");
});
