import type { Command } from "commander";
import { example, printResult } from "../output.js";
import { storeOf } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("sequence")
    .description("decide the requests on the roster's forks, and append them to the signed log")
    .addHelpText(
      "after",
      example("DROVER_IDENTITY=key.json drover lease sequence --store log+https://example.com/r.git"),
    )
    .action(async (_options: unknown, command: Command) => {
      const { sequenceRequests } = await import("../../leases/stores/log/sequence.js");
      const { address, options } = await storeOf(command);
      const result = await sequenceRequests(address, options);
      const lines = [
        ...result.decided.map(({ agent, op, unit, outcome, reason }) =>
          [agent, op, unit, outcome, reason].filter(Boolean).join("  "),
        ),
        ...result.skipped.map(({ agent, why }) => `Skipped ${agent}: ${why}`),
      ];
      printResult(command, result, lines.join("\n") || "No new requests.");
    });
}
