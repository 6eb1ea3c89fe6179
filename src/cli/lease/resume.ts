import type { Command } from "commander";
import { example, printResult } from "../output.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("resume")
    .description("lift the pause")
    .option("--reason <text>", "why, for the history")
    .addHelpText("after", example('drover lease resume --reason "the cause is fixed"'))
    .action(async ({ reason }: { reason?: string }, command: Command) => {
      const settings = await withLeases(command, (leases) => leases.configure({ paused: false }, reason));
      printResult(command, settings, "Resumed.");
    });
}
