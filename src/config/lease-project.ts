import { DroverError } from "../errors.js";
import { type RemoteAddress, remoteOf } from "../git/checkout.js";
import { type Committer, committerOf } from "../git/committer.js";
import { openWorkRemote } from "../git/work-remote.js";
import { loadLeaseSettings } from "./load.js";
import { findProject } from "./project-folder.js";

/** What a project's drover.yaml says of leases. The lease commands and the library both read it here. */
interface LeaseProject {
  /** The address of the store. */
  leases: string;
  directory: string;
  committer: Committer;
  /** The remote that the address `git` means. */
  ownRemote(): Promise<RemoteAddress>;
}

const OUTSIDE_HINT =
  "Run this inside your repository, or give a whole address, such as git+URL (for a store: --store).";

/** The project that `start` is in. It needs a repository, but no drover.yaml. */
export async function findLeaseProject(start: string): Promise<LeaseProject> {
  const { checkout, directory } = await findProject(start).catch((error: unknown) => {
    if (!(error instanceof DroverError && error.code === "usage")) throw error;
    throw new DroverError("usage", error.message, OUTSIDE_HINT);
  });
  const { leases, commit, remote, workRemote } = await loadLeaseSettings(directory);
  return {
    leases,
    directory,
    committer: committerOf(checkout.config, commit),
    async ownRemote() {
      const team = remoteOf(checkout, remote);
      return (await openWorkRemote(checkout, team, workRemote)) ?? team;
    },
  };
}
