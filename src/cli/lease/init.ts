import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { changed } from "../../leases/rules/settings.js";
import { example } from "../output.js";
import { changeOf, printSettings, type SettingsOptions, withSettingsOptions } from "./settings.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  withSettingsOptions(lease.command("init"))
    .description("make the lease store; one that exists is left as it is")
    .addHelpText("after", example("drover lease init", "drover lease init --store sqlite:leases.db --agent-cap 2"))
    .action(async (options: SettingsOptions, command: Command) => {
      const change = changeOf(options);
      const settings = await withLeases(command, (leases) => leases.settings(), { create: change });
      if (!isDeepStrictEqual(changed(settings, change), settings)) {
        const hint = "`drover lease config` shows them, and changes them with the same options.";
        throw new DroverError("usage", "The store already exists, with other settings.", hint);
      }
      printSettings(command, settings);
    });
}
