import type { Command } from "commander";
import { example } from "../output.js";
import { changeOf, printSettings, type SettingsOptions, withSettingsOptions } from "./settings.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  withSettingsOptions(lease.command("config"))
    .description("show the store's settings, or change them while it is in use")
    .option("--reason <text>", "why, for the history")
    .addHelpText("after", example("drover lease config", "drover lease config --shards 16"))
    .action(async (options: SettingsOptions & { reason?: string }, command: Command) => {
      const change = changeOf(options);
      const settings = await withLeases(command, (leases) =>
        Object.keys(change).length === 0 ? leases.settings() : leases.configure(change, options.reason),
      );
      printSettings(command, settings);
    });
}
