import type { Command } from "commander";
import { holdLease } from "../../leases/hold.js";
import { example } from "../output.js";
import { patiently, requestOf, withAcquireOptions } from "./acquiring.js";
import { checkKeep, printNotRun, type RunOptions, runHolding, withRunOptions } from "./running.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  withRunOptions(withAcquireOptions(lease.command("run")))
    .description("hold and renew a lease while a command runs, and stop the command if it is lost")
    .argument("<unit>")
    .argument("<command...>", "after --; it gets DROVER_UNIT, DROVER_KEY and DROVER_FENCE")
    .addHelpText("after", example("drover lease run nightly --agent $HOSTNAME --ttl 5m -- ./backup.sh"))
    .action(async (unit: string, words: string[], options: RunOptions, command: Command) => {
      const { request } = await requestOf(unit, options);
      await withLeases(command, async (leases) => {
        await checkKeep(leases, unit, options);
        const held = await patiently(() => holdLease(leases, request), options.wait);
        if (held.outcome === "granted") await runHolding(command, leases, held, words);
        else printNotRun(command, held);
      });
    });
}
