import type { RemoteAddress } from "../../git/checkout.js";
import type { Git } from "../../git/git.js";

/** A repository whose files go into worktrees: the project's, or a submodule's. */
export interface Source {
  /** In the bare repository that holds its commits on this machine. */
  git: Git;
  remote: RemoteAddress;
  /** The remote for Drover's own branches, if that is another. */
  work?: RemoteAddress;
  /**
   * Its commit on the base branch. Addresses are read from that alone, since Drover takes a person's credentials to them,
   * and an agent can edit any other.
   */
  base(): Promise<string>;
}
