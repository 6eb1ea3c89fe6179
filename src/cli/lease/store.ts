import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import type { Leases } from "../../leases/leases.js";
import { type OpenOptions, openLeases } from "../../leases/open.js";

/** The store that a command means: `--store`, else `DROVER_STORE`, else the config's, else `git`. */
export async function storeOf(command: Command): Promise<{ address: string; options: OpenOptions }> {
  const address: string | undefined = command.optsWithGlobals().store ?? (process.env.DROVER_STORE || undefined);
  const options = { fork: process.env.DROVER_FORK || undefined, timeoutMs: command.optsWithGlobals().timeout };
  if (address !== undefined && !/^git(#|$)/.test(address)) return { address, options };

  const { findCheckout, remoteOf } = await import("../../git/checkout.js");
  const checkout = await findCheckout(process.cwd()).catch((error: unknown) => {
    if (!(error instanceof DroverError && error.code === "usage")) throw error;
    throw new DroverError("usage", error.message, "Run this inside your repository, or name a store with --store.");
  });
  const { loadLeaseSettings } = await import("../../config/load.js");
  const config = await loadLeaseSettings(checkout.root);
  const chosen = address ?? config.leases;
  const remote = /^git(#|$)/.test(chosen) ? remoteOf(checkout, config.remote) : undefined;
  return { address: chosen, options: { ...options, remote, directory: checkout.root } };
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
