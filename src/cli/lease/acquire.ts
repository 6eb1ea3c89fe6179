import type { Command } from "commander";
import { example } from "../output.js";
import { type AcquireOptions, patiently, printGrant, printOption, requestOf, withAcquireOptions } from "./acquiring.js";
import { printRefusal } from "./print.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  withAcquireOptions(lease.command("acquire"))
    .description("take a lease on a unit; exits 3 if it is taken or denied")
    .argument("<unit>", "any text of 1 to 200 characters; put one that starts with a dash after --")
    .addOption(printOption())
    .addHelpText("after", example("drover lease acquire T1 --agent ada-1 --ttl 30m --key-file T1.key"))
    .action(async (unit: string, options: AcquireOptions, command: Command) => {
      const { request } = await requestOf(unit, options);
      const got = await withLeases(command, (leases) => patiently(() => leases.acquire(request), options.wait));
      if (got.outcome === "granted") printGrant(command, got);
      else printRefusal(command, got);
    });
}
