import type { Command } from "commander";
import { example } from "../output.js";
import { printLeases } from "./print.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("list")
    .description("show the live leases")
    .option("--agent <agent>", "only this agent's")
    .addHelpText("after", example("drover lease list --agent ada-1"))
    .action(async ({ agent }: { agent?: string }, command: Command) => {
      printLeases(command, await withLeases(command, (leases) => leases.list({ agent })));
    });
}
