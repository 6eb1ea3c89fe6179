import type { Command } from "commander";
import { DroverError, messageOf } from "../../errors.js";
import { PROVE_TITLE, TICKET_TITLE } from "../../leases/forks/title.js";
import { measureWaste, type PullRequestRecord, type WasteReport } from "../../leases/forks/waste.js";
import { inputName, readInput } from "../input.js";
import { example, printProgress, printResult } from "../output.js";
import { type ForgeOptions, gitHubForge, withForgeOptions } from "./forge.js";

const MAX_LIST_MIB = 64;

interface Options extends ForgeOptions {
  from?: string;
  pattern?: string;
}

export function register(forks: Command): void {
  withForgeOptions(forks.command("waste"))
    .description("count the pull requests from forks that were verified for nothing")
    .option("--from <file>", "a saved `gh pr list --json`, or - for standard input, in place of the forge")
    .option("--pattern <pattern>", `how titles start (default: "${TICKET_TITLE}"; with --from, "${PROVE_TITLE}")`)
    .addHelpText("after", example("drover forks waste", "drover forks waste --from prs.json --pattern 'fix(<unit>):'"))
    .action(async (options: Options, command: Command) => {
      const { from, pattern = from === undefined ? TICKET_TITLE : PROVE_TITLE } = options;
      const pullRequests = await pullRequestsOf(options);
      const report = measureWaste(pullRequests, pattern);
      if (report.prove_prs === 0 && pullRequests.length > 0) {
        printProgress(`None of the ${pullRequests.length} titles starts with "${pattern}". See --pattern.`);
      }
      printResult(command, report, describe(report));
    });
}

async function pullRequestsOf(options: Options): Promise<PullRequestRecord[]> {
  const { parseSavedList, recordOf } = await import("../../leases/forks/saved-list.js");
  if (options.from === undefined) return (await (await gitHubForge(options)).allPullRequests()).map(recordOf);
  const source = inputName(options.from);
  const bytes = await readInput(options.from, MAX_LIST_MIB).catch((cause: unknown) => {
    throw new DroverError(
      "usage",
      `Cannot read ${source}: ${messageOf(cause)}.`,
      "Name a saved list of pull requests.",
    );
  });
  return parseSavedList(bytes, source);
}

function describe(report: WasteReport): string {
  const { fork_merged, fork_open, fork_closed_unmerged } = report;
  return [
    `Pull requests for a unit: ${report.prove_prs}`,
    `From forks: ${report.fork_prove_prs} (${fork_merged} merged, ${fork_open} open, ${fork_closed_unmerged} closed unmerged)`,
    `Waste ratio: ${report.fork_waste_ratio}, or about ${report.estimated_wasted_gate_a_runs} verifier runs`,
    `Units with rivals: ${report.goals_with_multiple_prove_prs} (${report.goals_with_fork_collision} with a fork among them)`,
    ...report.top_collisions.map(
      ({ goal, prs, fork_prs }) => `  ${goal}: ${prs} pull requests, ${fork_prs} from forks`,
    ),
    report.recommendation,
  ].join("\n");
}
