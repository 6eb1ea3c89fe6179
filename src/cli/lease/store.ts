import type { Command } from "commander";
import { takesSignatures } from "../../leases/addresses.js";
import type { Leases } from "../../leases/leases.js";
import { type OpenOptions, OWN_REMOTE, openLeases } from "../../leases/open.js";

/** The store that a command means: `--store`, else `DROVER_STORE`, else the config's, else `git`. */
export async function storeOf(command: Command): Promise<{ address: string; options: OpenOptions }> {
  const given: string | undefined = command.optsWithGlobals().store ?? (process.env.DROVER_STORE || undefined);
  const options = { fork: process.env.DROVER_FORK || undefined, timeoutMs: command.optsWithGlobals().timeout };
  const { address, place } = await resolveAddress(given);
  const at = { ...options, ...place };
  if (!takesSignatures(address)) return { address, options: at };
  const { findIdentity } = await import("../../leases/kept-identity.js");
  return { address, options: { ...at, identity: await findIdentity(address, at) } };
}

/** What drover.yaml adds to an address: the remote that `git` or `log` means, and the address itself if none was given. */
export async function resolveAddress(
  given: string | undefined,
): Promise<{ address: string; place: Pick<OpenOptions, "remote" | "directory" | "committer"> }> {
  if (given !== undefined && !OWN_REMOTE.test(given)) return { address: given, place: {} };
  const { findLeaseProject } = await import("../../config/lease-project.js");
  const { leases, directory, committer, ownRemote } = await findLeaseProject(process.cwd());
  const address = given ?? leases;
  return { address, place: { remote: OWN_REMOTE.test(address) ? await ownRemote() : undefined, directory, committer } };
}

/** Opens the command's store for as long as `use` runs. */
export async function withLeases<T>(
  command: Command,
  use: (leases: Leases, address: string) => Promise<T>,
  extra: OpenOptions = {},
): Promise<T> {
  const { address, options } = await storeOf(command);
  const leases = await openLeases(address, { ...options, ...extra });
  try {
    return await use(leases, address);
  } finally {
    await leases.close();
  }
}
