import type { Command } from "commander";
import { example, printResult } from "../output.js";
import { storeOf } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("replay")
    .description("decide a signed log again from its first entry; exits 1 if it does not match")
    .addHelpText("after", example("drover lease replay --store log+https://example.com/r.git"))
    .action(async (_options: unknown, command: Command) => {
      const { replayLog } = await import("../../leases/stores/log/replay.js");
      const { address, options } = await storeOf(command);
      const result = await replayLog(address, options);
      const text = result.valid
        ? `All ${result.entries} entries hold, and lead to ${result.leases.length} live leases.\n` +
          `The first was signed by ${result.founder.agent}, with the key ${result.founder.publicKey}`
        : result.fault;
      printResult(command, result, text);
      if (!result.valid) process.exitCode = 1;
    });
}
