import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import type { Leases } from "../../leases/leases.js";
import { type OpenOptions, openLeases } from "../../leases/open.js";

const OWN_REMOTE = /^git(#|$)/;

/** The store that a command means: `--store`, else `DROVER_STORE`, else the config's, else `git`. */
export async function storeOf(command: Command): Promise<{ address: string; options: OpenOptions }> {
  const given: string | undefined = command.optsWithGlobals().store ?? (process.env.DROVER_STORE || undefined);
  const options = { fork: process.env.DROVER_FORK || undefined, timeoutMs: command.optsWithGlobals().timeout };
  const { address, place } = await resolveAddress(given);
  return { address, options: { ...options, ...place } };
}

/** What drover.yaml adds to an address: the remote that `git` means, and the address itself if none was given. */
export async function resolveAddress(
  given: string | undefined,
): Promise<{ address: string; place: Pick<OpenOptions, "remote" | "directory" | "committer"> }> {
  if (given !== undefined && !OWN_REMOTE.test(given)) return { address: given, place: {} };
  const { findProject } = await import("../../config/project-folder.js");
  const { remoteOf } = await import("../../git/checkout.js");
  const { checkout, directory } = await findProject(process.cwd()).catch((error: unknown) => {
    if (!(error instanceof DroverError && error.code === "usage")) throw error;
    const hint = "Run this inside your repository, or give a whole address, such as git+URL (for a store: --store).";
    throw new DroverError("usage", error.message, hint);
  });
  const { loadLeaseSettings } = await import("../../config/load.js");
  const config = await loadLeaseSettings(directory);
  const address = given ?? config.leases;
  const team = OWN_REMOTE.test(address) ? remoteOf(checkout, config.remote) : undefined;
  const { openWorkRemote } = await import("../../git/work-remote.js");
  const remote = team && ((await openWorkRemote(checkout, team, config.workRemote)) ?? team);
  const { committerOf } = await import("../../git/committer.js");
  return { address, place: { remote, directory, committer: committerOf(checkout.config, config.commit) } };
}

/** Opens the command's store for as long as `use` runs. */
export async function withLeases<T>(
  command: Command,
  use: (leases: Leases) => Promise<T>,
  extra: OpenOptions = {},
): Promise<T> {
  const { address, options } = await storeOf(command);
  const leases = await openLeases(address, { ...options, ...extra });
  try {
    return await use(leases);
  } finally {
    await leases.close();
  }
}
