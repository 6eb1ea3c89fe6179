import { join, resolve } from "node:path";
import { textOf } from "../../files.js";
import { GitError } from "../../git/errors.js";
import { Git } from "../../git/git.js";
import { ownFilter } from "../../git/lfs.js";
import { LITTER, programsOff, withoutPersonalSettings } from "../../git/settings.js";
import type { Clone } from "../clone/clone.js";
import { foldersOf, readable, statsOf } from "./tree-paths.js";

/** A worker may have written the settings of that repository, so git must fetch nothing on their word. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: "none" };

/** Drover's git in a submodule's folder, `tree`. It runs no program that the submodule's settings name. Paths are raw. */
export class SubmoduleGit {
  private git: Git | undefined;

  constructor(
    private readonly clone: Clone,
    readonly tree: string,
    readonly directory: string,
  ) {}

  /** Undefined if git fails. */
  async ask(...args: string[]): Promise<string | undefined> {
    const result = await (await this.open()).attempt(args, { env: this.env });
    return result.exitCode === 0 ? result.stdout.toString("latin1").trimEnd() : undefined;
  }

  /** A pack of the tree and all that is in it. Undefined if git fails. */
  async pack(tree: string): Promise<Buffer | undefined> {
    const options = { env: this.env, input: `${tree}\n` };
    const result = await (await this.open()).attempt(["pack-objects", "--revs", "--stdout", "-q"], options);
    return result.exitCode === 0 ? result.stdout : undefined;
  }

  async checkOut(sha: string, variables: Record<string, string>): Promise<void> {
    const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", sha];
    const result = await (await this.open()).attempt(args, { env: { ...this.env, ...variables } });
    if (result.exitCode !== 0) throw new GitError(args, result);
  }

  /** The files that differ from its HEAD, staged or not, and that were written or deleted since `sinceMs`. */
  async edits(sinceMs: number): Promise<string[]> {
    const litter = LITTER.map((pattern) => `--exclude=${pattern}`);
    const unstaged = await this.ask("ls-files", "-z", "--modified", "--others", "--exclude-standard", ...litter);
    const staged = await this.ask("diff-index", "--cached", "--name-only", "-z", "HEAD", "--");
    const paths = new Set([unstaged, staged].flatMap((listing) => listing?.split("\0").filter(Boolean) ?? []));
    return [...paths].filter((path) => {
      // Deleting a file changes the nearest folder that is left.
      const nearest = [path, ...foldersOf(path).reverse(), "."].map((name) => statsOf(this.tree, name)).find(Boolean);
      return (nearest?.ctimeMs ?? 0) >= sinceMs;
    });
  }

  /** Its own submodules, by its index. */
  async links(): Promise<{ path: string; id: string }[]> {
    if (!statsOf(this.tree, ".gitmodules")) return [];
    const listing = (await this.ask("ls-files", "-z", "--stage")) ?? "";
    return [...listing.matchAll(/(?<=^|\0)160000 (\w+) \d\t([^\0]+)/g)].map(([, id = "", path = ""]) => ({ path, id }));
  }

  private get env(): Record<string, string> {
    return { ...OFFLINE, GIT_DIR: this.directory, GIT_WORK_TREE: this.tree };
  }

  private async open(): Promise<Git> {
    if (this.git) return this.git;
    const { settings, directory } = this.clone.git;
    const environment = withoutPersonalSettings(process.env);
    const listing = ["config", "--list", "--name-only", "-z"];
    const { stdout } = await new Git(this.tree, settings, environment).attempt(listing, { env: this.env });
    const off = programsOff(stdout.toString().split("\0"));
    this.git = new Git(this.tree, [...settings, ...off, ...ownFilter(directory)], environment);
    return this.git;
  }
}

/** The git directory of the repository in `folder`, if there is one. */
export function gitDirectoryOf(tree: string, folder: string): string | undefined {
  const stats = statsOf(tree, `${folder}/.git`);
  const place = join(tree, readable(folder));
  if (!stats?.isFile()) return stats && join(place, ".git");
  return resolve(place, textOf(join(place, ".git")).replace("gitdir:", "").trim());
}
