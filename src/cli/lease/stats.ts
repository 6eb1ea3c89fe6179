import type { Command } from "commander";
import { auditabilityOf, isOutsideGit, remedyFor } from "../../leases/evidence/auditability.js";
import type { Leases } from "../../leases/leases.js";
import { DEFAULT_TIMEOUT_MS } from "../../leases/open-options.js";
import type { Stats } from "../../leases/stats.js";
import { durationMs } from "../options.js";
import { example, printProgress, printResult } from "../output.js";
import { configuredEvidence, evidenceTarget } from "./evidence.js";
import { withLeases } from "./store.js";

export function register(lease: Command): void {
  lease
    .command("stats")
    .description("show contention figures, and which store they call for")
    .option("--last <duration>", "how far back to count (default: 24h)", durationMs)
    .addHelpText("after", example("drover lease stats --last 1h"))
    .action(async ({ last }: { last?: number }, command: Command) => {
      const since = last === undefined ? undefined : new Date(Math.max(0, Date.now() - last));
      const { timeout = DEFAULT_TIMEOUT_MS } = command.optsWithGlobals();
      const stats = await withLeases(command, async (leases, address) => {
        const counted = await leases.stats({ since });
        return isOutsideGit(address) ? withAuditability(counted, leases, timeout) : counted;
      });
      printResult(command, stats, statsText(stats));
    });
}

async function withAuditability(stats: Stats, leases: Leases, timeoutMs: number): Promise<Stats> {
  const configured = await configuredEvidence(printProgress);
  async function lastManifest(): Promise<string | undefined> {
    const { lastCommitted } = await import("../../leases/evidence/commit.js");
    return lastCommitted(await leases.storeId(), { ...(await evidenceTarget(configured ?? "git")), timeoutMs });
  }
  const of = { isOn: configured !== undefined, served: stats.auditability, lastManifest };
  return { ...stats, auditability: await auditabilityOf(leases, of, Date.now()) };
}

function statsText(stats: Stats): string {
  const rows: [string, string | number | undefined][] = [
    ["Since", stats.since],
    ["Shards", stats.shards],
    ["Leases", `${stats.live} live, ${stats.stale} stale`],
    [
      "Events",
      Object.entries(stats.events)
        .map(([type, count]) => `${count} ${type}`)
        .join(", "),
    ],
    ["Attempts", `${stats.attempts}, of which ${stats.conflicts} met a conflict`],
    ["Retries", `${stats.retriesPerOperation.toFixed(2)} per operation, from ${stats.failedPushes} failed pushes`],
    ["Mean wait", stats.latencyMs === undefined ? undefined : `${stats.latencyMs} ms`],
    [
      "Top agents",
      stats.liveByAgent
        .slice(0, 5)
        .map(({ agent, leases }) => `${agent} (${leases})`)
        .join(", "),
    ],
    [
      "Contended",
      stats.contended
        .slice(0, 5)
        .map(({ unit, conflicts }) => `${unit} (${conflicts})`)
        .join(", "),
    ],
    ["Evidence", stats.auditability && `Auditability is ${stats.auditability.state}. ${stats.auditability.why}`],
    ["", stats.auditability && remedyFor(stats.auditability)],
    ["Advice", stats.advice.why],
  ];
  return rows.flatMap(([name, value]) => (value ? `${name.padEnd(12)}${value}` : [])).join("\n");
}
