import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Filters } from "../../driver/ports.js";
import type { Checkout } from "../../git/checkout.js";
import { GitError } from "../../git/errors.js";
import {
  asBytes,
  asText,
  type Filtered,
  filteredBy,
  filteredInCheckout,
  listFiltered,
  unwaived,
  WAIVER,
  whyUnfiltered,
} from "../../git/filters.js";
import { hasGitLfs, LFS, pointersAmong, type Written, writtenIn } from "../../git/lfs.js";
import type { Clone } from "./clone.js";
import { gitFilesAt, setsAttribute } from "./git-files.js";

const ATTRIBUTES = ":(glob)**/.gitattributes";

export class GitFilters implements Filters {
  constructor(
    private readonly clone: Clone,
    private readonly checkout: Checkout,
  ) {}

  async againstCommits(start: string, head: string): Promise<string | undefined> {
    // Every commit is pushed, so a file that a later one deletes counts. What the remote already has is no news to it.
    const own = [`${start}..${head}`, "--not", "--remotes", "--"];
    const args = ["log", "--format=", "--raw", "--no-abbrev", "-z", "-c", "--no-renames", "--diff-filter=d", ...own];
    const result = await this.clone.git.attempt(args);
    if (result.exitCode !== 0) throw new GitError(args, result);
    const records = result.stdout.toString("latin1").split("\0").filter(Boolean);
    const paths = [...new Set(records.filter((_, index) => index % 2 === 1))];
    if (paths.length === 0) return undefined;
    // Taking the attribute off does not free a path, and an attribute that the work brings counts too.
    const edits = await this.clone.git.run(["rev-list", "--full-history", `${start}..${head}`, "--", ATTRIBUTES]);
    const found = await this.filtered([start, ...edits.split("\n").filter(Boolean)], paths);
    if (!found.some(({ filter }) => filter === LFS) || !hasGitLfs()) return this.objection(found);
    const outside = await this.outsideLfs(writtenIn(records));
    return this.objection(found.filter(({ path, filter }) => filter !== LFS || outside.has(path)));
  }

  async againstFile(sha: string, path: string): Promise<string | undefined> {
    return this.objection(await this.filtered([sha], [asBytes(path)]));
  }

  private objection(found: Filtered[]): string | undefined {
    const refused = unwaived(this.checkout, found);
    if (refused.length === 0) return undefined;
    const why =
      hasGitLfs() && refused.every(({ filter }) => filter === LFS)
        ? "Drover applies LFS only to an agent's files, and only by the .gitattributes beside them"
        : whyUnfiltered(refused);
    return `${why}, so it would push these files unfiltered: ${listFiltered(refused)}. Leave them for a person to write. ${WAIVER}`;
  }

  private async filtered(commits: string[], paths: string[]): Promise<Filtered[]> {
    const found = await filteredInCheckout(this.checkout, paths);
    for (const sha of commits) found.push(...(await this.filteredAt(sha, paths)));
    return found;
  }

  /** The paths of which some version is no LFS pointer. */
  private async outsideLfs(versions: Written[]): Promise<Set<string>> {
    const pointers = await pointersAmong(
      this.clone.git,
      versions.map(({ id }) => id),
    );
    return new Set(versions.flatMap(({ id, path }) => (pointers.has(id) ? [] : asText(path))));
  }

  private async filteredAt(sha: string, paths: string[]): Promise<Filtered[]> {
    const { git } = this.clone;
    if (!setsAttribute(await gitFilesAt(git, sha), /filter/)) return [];
    const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
    try {
      await git.run(["read-tree", sha], { env });
      return await filteredBy(git, paths, env);
    } finally {
      rmSync(env.GIT_INDEX_FILE, { force: true });
    }
  }
}
