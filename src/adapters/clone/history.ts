import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { conform } from "../../commit-message.js";
import type { Commit, History } from "../../driver/ports.js";
import { GitError } from "../../git/errors.js";
import type { Clone } from "./clone.js";
import { hasSameGitFiles, isGitFile } from "./git-files.js";
import { landingCandidates } from "./landing-candidates.js";
import { mergeTree } from "./merge-tree.js";
import { readableDiff } from "./readable-diff.js";

const REMEMBERED = 256;
const FULL_ID = /^[\da-f]{40,}$/;

/** Every commit of code is made here, so each follows the team's rules. */
export function commitTree(
  { git, signs, committer }: Clone,
  tree: string,
  parents: string[],
  message: string,
  env?: Record<string, string>,
): Promise<string> {
  const args = ["commit-tree", ...(signs ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), tree];
  return git.run(args, { input: `${conform(message, committer)}\n`, env, timeoutMs: 120_000 });
}

export class GitHistory implements History {
  private lastDiff = { range: "", text: "" };
  private readonly trees = new Map<string, string>();

  constructor(private readonly clone: Clone) {}

  async has(sha: string): Promise<boolean> {
    return (await this.clone.git.attempt(["cat-file", "-e", sha])).exitCode === 0;
  }

  async commonAncestor(a: string, b: string): Promise<string | undefined> {
    return (await this.clone.git.attempt(["merge-base", a, b])).stdout.toString().trim() || undefined;
  }

  async since(from: string, to: string): Promise<Commit[]> {
    const trailer = (key: string): string => `%(trailers:key=${key},valueonly,separator=%x01)`;
    const firstOf = (values: string): string | null => values.split("\x01")[0]?.trim() || null;
    const format = `--format=%H %P%n%an%n${trailer("Drover-Ticket")}%n${trailer("Drover-Epic")}%n%b`;
    const log = await this.clone.git.run(["log", "-z", "--reverse", "--first-parent", format, `${from}..${to}`, "--"]);
    return log
      .split("\0")
      .slice(0, -1)
      .map((record) => {
        const [line = "", author = "", tickets = "", epics = "", ...body] = record.split("\n");
        const [sha = "", ...parents] = line.trim().split(" ");
        const reverts = body.flatMap((text) => /^This reverts commit ([0-9a-f]{7,64})\b/.exec(text)?.[1] ?? []);
        return { sha, parents, author, ticket: firstOf(tickets), epic: firstOf(epics), reverts };
      });
  }

  async between(from: string, to: string): Promise<string[]> {
    return (await this.clone.git.run(["rev-list", "--topo-order", `${from}..${to}`, "--"])).split("\n").filter(Boolean);
  }

  async changedPaths(a: string, b: string): Promise<string[]> {
    return (await this.clone.git.run(["diff-tree", "-r", "-z", "--name-only", a, b, "--"])).split("\0").filter(Boolean);
  }

  async differ(a: string, b: string): Promise<boolean> {
    if (a === b) return false;
    const [ours, theirs] = await this.treesOf([a, b]);
    return ours !== theirs;
  }

  async treeOf(sha: string): Promise<string> {
    return (await this.treesOf([sha])).join("");
  }

  private async treesOf(commits: string[]): Promise<string[]> {
    const known = commits.flatMap((sha) => this.trees.get(sha) ?? []);
    if (known.length === commits.length) return known;
    const trees = (await this.clone.git.run(["rev-parse", ...commits.map((sha) => `${sha}^{tree}`)])).split("\n");
    for (const old of [...this.trees.keys()].slice(0, -REMEMBERED)) this.trees.delete(old);
    for (const [index, sha] of commits.entries()) if (FULL_ID.test(sha)) this.trees.set(sha, trees[index] ?? "");
    return trees;
  }

  async diff(from: string, to: string): Promise<string> {
    // One step after another is shown the same diff.
    if (this.lastDiff.range === `${from}..${to}`) return this.lastDiff.text;
    this.lastDiff = { range: `${from}..${to}`, text: await readableDiff(this.clone.git, from, to) };
    return this.lastDiff.text;
  }

  async merge(ours: string, theirs: string, message: string): Promise<{ sha: string; conflicts: string[] }> {
    const { tree, conflicts } = await mergeTree(this.clone.git, ours, theirs);
    return { sha: await commitTree(this.clone, tree, [ours, theirs], message), conflicts };
  }

  async landing(head: string, base: string): Promise<"landed" | "conflicts" | "open"> {
    const { git } = this.clone;
    const common = await this.commonAncestor(head, base);
    if (common === head) return "landed";
    // After a squash or a rebase, some commit of the base has all of the epic's changes, even if later ones conflict.
    const earlier = common ? await landingCandidates(git, common, head, base) : [];
    for (const sha of new Set([base, ...earlier])) {
      // A file that git cannot merge by lines is left as the base has it, so the tree alone does not tell.
      const { tree, conflicts } = await mergeTree(git, sha, head);
      if (conflicts.length === 0 && !(await git.attempt(["diff-tree", "--quiet", tree, sha, "--"])).exitCode)
        return "landed";
    }
    return (await mergeTree(git, base, head)).conflicts.length > 0 ? "conflicts" : "open";
  }

  async commit(treeOf: string, parents: string[], message: string): Promise<string> {
    const sha = await commitTree(this.clone, `${treeOf}^{tree}`, parents, message);
    hasSameGitFiles(sha, treeOf);
    return sha;
  }

  async commitFile(parent: string, path: string, text: string, message: string): Promise<string> {
    const sha = await commitTree(this.clone, await treeWith(this.clone, parent, path, text), [parent], message);
    if (!isGitFile(path)) hasSameGitFiles(sha, parent);
    return sha;
  }

  async withMarkers(sha: string, files: string[]): Promise<string[]> {
    if (files.length === 0) return [];
    const args = ["--literal-pathspecs", "grep", "-lzE", "^(<{7}|>{7})( |$)", sha, "--", ...files];
    const result = await this.clone.git.attempt(args);
    if (result.exitCode > 1) throw new GitError(args.slice(1), result);
    return result.stdout
      .toString()
      .split("\0")
      .slice(0, -1)
      .map((name) => name.slice(sha.length + 1));
  }

  async keep(name: string, sha: string): Promise<string> {
    const { git } = this.clone;
    // This is the only copy, and git syncs a pack to disk but not a loose object. The reflog is a spare of the ref.
    const own = await git.run(["rev-list", "--objects", "--no-object-names", sha, "--not", "--remotes"]);
    if (own)
      await git.run(["pack-objects", "--quiet", join(git.directory, "objects/pack/pack")], { input: `${own}\n` });
    await git.run(["-c", "core.fsync=reference", "update-ref", "--create-reflog", `refs/heads/saved/${name}`, sha]);
    return `the branch saved/${name} of ${this.clone.git.directory}`;
  }
}

/** The commit's tree with this text at the path. `flags` are for `git update-index`. */
export async function treeWith(
  { git }: Clone,
  commit: string,
  path: string,
  text: string,
  flags: string[] = [],
): Promise<string> {
  const env = { GIT_INDEX_FILE: join(git.directory, `index-${randomUUID()}`) };
  try {
    const [blob] = await Promise.all([
      git.run(["hash-object", "-w", "--stdin"], { input: text }),
      git.run(["read-tree", commit], { env }),
    ]);
    await git.run(["update-index", "--add", ...flags, "--cacheinfo", `100644,${blob},${path}`], { env });
    return await git.run(["write-tree"], { env });
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}
