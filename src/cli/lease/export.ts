import { once } from "node:events";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../duration.js";
import { DroverError } from "../../errors.js";
import type { Exported } from "../../leases/evidence/folder.js";
import type { Leases } from "../../leases/leases.js";
import { example, printJson, printProgress, printResult } from "../output.js";
import { configuredEvidence, evidenceTarget } from "./evidence.js";
import { withLeases } from "./store.js";

interface Options {
  since?: Date;
  until?: Date;
  pack?: string;
  commit?: true;
  to?: string;
}

export function register(lease: Command): void {
  lease
    .command("export")
    .description("print the store's events as JSON Lines, oldest first, or keep them as evidence packs")
    .option("--since <time>", "from this time on: ISO 8601, or a duration before now", moment)
    .option("--until <time>", "up to, but not including, this time", moment)
    .option("--pack <dir>", "add what is new to the packs in this folder")
    .addOption(new Option("--commit", "push what is new to the evidence branch").conflicts(["since", "until"]))
    .addOption(
      new Option("--to <address>", "with --commit: git+URL, in place of this repository").implies({ commit: true }),
    )
    .addHelpText("after", example("drover lease export --since 2h", "drover lease export --pack evidence"))
    .action((options: Options, command: Command) => {
      if (options.since && options.until && options.since > options.until) {
        throw new DroverError("usage", "--since is after --until.", "Swap them.");
      }
      return withLeases(command, (leases) =>
        options.pack || options.commit ? keep(leases, options, command) : print(leases, options),
      );
    });
}

async function print(leases: Leases, range: Options): Promise<void> {
  for await (const event of leases.events(range)) {
    if (process.stdout.destroyed) return;
    printJson(event);
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain").catch(() => undefined);
  }
}

async function keep(leases: Leases, { pack, commit, to, ...range }: Options, command: Command): Promise<void> {
  const [{ writePacks }, { commitEvidence }] = await Promise.all([
    import("../../leases/evidence/folder.js"),
    import("../../leases/evidence/commit.js"),
  ]);
  const target = commit && (await evidenceTarget(to ?? (await configuredEvidence(printProgress)) ?? "git"));
  const written = pack ? await writePacks(leases, pack, range) : undefined;
  const committed = target && (await commitEvidence(leases, target));
  const lines = [written && `${pack}: ${describe(written)}`, committed && `${target.branch}: ${describe(committed)}`];
  printResult(command, { written, committed }, lines.filter(Boolean).join("\n"));
}

function describe({ packs, events }: Exported): string {
  return packs.length === 0 ? "nothing new." : `added ${events} events as ${packs.join(", ")}.`;
}

/** A time of day needs its zone, or the same command would mean another range on another machine. */
function moment(text: string): Date {
  const agoMs = parseDuration(text);
  const [, day] = /^(\d{4}-\d\d-\d\d)([T ][\d:.]+(Z|[+-]\d\d:\d\d))?$/i.exec(text) ?? [];
  const isRealDay = day !== undefined && new Date(day).toJSON()?.startsWith(day);
  const time = new Date(agoMs === undefined ? text : Math.max(0, Date.now() - agoMs));
  if ((agoMs !== undefined || isRealDay) && !Number.isNaN(time.getTime())) return time;
  throw new InvalidArgumentError("Write it as 2026-06-10, as 2026-06-10T09:00:00Z, or as a duration such as 2h.");
}
