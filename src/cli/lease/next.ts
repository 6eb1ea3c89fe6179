import type { Command } from "commander";
import { DroverError } from "../../errors.js";
import { DEFAULT_CHOICE_SHARDS } from "../../leases/forks/shard.js";
import { holdLease } from "../../leases/hold.js";
import { type Taken, takeNext } from "../../leases/next.js";
import { wholeNumber } from "../options.js";
import { example } from "../output.js";
import { patiently, printGrant, printOption, requestOf, withAcquireOptions } from "./acquiring.js";
import { checkKeep, printNotRun, type RunOptions, runHolding, withRunOptions } from "./running.js";
import { withLeases } from "./store.js";
import { readUnitList } from "./unit-list.js";

type Options = RunOptions & { from: string; choiceShards: number };

export function register(lease: Command): void {
  withRunOptions(withAcquireOptions(lease.command("next")))
    .description("take the first free unit of a list; with a command, as `run`")
    .argument("[command...]", "after --; it gets DROVER_UNIT, DROVER_KEY and DROVER_FENCE")
    .requiredOption("--from <file>", "one unit on each line; - for standard input")
    .option(
      "--choice-shards <n>",
      "spread agents over the list; 1 keeps its order",
      wholeNumber(1),
      DEFAULT_CHOICE_SHARDS,
    )
    .addOption(printOption())
    .addHelpText("after", example("ls todo | drover lease next --agent ada-1 --from - -- ./work.sh"))
    .action(async (words: string[], options: Options, command: Command) => {
      if (words.length === 0 && options.keepOnSuccess !== undefined) {
        throw new DroverError("usage", "--keep-on-success needs a command.", "Put one after --, or use --ttl.");
      }
      const units = await readUnitList(options.from);
      const { request, isNewKey } = await requestOf(units[0] ?? "none", options);
      const choice = { units, agent: options.agent, choiceShards: options.choiceShards, mayRepeat: !isNewKey };
      await withLeases(command, async (leases) => {
        const next = <T extends Taken>(take: (unit: string) => Promise<T>): Promise<T | { outcome: "none-free" }> =>
          patiently(async () => {
            const got = await takeNext(leases, choice, take);
            // The sequencer may grant it before the next look, when it would be passed over as taken.
            choice.mayRepeat ||= got.outcome === "pending";
            return got;
          }, options.wait);
        if (words.length > 0) {
          await checkKeep(leases, request.unit, options);
          const held = await next((unit) => holdLease(leases, { ...request, unit }));
          return held.outcome === "granted" ? runHolding(command, leases, held, words) : printNotRun(command, held);
        }
        const got = await next((unit) => leases.acquire({ ...request, unit }));
        return got.outcome === "granted" ? printGrant(command, got) : printNotRun(command, got);
      });
    });
}
