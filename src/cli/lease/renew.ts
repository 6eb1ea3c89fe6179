import type { Command } from "commander";
import { durationMs } from "../options.js";
import { example, printResult } from "../output.js";
import { AGENT_AS_KEY, type KeyOptions, proofOf, withKeyOptions } from "./key.js";
import { leaseLine, printRefusal } from "./print.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  withKeyOptions(lease.command("renew"), "read the key here")
    .description("extend a live lease; exits 3 if it has been lost")
    .argument("<unit>")
    .option(...AGENT_AS_KEY)
    .option("--ttl <duration>", "how long it lasts from now (default: the lease's last TTL)", durationMs)
    .addHelpText("after", example("drover lease renew T1 --key-file T1.key"))
    .action(async (unit: string, options: KeyOptions & { ttl?: number }, command: Command) => {
      const request = { unit, key: await proofOf(options, command), ttlMs: options.ttl };
      const got = await withLeases(command, (leases) => leases.renew(request));
      if (got.outcome === "renewed") printResult(command, got, `Renewed: ${leaseLine(got.lease)}`);
      else printRefusal(command, got);
    });
}
