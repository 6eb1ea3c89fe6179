import { existsSync } from "node:fs";
import { delimiter, dirname, join, relative, resolve } from "node:path";
import type { HookName, HookOutcome, Hooks, Posting, Staged, Workers } from "../../driver/ports.js";
import { textOf } from "../../files.js";
import type { Checkout } from "../../git/checkout.js";
import { commandLine } from "../../words.js";
import type { Clone } from "../clone/clone.js";
import { WorktreeGit } from "../worktree/worktree-git.js";
import { findHooks, type Hook } from "./find-hooks.js";
import { Staging } from "./staging.js";

/** Where `setup` usually puts a project's tools. */
const TOOL_FOLDERS = ["node_modules/.bin", ".venv/bin"];

/** Runs the repository's commit hooks as workers. Drover's own git still runs none. */
export class GitHooks implements Hooks {
  constructor(
    private readonly clone: Clone,
    private readonly checkout: Checkout,
    private readonly folder: string | undefined,
    private readonly workers: Workers,
  ) {}

  async run(name: HookName, staged: Staged, posting: Posting): Promise<HookOutcome> {
    const { checkout, folder } = this;
    const git = new WorktreeGit(this.clone, dirname(posting.worktree));
    const hooks = findHooks(name, { checkout, folder, tree: git.tree, installed: await this.installedIn(git) });
    if (hooks.length === 0) return { kind: "none" };
    const tools = ["", folder ?? ""].flatMap((where) => TOOL_FOLDERS.map((tool) => join(git.tree, where, tool)));
    const missing = hooks.find((hook) => isMissing(hook, tools));
    if (missing) {
      const file = relative(git.tree, missing.file);
      const hint = 'Install it on this machine or in "setup", or turn off "commit.hooks" in drover.yaml.';
      return { kind: "environment", error: `${file} needs ${missing.kind}, which is not installed. ${hint}` };
    }

    const staging = new Staging(git);
    await staging.open(staged);
    const exports = `export GIT_EDITOR=: PATH=${commandLine([...new Set(tools)].join(delimiter))}:"$PATH"`;
    const commands = hooks
      .flatMap((hook) => commandsOf(hook, name, staging, git))
      .map((words) => commandLine(...words));
    const outcome = await this.workers.shell(name, [exports, ...commands].join(" && "), posting);
    const message = await staging.close();
    return outcome.kind === "passed" ? { kind: "passed", message: message ?? staged.message } : outcome;
  }

  async messageOf(sha: string): Promise<string> {
    return (await this.clone.git.run(["log", "-1", "--format=%B", sha, "--"])).trimEnd();
  }

  async kept(name: string): Promise<string | undefined> {
    const found = await this.clone.git.run(["for-each-ref", "--format=%(objectname)", `refs/heads/saved/${name}`]);
    return found || undefined;
  }

  async drop(name: string): Promise<void> {
    await this.clone.git.run(["update-ref", "-d", `refs/heads/saved/${name}`]);
  }

  /** The worktree's settings are those that `setup` left: a reset has undone an agent's. */
  private async installedIn({ common, tree }: WorktreeGit): Promise<string> {
    const query = ["config", "--file", join(common, "config"), "--no-includes", "--type=path", "core.hooksPath"];
    const named = (await this.clone.git.attempt(query, { mayFail: true })).stdout.toString().trim();
    return named ? resolve(tree, named) : join(common, "hooks");
  }
}

function isMissing({ kind }: Hook, tools: string[]): boolean {
  if (kind === "program" || kind === "husky") return false;
  return ![...tools, ...(process.env.PATH ?? "").split(delimiter)].some((folder) => existsSync(join(folder, kind)));
}

/** Each command as its words. */
function commandsOf({ kind, file }: Hook, name: HookName, staging: Staging, git: WorktreeGit): string[][] {
  const message = name === "commit-msg" ? [staging.messageFile] : [];
  if (kind === "lefthook") return [["lefthook", "run", "--no-auto-install", "--no-tty", name, ...message]];
  if (kind === "pre-commit") {
    const stage = name === "commit-msg" ? ["--hook-stage", name, "--commit-msg-filename", ...message] : [];
    return [["pre-commit", "run", "--config", relative(git.tree, file), ...stage]];
  }
  // A sandbox shows nothing of the checkout, so a hook from there runs as a copy.
  const isOwn = file.startsWith(join(git.folder, "/"));
  const script = isOwn ? file : staging.adopt(file, kind === "husky" ? "husky" : "hooks");
  if (kind === "program") return [[script, ...message]];
  if (!textOf(script).includes("_/husky.sh") || existsSync(join(dirname(script), "_", "husky.sh")))
    return [["sh", "-e", script, ...message]];
  // Before husky 9, each script begins by reading a file that only husky's installer writes.
  const copy = join(staging.directory, "husky-8");
  return [
    ["cp", "-R", dirname(script), copy],
    ["mkdir", "-p", join(copy, "_")],
    ["touch", join(copy, "_", "husky.sh")],
    ["sh", "-e", join(copy, name), ...message],
  ];
}
