import type { Command } from "commander";
import type { Repairs } from "../project/janitor.js";
import { withContext } from "./context.js";
import { example, printProgress, printResult } from "./output.js";

export function register(program: Command): void {
  program
    .command("janitor")
    .description("the daily sweep: tidy up after merged epics, export evidence, and report what is stuck")
    .addHelpText("after", example("drover janitor", "drover janitor --json"))
    .action(async (_: unknown, command: Command) => {
      const { janitor } = await import("../project/janitor.js");
      const sweep = await withContext(janitor);
      const text = [repairsText(sweep.repairs), sweep.digest || "Nothing needs you."].filter(Boolean).join("\n\n");
      printResult(command, sweep, text);
      for (const { chore, why } of sweep.failures) {
        if (!sweep.digest.includes(why)) printProgress(`Could not ${chore}: ${why}`);
      }
      if (sweep.failures.length > 0) process.exitCode = 1;
    });
}

function repairsText(repairs: Repairs): string {
  const { expiredLeases, evidenceEvents, removedBranches, removedRuns, removedLogs, removedWorktrees } = repairs;
  const counts = {
    "Leases expired": expiredLeases,
    "Lease events exported as evidence": evidenceEvents,
    "Branches of merged epics removed": removedBranches.length,
    "Dead runs cleared away": removedRuns.length,
    "Old worker logs removed": removedLogs,
    "Warm worktrees removed": removedWorktrees,
  };
  return Object.entries(counts)
    .flatMap(([what, count]) => (count > 0 ? `${what}: ${count}` : []))
    .join("\n");
}
