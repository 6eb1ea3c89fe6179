import type { Command } from "commander";
import { example, printResult } from "../output.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("pause")
    .description("stop all new grants and admissions at once; holders can still renew and release")
    .option("--reason <text>", "why, for the history")
    .addHelpText("after", example('drover lease pause --reason "a flood of bad pull requests"'))
    .action(async ({ reason }: { reason?: string }, command: Command) => {
      const settings = await withLeases(command, (leases) => leases.configure({ paused: true }, reason));
      printResult(command, settings, "Paused. Nothing new is granted until you resume.");
    });
}
