import type { Command } from "commander";
import type { Leases } from "../../leases/leases.js";
import { type OpenOptions, openLeases } from "../../leases/open.js";

/** The store that a command means: `--store`, else `DROVER_STORE`, else the config's, else `git`. */
export async function storeOf(command: Command): Promise<{ address: string; options: OpenOptions }> {
  const address: string | undefined = command.optsWithGlobals().store ?? (process.env.DROVER_STORE || undefined);
  return { address: address ?? "git", options: {} };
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
