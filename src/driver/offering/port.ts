import type { Move } from "../../journal/port.js";

export interface TreeCommit {
  sha: string;
  tree: string;
  parents: string[];
}

/** The effects that the offered branch adds to a driver's. Wherever a commit is taken for its tree, a tree will do. */
export interface Offering {
  /** Every commit of `to` that `from` lacks, each after its parents. */
  commits(from: string, to: string): Promise<TreeCommit[]>;
  /** The tree of `treeOf`, with these paths as `source` has them or lacks them. Equal trees have equal names. */
  tree(treeOf: string, source?: string, paths?: string[]): Promise<string>;
  /** A commit with the message and the author of `original`. */
  copy(original: string, treeOf: string, parents: string[]): Promise<string>;
  /** Moves a branch of the team's remote. False if it was not at `from`. If it throws, it may have moved, or may yet. */
  push(move: Move): Promise<boolean | { refused: string }>;
}
