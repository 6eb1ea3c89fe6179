import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { drover } from "./cli.js";
import { git, scratch, writeFiles } from "./repository.js";

const STAND_IN = fileURLToPath(new URL("stand-in.sh", import.meta.url));

export interface ProjectOptions {
  /** The front matter of each ticket of the epic E1, such as `{ T1: {}, T2: { blockedBy: ["T1"] } }`. */
  tickets?: Record<string, object>;
  /** Laid over a drover.yaml with the stand-in, `process: light`, and a `verify` that fails on a file named BROKEN. */
  config?: object;
  /** Shell for the stand-in, by "T1 implement", "implement" or "*". See stand-in.sh for `result`, `stop_at` and `$N`. */
  script?: Record<string, string>;
  /** More files for the first commit. */
  files?: Record<string, string>;
  /** False for a repository with no remote. */
  remote?: boolean;
  /** The name of the checkout's folder. */
  name?: string;
  /** More variables for the CLI. It inherits only PATH. */
  env?: Record<string, string>;
  /** An empty folder to build it in, outside a test. By default, one that goes when the test ends. */
  root?: string;
}

/** Shell for the stand-in, which gives this result. */
export const says = (result: object) => `result '${JSON.stringify(result).replaceAll("'", `'\\''`)}'`;

export const jsonLines = (text: unknown) =>
  String(text)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Waits for what another process is about to do. The test's own time limit ends a wait in vain. */
export async function until<T>(look: () => T | Promise<T>) {
  for (;;) {
    const seen = await look();
    if (seen) return seen;
    await setTimeout(25);
  }
}

/** A repository with the epic E1, not yet signed off, and with its own remote, state directory and HOME. */
export function createProject(options: ProjectOptions = {}) {
  const root = options.root ?? scratch();
  const directory = join(root, options.name ?? "project");
  const remote = options.remote === false ? directory : join(root, "remote.git");
  const agent = standIn(join(root, "stand-in"));
  agent.script(options.script ?? {});

  let config = { verify: "test ! -e BROKEN", process: "light", agent: agent.config, ...options.config };
  writeFiles(directory, {
    "README.md": "A scratch project.\n",
    "drover.yaml": stringify(config),
    ...epicFiles("E1", options.tickets ?? { T1: {} }),
    ...options.files,
  });
  git(directory, "init", "--template=");
  git(directory, "add", "--all");
  git(directory, "commit", "--message=Start");
  if (remote !== directory) {
    git(root, "init", "--bare", "--template=", remote);
    git(directory, "remote", "add", "origin", remote);
    git(directory, "push", "origin", "main");
  }

  function clone(name: string) {
    git(root, "clone", "--branch=main", remote, name);
    return join(root, name);
  }

  let edits = 0;
  return {
    ...machine(directory, join(root, "machine"), options.env),
    root,
    remote,
    agent,
    /** Another clone, with a state directory and HOME of its own. It shares the stand-in. */
    elsewhere: (name = "elsewhere") => machine(clone(name), join(root, `${name}-machine`), options.env),
    /** Changes drover.yaml in the working tree. */
    configure(changes: object) {
      config = { ...config, ...changes };
      writeFiles(directory, { "drover.yaml": stringify(config) });
    },
    /** Runs git in the remote. */
    git: (...args: string[]) => git(remote, ...args),
    /** A person commits these files on a branch of the remote. It gives the commit. */
    push(branch: string, files: Record<string, string>, message = "A person's commit") {
      const theirs = clone(`person-${++edits}`);
      git(theirs, "checkout", branch);
      writeFiles(theirs, files);
      git(theirs, "add", "--all");
      git(theirs, "commit", `--message=${message}`);
      git(theirs, "push", "origin", branch);
      return git(theirs, "rev-parse", "HEAD");
    },
  };
}

export type Project = ReturnType<typeof createProject>;

/** Puts a shell script on the project's PATH, ahead of any program of that name. */
export function install({ root, env }: Project, name: string, script: string): void {
  writeFiles(root, { [`bin/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(root, "bin", name), 0o755);
  env.PATH = `${join(root, "bin")}:${env.PATH}`;
}

/** A stand-in for Claude Code, which hands a task's two steps to the scripted stand-in and reports its result. */
export function installClaude(project: Project): void {
  const event = '{"type":"result","subtype":"success","is_error":false,"structured_output":%s}';
  const lines = [
    'case "$*" in *Edit,Write*) DROVER_ROLE=implement ;; *) DROVER_ROLE=review ;; esac',
    `export DROVER_ROLE DROVER_TICKET=T1 DROVER_RESULT="${project.root}/result.$$"`,
    `${project.agent.config.run.map((word) => `"${word}"`).join(" ")} >&2`,
    `printf '${event}\\n' "$(cat "$DROVER_RESULT")"`,
  ];
  install(project, "claude", lines.join("\n"));
}

/** The files of an epic. It pins the mode, so that no `assess` runs. */
export function epicFiles(epic: string, tickets: Record<string, object>) {
  const files = Object.entries(tickets).map(([id, fields]) => [
    `epics/${epic}/${id}.md`,
    `---\n${stringify({ title: `Ticket ${id}`, ...fields })}---\nWrite ${id}.txt.\n`,
  ]);
  return {
    [`epics/${epic}/epic.md`]: `---\nmode: sprint\n---\n# Epic ${epic}\n\nOne text file for each ticket.\n`,
    ...Object.fromEntries(files),
  };
}

/** The built CLI in one checkout. */
function machine(directory: string, folder: string, more: Record<string, string> = {}) {
  const home = join(folder, "home");
  const state = join(folder, "state");
  mkdirSync(home, { recursive: true });
  const env = { PATH: process.env.PATH ?? "", HOME: home, DROVER_STATE_DIR: state, GIT_CONFIG_NOSYSTEM: "1", ...more };
  const run = (...args: string[]) =>
    drover(args, { cwd: directory, env, extendEnv: false, forceKillAfterDelay: false });

  /** The last line of a command that must succeed. */
  async function json(...args: string[]) {
    const { exitCode, stdout, stderr } = await run(...args, "--json");
    if (exitCode !== 0) throw new Error(`drover ${args.join(" ")} exited with ${exitCode}:\n${stdout}\n${stderr}`);
    return jsonLines(stdout).at(-1);
  }

  return {
    directory,
    home,
    state,
    env,
    /** The process: await it for its output and exit code, or signal it. */
    run,
    json,
    signoff: (epic = "E1") => json("signoff", epic),
    /** Gives the exit line. */
    drive: (...args: string[]) => json("drive", ...args),
    status: (epic = "E1") => json("status", epic),
    events: async (epic = "E1") => (await json("log", epic)).events,
  };
}

function standIn(folder: string) {
  for (const name of ["scripts", "prompts", "reached", "released"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, "calls"), "");
  const read = (...path: string[]) => readFileSync(join(folder, ...path), "utf8");
  return {
    folder,
    config: { kind: "command", run: ["sh", STAND_IN, folder] },
    /** Adds or replaces scripts. */
    script: (scripts: Record<string, string>) => writeFiles(join(folder, "scripts"), scripts),
    /** Each start so far, as "T1 implement" or "epic-review". */
    calls: () => [...read("calls").matchAll(/^\d+ (.+)$/gm)].map(([, step]) => step),
    prompt: (step: string, nth = 1) => read("prompts", `${step}.${nth}`),
    /** Waits until a script is at `stop_at NAME`, and gives its process id. */
    async reached(name: string) {
      await until(() => existsSync(join(folder, "reached", name)));
      return Number(read("reached", name));
    },
    release: (name: string) => writeFileSync(join(folder, "released", name), ""),
  };
}
