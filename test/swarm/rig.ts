import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openLeases } from "../../src/leases/open.js";
import { createProject, type Project, type ProjectOptions } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

export const SLOW = 300_000;

/** A stand-in for a sandbox, which confines nothing. It lets the scripted agent reach its folder on any system. */
export const MARKING_SANDBOX = ["env", "CONFINED=yes"];

type Machine = ReturnType<Project["elsewhere"]>;

/** A process that does not outlive its test. */
export function start(machine: Machine, ...args: string[]) {
  const child = machine.run(...args);
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

export function configure(machine: Machine, yaml: string) {
  appendFileSync(join(machine.directory, "drover.yaml"), `${yaml}\n`);
}

/** A signed-off epic whose branch is cut, and whose roster lists a fork for each of the owners. */
export async function openToForks(owners: string[], options: ProjectOptions = {}, prepare = (_: Project) => {}) {
  const config = { pollEvery: "1s", sandbox: MARKING_SANDBOX, ...options.config };
  const project = createProject({ ...options, config });
  prepare(project);
  await project.signoff();
  await project.drive("--no-deliver", "--once");
  const leases = await openLeases(`git+${project.remote}`, { stateDirectory: join(project.root, "operator") });
  for (const name of owners) await leases.configure({ owner: { name, fork: makeFork(project, name) } }, "joined");
  await leases.close();

  let edits = 0;
  return {
    ...project,
    /** Someone commits these files by hand, on top of the epic branch, and pushes them to their fork. */
    offer(owner: string, ticket: string, files: Record<string, string>) {
      const folder = join(project.root, `by-hand-${++edits}`);
      git(project.root, "clone", "--branch=epic/E1", project.remote, folder);
      writeFiles(folder, files);
      git(folder, "add", "--all");
      git(folder, "commit", `--message=Offer ${edits}`);
      git(folder, "push", forkOf(project, owner), `+HEAD:refs/heads/ticket/E1/${ticket}`);
      return git(folder, "rev-parse", "HEAD");
    },
  };
}

export function forkOf({ root }: { root: string }, owner: string) {
  return join(root, "forks", owner, "project.git");
}

export function makeFork(project: Project, owner: string) {
  const fork = forkOf(project, owner);
  mkdirSync(fork, { recursive: true });
  git(project.root, "clone", "--bare", project.remote, fork);
  return fork;
}

export const ofType = (events, type: string) => events.filter((event) => event.type === type);

/** Each refusal, as "owner reason". */
export const refusals = (events) => ofType(events, "fork-refused").map(({ owner, reason }) => `${owner} ${reason}`);

export const mergesOn = (project: Pick<Project, "git">) =>
  project.git("log", "--first-parent", "--format=%(trailers:key=Drover-Ticket,valueonly)", "epic/E1").split(/\s+/);
