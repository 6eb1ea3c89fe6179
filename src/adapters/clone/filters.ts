import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Filters } from "../../driver/ports.js";
import type { Checkout } from "../../git/checkout.js";
import { GitError } from "../../git/errors.js";
import {
  asBytes,
  type Filtered,
  filteredBy,
  filteredInCheckout,
  listFiltered,
  unwaived,
  WAIVER,
} from "../../git/filters.js";
import type { Clone } from "./clone.js";

const ATTRIBUTES = ":(glob)**/.gitattributes";

export class GitFilters implements Filters {
  constructor(
    private readonly clone: Clone,
    private readonly checkout: Checkout,
  ) {}

  async againstCommits(start: string, head: string): Promise<string | undefined> {
    // Every commit is pushed, so a file that a later one deletes counts. What the remote already has is no news to it.
    const own = [`${start}..${head}`, "--not", "--remotes=origin", "--"];
    const args = ["log", "--format=", "--name-only", "-z", "-c", "--no-renames", "--diff-filter=d", ...own];
    const result = await this.clone.git.attempt(args);
    if (result.exitCode !== 0) throw new GitError(args, result);
    const paths = [...new Set(result.stdout.toString("latin1").split("\0"))].filter(Boolean);
    if (paths.length === 0) return undefined;
    // Taking the attribute off does not free a path, and an attribute that the work brings counts too.
    const edits = await this.clone.git.run(["rev-list", "--full-history", `${start}..${head}`, "--", ATTRIBUTES]);
    return this.objection([start, ...edits.split("\n").filter(Boolean)], paths);
  }

  againstFile(sha: string, path: string): Promise<string | undefined> {
    return this.objection([sha], [asBytes(path)]);
  }

  private async objection(commits: string[], paths: string[]): Promise<string | undefined> {
    const found = await filteredInCheckout(this.checkout, paths);
    for (const sha of commits) found.push(...(await this.filteredAt(sha, paths)));
    const refused = unwaived(this.checkout, found);
    if (refused.length === 0) return undefined;
    const why = `Drover runs no git filter, so it would push these files unfiltered: ${listFiltered(refused)}.`;
    return `${why} Leave them for a person to write. ${WAIVER}`;
  }

  private async filteredAt(sha: string, paths: string[]): Promise<Filtered[]> {
    const { git } = this.clone;
    const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
    try {
      await git.run(["read-tree", sha], { env });
      return await filteredBy(git, paths, env);
    } finally {
      rmSync(env.GIT_INDEX_FILE, { force: true });
    }
  }
}
