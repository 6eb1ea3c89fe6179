import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import type { Released } from "../../leases/contract.js";
import { example, printResult } from "../output.js";
import { AGENT_AS_KEY, type KeyOptions, proofOf, withKeyOptions } from "./key.js";
import { removeKeyFile } from "./key-file.js";
import { printRefusal } from "./print.js";
import { withLeases } from "./store.js";

interface Options extends KeyOptions {
  reason?: string;
  force?: true;
  leaseId?: string;
}

export function register(lease: Command): void {
  withKeyOptions(lease.command("release"), "read the key here, and remove the file afterwards")
    .description("give a lease up")
    .argument("<unit>")
    .option(...AGENT_AS_KEY)
    .option("--reason <text>", 'why; one that starts with "failed" counts toward a cooldown')
    .option("--force", "end someone else's lease; needs --lease-id and --reason")
    .option("--lease-id <id>", "the lease to end by force, as `lease inspect` shows it")
    .addHelpText(
      "after",
      example(
        "drover lease release T1 --key-file T1.key",
        'drover lease release T1 --force --lease-id 5d1f… --reason "its host is gone"',
      ),
    )
    .action(async (unit: string, options: Options, command: Command) => {
      const got = await (options.force || options.leaseId ? byForce : byKey)(unit, options, command);
      if (got.outcome === "released") printResult(command, got, `Released ${unit}.`);
      else printRefusal(command, got);
    });
}

async function byKey(unit: string, options: Options, command: Command): Promise<Released> {
  const request = { unit, key: await proofOf(options, command), reason: options.reason };
  const got = await withLeases(command, (leases) => leases.release(request));
  if (got.outcome === "released") removeKeyFile(options.keyFile);
  return got;
}

async function byForce(unit: string, { force, leaseId, reason }: Options, command: Command): Promise<Released> {
  if (force && leaseId && reason)
    return withLeases(command, (leases) => leases.forceRelease({ unit, leaseId, reason }));
  const hint = "`drover lease inspect UNIT` shows the id.";
  throw new DroverError("usage", "A forced release needs --force, --lease-id and --reason together.", hint);
}
