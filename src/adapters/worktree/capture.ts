import type { Captured, LeftOut } from "../../driver/ports.js";
import { writtenIn } from "../../git/lfs.js";
import { commitTree, GitHistory } from "../clone/history.js";
import { mergeTree } from "../clone/merge-tree.js";
import { bypassesLfs } from "./lfs-entries.js";
import { reword } from "./reword.js";
import { entriesAt, type Outset, type Snapshot } from "./snapshot.js";
import { leftInSubmodules } from "./submodule-tips.js";
import type { Tip, Traces } from "./traces.js";
import { GITLINK, type WorktreeGit } from "./worktree-git.js";

const MOST_NAMED = 10;

/** Turns what a worker left, in files and in git, into one commit that builds on `start`, and names what that lacks. */
export class Capture {
  private readonly start: string;

  constructor(
    private readonly git: WorktreeGit,
    private readonly outset: Outset,
    private readonly files: Snapshot,
    private readonly traces: Traces,
    private readonly message: string,
  ) {
    this.start = outset.start;
  }

  async result(): Promise<Captured> {
    const { start, files, traces } = this;
    const head = traces.head === start ? start : await this.commitAt("HEAD");
    const parents = [...(head ? [head] : []), ...traces.merging];
    const left = await this.commit(files.tree, parents);

    const obstacle = await this.obstacle(left);
    const placed = obstacle ? { obstacle } : await this.place(left, head);
    const stop = files.editedSubmodules.length > 0 ? { needsPerson: true } : {};
    const leftOut: LeftOut[] = "obstacle" in placed ? [{ what: placed.obstacle, sha: left, ...stop }] : [];
    for (const tip of new Map(traces.tips.map((tip) => [tip.sha, tip])).values()) {
      if (!(await this.holds(left, tip))) leftOut.push({ what: `The agent left ${tip.what}.`, sha: tip.sha });
    }
    const { clone, tree } = this.git;
    leftOut.push(...(await leftInSubmodules(clone, tree, [...files.submodules.keys()], this.outset.sinceMs)));
    if (files.unstorable.length > 0) {
      leftOut.push({ what: `Git cannot read or cannot store ${named(files.unstorable)}.` });
    }
    return { head: "sha" in placed ? placed.sha : start, leftOut };
  }

  /** Why the files cannot be taken as they are. */
  private async obstacle(left: string): Promise<string | undefined> {
    const { stopped, merged } = this.traces;
    const { unmerged, editedSubmodules } = this.files;
    const where = stopped ? ` in the middle of ${stopped.name}` : "";
    if (unmerged.length > 0) return `The agent stopped${where} with unresolved conflicts in ${named(unmerged)}.`;
    if (stopped?.more) return `The agent stopped${where}.`;
    if (editedSubmodules.length > 0) {
      return `The agent edited the submodule ${named(editedSubmodules)}, or moved it to a commit that cannot be fetched. Drover pushes nothing to a submodule.`;
    }
    const marked = merged ? await this.newlyMarked(left) : [];
    return marked.length > 0 ? `The agent left conflict markers in ${named(marked)}.` : undefined;
  }

  private async newlyMarked(left: string): Promise<string[]> {
    const history = new GitHistory(this.git.clone);
    const markers = "-G^(<{7}|>{7})( |$)";
    const changed = await this.git.run("diff-tree", "-r", "-z", "--name-only", markers, this.start, left);
    const marked = await history.withMarkers(left, changed.split("\0").filter(Boolean));
    const before = await history.withMarkers(this.start, marked);
    return marked.filter((path) => !before.includes(path));
  }

  /** A commit that builds on `start` and has the work of `left`. The agent's own commits are kept if they can be. */
  private async place(left: string, head: string | undefined): Promise<{ sha: string } | { obstacle: string }> {
    const { git, start, files, traces } = this;
    if (head === start && traces.merging.length === 0) return { sha: left };
    const common = await new GitHistory(git.clone).commonAncestor(start, left);
    if (common === start && (await this.arePushable(left))) return { sha: await reword(git.clone, start, left) };
    // After an amend or on an orphan branch the history is another, but the files are still those of `start`, edited.
    const edited = !traces.travelled && (common || !(await this.deletesAny(left)));
    if (common === start || edited) return { sha: await this.commit(files.tree, [start]) };
    if (!common) return { obstacle: "The agent ended on a branch that shares no history with its starting commit." };

    // The files lack what came after the older commit, and that is no wish to delete it.
    const { tree, conflicts } = await this.merge(start, left);
    if (!conflicts) return { sha: await this.commit(tree, [start]) };
    return { obstacle: `The agent worked on an older commit, and conflicts with later work in ${named(conflicts)}.` };
  }

  /** Whether the agent's commits are free of spared files, of LFS files outside LFS, and of links to commits that nobody else has. */
  private async arePushable(left: string): Promise<boolean> {
    const { git, start, files, outset } = this;
    const format = ["--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--root"];
    const range = [`${start}..${left}`, "--not", "--remotes", "--"];
    const records = await git.records("log", ...format, "--diff-merges=first-parent", ...range);
    if (files.usesLfs && (await bypassesLfs(git, writtenIn(records)))) return false;
    const doubtful: string[] = [];
    for (let index = 0; index < records.length; index += 2) {
      const [, mode, , id] = records[index]?.split(" ") ?? [];
      const path = records[index + 1] ?? "";
      if (mode === GITLINK && files.submodules.get(path) !== id) return false;
      if (outset.spared.names(path) || outset.spared.wasIgnored(path)) doubtful.push(path);
    }
    if (doubtful.length === 0) return true;
    const before = await entriesAt(git, start);
    return doubtful.every((path) => before.has(path));
  }

  /** Whether the tip adds nothing to `left`: it was merged, picked or applied, or it is other people's. */
  private async holds(left: string, { sha, isStash }: Tip): Promise<boolean> {
    if (sha === this.start) return true;
    if (!(await this.git.run("rev-list", "-1", sha, "--not", left, this.start, "--remotes", "--"))) return true;
    const untracked = isStash ? await this.commitAt(`${sha}^3`) : undefined;
    for (const part of untracked ? [sha, untracked] : [sha]) {
      const { tree, conflicts } = await this.merge(left, part);
      if (conflicts || tree !== this.files.tree) return false;
    }
    return true;
  }

  private async deletesAny(left: string): Promise<boolean> {
    return (await this.git.run("diff-tree", "-r", "--name-only", "--diff-filter=D", this.start, left)) !== "";
  }

  private async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts?: string[] }> {
    const { tree, conflicts } = await mergeTree(this.git.clone.git, ours, theirs);
    return conflicts.length === 0
      ? { tree }
      : { tree, conflicts: conflicts.map((path) => (path === "." ? "a folder" : path)) };
  }

  /** It gives the parent, if there is only one and it has that tree. */
  private async commit(tree: string, parents: string[]): Promise<string> {
    const [parent, other] = parents;
    const differs = this.files.unstaged && this.traces.head === this.start;
    if (parent && !other && !differs && tree === (await this.git.run("rev-parse", `${parent}^{tree}`))) return parent;
    return commitTree(this.git.clone, tree, parents, this.message);
  }

  private async commitAt(name: string): Promise<string | undefined> {
    const { stdout } = await this.git.attempt(["rev-parse", "--quiet", "--verify", `${name}^{commit}`]);
    return stdout.toString().trim() || undefined;
  }
}

function named(paths: string[]): string {
  const more = paths.length - MOST_NAMED;
  return `${paths.slice(0, MOST_NAMED).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
