/** One state of a file, in git's terms. */
export interface Version {
  mode: string;
  id: string;
}

/** In the message of the commit that takes the place of work which must not be pushed. */
export const WITHHELD = "the work so far, without what a guard stopped";

export const LINK = "120000";
export const SUBMODULE = "160000";

/** A new file has no `before`, and a deleted one no `after`. A rename is one of each. */
export interface ChangedFile {
  /** From the top of the repository, as is every path that the guards take or give. */
  path: string;
  before?: Version | undefined;
  after?: Version | undefined;
}

export interface Commit {
  id: string;
  /** Of a merge, only the files that differ from every parent. */
  files: ChangedFile[];
}

export type Side = "base" | "head";

/** A ticket's work. The rules learn everything through this, and do no I/O of their own. */
export interface CodeChange {
  /** How the head differs from the point at which it left the base. */
  files: ChangedFile[];
  /** Those that the head has and the base lacks, oldest first. */
  commits: Commit[];
  sizeOf(id: string): Promise<number>;
  /** Undefined for no version, for a submodule, and for a file too large to hold in memory. */
  textOf(version: Version | undefined): Promise<string | undefined>;
  /** Shows a file or a commit of any size, in pieces that end with a line where they can. `see` may not read more. */
  scan(id: string, see: (piece: string) => void | Promise<void>): Promise<void>;
  inBase(path: string): Promise<Version | undefined>;
  /** Every file. It is slow in a large repository, so a rule asks only when it must. */
  list(side: Side): Promise<Map<string, Version>>;
  /** Those of the values that some file of the base holds. */
  baseHas(values: readonly string[]): Promise<Set<string>>;
}

/** Sets a path to a stored version or to a text, or with no `to`, removes it. */
export interface Edit {
  path: string;
  to?: Version | { mode: string; text: string } | undefined;
}

export function isFile(version: Version | undefined): version is Version {
  return version !== undefined && version.mode !== LINK && version.mode !== SUBMODULE;
}
