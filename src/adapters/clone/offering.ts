import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Offering, TreeCommit } from "../../driver/ports.js";
import type { Move } from "../../journal/port.js";
import type { Clone } from "./clone.js";
import { commitTree } from "./history.js";
import type { GitRemote } from "./remote.js";

export class GitOffering implements Offering {
  constructor(
    private readonly clone: Clone,
    private readonly team: GitRemote,
  ) {}

  async commits(from: string, to: string): Promise<TreeCommit[]> {
    const args = ["rev-list", "--topo-order", "--reverse", "--no-commit-header", "--format=%H %T %P"];
    const lines = (await this.clone.git.run([...args, `${from}..${to}`, "--"])).split("\n").filter(Boolean);
    return lines.map((line) => {
      const [sha = "", tree = "", ...parents] = line.trim().split(" ");
      return { sha, tree, parents };
    });
  }

  async tree(treeOf: string, source = treeOf, paths: string[] = []): Promise<string> {
    const { git, emptyTree } = this.clone;
    if (paths.length === 0) return git.run(["rev-parse", "--verify", `${treeOf}^{tree}`]);
    const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
    try {
      const [listing] = await Promise.all([
        git.run(["--literal-pathspecs", "ls-tree", "-r", "-z", source, "--", ...paths]),
        git.run(["read-tree", treeOf], { env }),
      ]);
      const removals = paths.map((path) => `0 ${"0".repeat(emptyTree.length)}\t${path}\0`).join("");
      await git.run(["update-index", "-z", "--index-info"], { env, input: removals + listing });
      return await git.run(["write-tree"], { env });
    } finally {
      rmSync(env.GIT_INDEX_FILE, { force: true });
    }
  }

  async copy(original: string, treeOf: string, parents: string[]): Promise<string> {
    const { git } = this.clone;
    const read = await git.run(["log", "-1", "--date=raw", "--format=%an%x00%ae%x00%ad%x00%B", original, "--"]);
    const [name = "", email = "", date = "", message = ""] = read.split("\0");
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` };
    return commitTree(this.clone, `${treeOf}^{tree}`, parents, message.trimEnd(), author);
  }

  push(move: Move): Promise<boolean | { refused: string }> {
    return this.team.pushOne(move);
  }
}
