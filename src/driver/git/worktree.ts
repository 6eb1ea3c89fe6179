import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { Git } from "../../git/git.js";
import { secretsInFiles } from "../../workers/file-secrets.js";
import { Scrubber } from "../../workers/scrubber.js";
import type { Worktree } from "../ports.js";
import { removeTree } from "../remove-tree.js";
import type { Clone } from "./clone.js";
import { ensureCommonDirectory } from "./common-directory.js";
import { commitTree } from "./history.js";
import { reword } from "./reword.js";

const MAX_READ_BYTES = 2 ** 20;
const NESTED_REPOSITORY =
  /^(?:warning: adding embedded git repository: (.+)|error: '(.+)\/' does not have a commit checked out)$/gm;
const COMMON = "common";
/** What a reset leaves in the git directory. `setup` may have made settings and submodules. */
const LASTING = ["index", "modules", COMMON];

/**
 * A linked worktree whose git directory lies beside it, not in the clone. So making one takes no lock, and one that is
 * half made is in nobody's way.
 */
export class GitWorktree implements Worktree {
  readonly path: string;
  private readonly gitDirectory: string;
  private readonly git: Git;
  private readonly env: Record<string, string>;

  /** `copied` are the user's files that it has, and that must never be committed. */
  constructor(
    private readonly clone: Clone,
    folder: string,
    private readonly copied: string[],
  ) {
    this.path = join(folder, "tree");
    this.gitDirectory = join(folder, "git");
    this.git = new Git(this.path);
    this.env = { GIT_DIR: this.gitDirectory, GIT_WORK_TREE: this.path };
  }

  /** Also undoes whatever a worker did to git's own state: a branch, a rebase, a lock. */
  async reset(sha: string): Promise<void> {
    const isNew = !existsSync(this.gitDirectory);
    for (const folder of [this.path, this.gitDirectory]) mkdirSync(folder, { recursive: true });
    const leftovers = readdirSync(this.gitDirectory).filter((name) => !LASTING.includes(name));
    for (const path of [join(this.path, ".git"), ...leftovers.map((name) => join(this.gitDirectory, name))]) {
      rmSync(path, { recursive: true, force: true });
    }
    writeFileSync(join(this.path, ".git"), `gitdir: ${this.gitDirectory}\n`);
    writeFileSync(join(this.gitDirectory, "gitdir"), `${join(this.path, ".git")}\n`);
    ensureCommonDirectory(this.clone, join(this.gitDirectory, COMMON));
    writeFileSync(join(this.gitDirectory, "commondir"), `${COMMON}\n`);
    writeFileSync(join(this.gitDirectory, "HEAD"), `${sha}\n`);
    await this.run("read-tree", "--reset", "-u", "--no-recurse-submodules", sha);
    if (!isNew) await this.run("clean", "-ffdq");
  }

  async spareUntracked(): Promise<void> {
    const untracked = await this.run(
      "ls-files",
      "-z",
      "--others",
      "--exclude-standard",
      "--directory",
      "--no-empty-directory",
    );
    exclude(this.clone, untracked.split("\0").filter(Boolean));
  }

  async read(file: string): Promise<string | undefined> {
    const path = join(this.path, file);
    const stats = existsSync(path) ? lstatSync(path) : undefined;
    if (!stats?.isFile() || stats.size > MAX_READ_BYTES) return undefined;
    return new Scrubber(process.env, secretsInFiles(this.path, this.copied)).scrub(readFileSync(path, "utf8"));
  }

  async provide(file: string, text: string | null): Promise<void> {
    mkdirSync(dirname(join(this.path, file)), { recursive: true });
    if (text !== null) writeFileSync(join(this.path, file), text);
  }

  async capture(start: string, message: string): Promise<string> {
    if (!existsSync(join(this.gitDirectory, "HEAD")) || !existsSync(this.path)) return start;
    // No worker is alive here, so a lock is a dead one's.
    rmSync(join(this.gitDirectory, "index.lock"), { force: true });
    await this.addAll();
    if (this.copied.length > 0) await this.run("--literal-pathspecs", "reset", "--quiet", start, "--", ...this.copied);
    const [tree, parent] = await Promise.all([this.run("write-tree"), this.parentFor(start)]);
    return tree === parent.tree ? parent.sha : commitTree(this.clone, tree, [parent.sha], message);
  }

  /** Of a repository within this one, such as a scaffolder makes, git would keep only a link to a commit that nobody has. */
  private async addAll(): Promise<void> {
    const { exitCode, stderr } = await this.git.attempt(["add", "--all", "--ignore-errors"], { env: this.env });
    const nested = [...stderr.matchAll(NESTED_REPOSITORY)]
      .map(([, committed, empty]) => committed ?? empty ?? "")
      .filter((folder) => lstatSync(join(this.path, folder, ".git"), { throwIfNoEntry: false })?.isDirectory());
    if (nested.length > 0) {
      for (const folder of nested) await removeTree(join(this.path, folder, ".git"));
      await this.run("update-index", "--force-remove", "--", ...nested);
      return this.addAll();
    }
    if (exitCode !== 0 && exitCode !== 1) await this.run("add", "--all");
  }

  /** The agent's own commits are kept if they build on `start` and hold none of the user's copied files. */
  private async parentFor(start: string): Promise<{ sha: string; tree: string }> {
    let sha = start;
    if (readFileSync(join(this.gitDirectory, "HEAD"), "utf8").trim() !== start) {
      const builds =
        (await this.git.attempt(["merge-base", "--is-ancestor", start, "HEAD"], { env: this.env })).exitCode === 0;
      const leaks =
        builds &&
        this.copied.length > 0 &&
        (await this.run("--literal-pathspecs", "rev-list", "--full-history", `${start}..HEAD`, "--", ...this.copied));
      if (builds && !leaks) sha = await reword(this.clone, start, await this.run("rev-parse", "HEAD"));
    }
    return { sha, tree: await this.run("rev-parse", `${sha}^{tree}`) };
  }

  private run(...args: string[]): Promise<string> {
    return this.git.run(args, { env: this.env });
  }
}

/** Has git ignore these paths in every worktree of the clone, for an agent's own commits too. */
export function exclude({ git }: Clone, paths: string[]): void {
  const file = join(git.directory, "info", "exclude");
  const known = new Set(existsSync(file) ? readFileSync(file, "utf8").split("\n") : []);
  const patterns = paths
    .map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`)
    .filter((pattern) => !known.has(pattern));
  if (patterns.length > 0) appendFileSync(file, `${patterns.join("\n")}\n`);
}
