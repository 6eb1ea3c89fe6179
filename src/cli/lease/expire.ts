import type { Command } from "commander";
import { example, printResult } from "../output.js";
import { leaseLine, printUnreadable } from "./print.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("expire")
    .description("record and remove the leases that have run out; no acquire waits for this")
    .addHelpText("after", example("drover lease expire"))
    .action(async (_options: unknown, command: Command) => {
      const result = await withLeases(command, (leases) => leases.expire());
      const lines = result.expired.map((expired) => `Expired: ${leaseLine(expired)}`);
      printResult(command, result, lines.join("\n") || "No lease has run out.");
      printUnreadable(result);
    });
}
