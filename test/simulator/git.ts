import { scatter } from "./random.js";

/** The text of each file, by its path. A tree is never changed. */
export type Tree = Readonly<Record<string, string>>;

export interface Commit {
  sha: string;
  parents: Commit[];
  tree: Tree;
  message: string;
  by: "person" | "drover";
  /** The value of its `Drover-Ticket` trailer. */
  ticket: string | null;
  /** One bit for itself, and one for each ancestor. A later commit has a higher bit. */
  lineage: bigint;
  bit: bigint;
}

export const MARKER = /^(<{7}|={7}|>{7})$/m;

/** Equal for equal trees. */
export function treeId(tree: Tree): string {
  let id = "";
  for (const path of Object.keys(tree).sort()) id += `${path}\0${tree[path]}\0`;
  return id;
}

export function changedPaths(a: Tree, b: Tree): string[] {
  return Object.keys({ ...a, ...b }).filter((path) => a[path] !== b[path]);
}

export function contains(commit: Commit, ancestor: Commit): boolean {
  return (commit.lineage & ancestor.bit) !== 0n;
}

/** Every commit that anyone has made. A clone is a set of their bits. */
export class Git {
  private readonly bySha = new Map<string, Commit>();
  private readonly inOrder: Commit[] = [];
  private minted = 0;

  newSha(): string {
    return scatter(++this.minted)
      .toString(16)
      .padStart(8, "0")
      .padEnd(40, "0");
  }

  commit(tree: Tree, parents: Commit[], message: string, by: Commit["by"]): Commit {
    const bit = 1n << BigInt(this.inOrder.length);
    const lineage = parents.reduce((bits, parent) => bits | parent.lineage, bit);
    const ticket = /^Drover-Ticket: (.+)$/m.exec(message)?.[1] ?? null;
    const commit = { sha: this.newSha(), parents, tree, message, by, ticket, lineage, bit };
    this.bySha.set(commit.sha, commit);
    this.inOrder.push(commit);
    return commit;
  }

  find(sha: string): Commit | undefined {
    return this.bySha.get(sha);
  }

  get(sha: string): Commit {
    const commit = this.find(sha);
    if (!commit) throw new Error(`Nobody made the commit ${sha}.`);
    return commit;
  }

  commonAncestor(a: Commit, b: Commit): Commit {
    return this.inOrder[(a.lineage & b.lineage).toString(2).length - 1];
  }

  /** Three ways, a file at a time: a file that both sides changed differently is a conflict. */
  merge(ours: Commit, theirs: Commit): { tree: Tree; conflicts: string[] } {
    const base = this.commonAncestor(ours, theirs).tree;
    const tree = { ...ours.tree };
    const conflicts = [];
    for (const path of changedPaths(base, theirs.tree)) {
      const [mine, other] = [ours.tree[path], theirs.tree[path]];
      if (mine === other) continue;
      if (mine !== base[path]) {
        conflicts.push(path);
        tree[path] = `<<<<<<<\n${mine ?? ""}=======\n${other ?? ""}>>>>>>>\n`;
      } else if (other === undefined) delete tree[path];
      else tree[path] = other;
    }
    return { tree, conflicts };
  }

  /** Every commit of `to` that `from` lacks, newest first. */
  between(from: Commit, to: Commit): Commit[] {
    return this.inOrder.filter((commit) => contains(to, commit) && !contains(from, commit)).reverse();
  }

  /** The first-parent commits of `to` that `from` lacks, oldest first. */
  since(from: Commit, to: Commit): Commit[] {
    const commits = [];
    for (let commit = to; !contains(from, commit); commit = commit.parents[0]) commits.push(commit);
    return commits.reverse();
  }
}
