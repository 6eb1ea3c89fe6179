import type { Command } from "commander";
import { example } from "../output.js";
import { printLeases } from "./print.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("inspect")
    .description("show the live leases on a unit")
    .argument("<unit>")
    .addHelpText("after", example("drover lease inspect T1"))
    .action(async (unit: string, _options: unknown, command: Command) => {
      printLeases(command, await withLeases(command, (leases) => leases.inspect(unit)));
    });
}
