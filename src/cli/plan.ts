import type { Command } from "commander";
import type { TrackerConfig } from "../config/config.js";
import type { Planned } from "../planning/plan.js";
import { commandLine, costOf, oneLine } from "../words.js";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";
import { stopSignal } from "./signals.js";

export function register(program: Command): void {
  program
    .command("plan")
    .description("have an agent draft an epic's tickets, for you to edit; it overwrites nothing")
    .argument("<goal>", "what you want built, in quotes")
    .option("--epic <id>", "the new epic's id (default: the next free one of E1, E2, …)")
    .addHelpText(
      "after",
      example('drover plan "Export the report as CSV"', 'drover plan --epic billing -- "$(cat idea.md)"'),
    )
    .action(async (goal: string, { epic }: { epic?: string }, command: Command) => {
      const { plan } = await import("../planning/plan.js");
      await withContext(async (context) => {
        const planned = await plan(context, { goal, epic, signal: stopSignal() });
        printResult(command, planned, describe(planned, context.config.tracker));
      });
    });
}

function describe({ epic, folder, tickets, summary, usage }: Planned, { kind }: TrackerConfig): string {
  const width = Math.max(...tickets.map(({ id }) => id.length));
  const rows = tickets.map(({ id, title, blockedBy }) => {
    const after = blockedBy.length > 0 ? ` (after ${blockedBy.join(", ")})` : "";
    return `  ${id.padEnd(width)}  ${oneLine(title, 80)}${after}`;
  });
  const next =
    kind === "files"
      ? `Read and edit the files. Then: ${commandLine("drover", "signoff", epic)}`
      : `Your tracker is ${kind}, so Drover will not read these files. Make the epic there from them, and sign it off.`;
  const head = `Drafted ${epic} in ${folder} (${costOf({ ...usage, usd: usage.usd ?? 0 })}):`;
  return [head, rows.join("\n"), summary.trim(), next].filter(Boolean).join("\n\n");
}
