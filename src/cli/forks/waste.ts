import { type Command, Option } from "commander";
import { formatDuration } from "../../duration.js";
import { DroverError, messageOf } from "../../errors.js";
import { PROVE_TITLE, TICKET_TITLE } from "../../leases/forks/title.js";
import { measureWaste, type PullRequestRecord, type WasteReport } from "../../leases/forks/waste.js";
import { counted } from "../../words.js";
import { withContext } from "../context.js";
import { inputName, readInput } from "../input.js";
import { example, printProgress, printResult } from "../output.js";
import { type ForgeOptions, gitHubForge, isOnGitHub, withForgeOptions } from "./forge.js";

const MAX_LIST_MIB = 64;

interface Options extends ForgeOptions {
  journal?: boolean;
  from?: string;
  pattern?: string;
}

export function register(forks: Command): void {
  withForgeOptions(forks.command("waste"))
    .description("count the work from forks that was verified for nothing")
    .addOption(
      new Option(
        "--journal",
        "read the epics' journals, which also give the time (default, unless on GitHub)",
      ).conflicts(["from", "pattern", "repo", "apiUrl"]),
    )
    .option("--from <file>", "a saved `gh pr list --json`, or - for standard input, in place of the forge")
    .option("--pattern <pattern>", `how titles start (default: "${TICKET_TITLE}"; with --from, "${PROVE_TITLE}")`)
    .addHelpText(
      "after",
      example(
        "drover forks waste",
        "drover forks waste --journal",
        "drover forks waste --from prs.json --pattern 'fix(<unit>):'",
      ),
    )
    .action(async (options: Options, command: Command) => {
      if (await readsJournals(options)) await reportJournals(command);
      else await reportPullRequests(options, command);
    });
}

async function readsJournals({ journal, from, pattern, repo, apiUrl }: Options): Promise<boolean> {
  return journal ?? ((from ?? pattern ?? repo ?? apiUrl) === undefined && !(await isOnGitHub()));
}

async function reportJournals(command: Command): Promise<void> {
  const { forkWaste } = await import("../../project/fork-waste.js");
  const report = await withContext(forkWaste);
  const time = (runs: number, ms: number): string => `${counted(runs, "run")} in ${formatDuration(ms)}`;
  const wasted = time(report.estimated_wasted_gate_a_runs, report.wasted_verifier_ms);
  const lines = [
    `Commits offered by forks: ${statesOf(report, "refused or withdrawn")}`,
    `Waste ratio: ${report.fork_waste_ratio}`,
    `Verifying them: ${time(report.verifier_runs, report.verifier_ms)}; wasted: ${wasted}`,
    ...rivalsOf(report, "attempts"),
  ];
  printResult(command, report, lines.join("\n"));
}

async function reportPullRequests(options: Options, command: Command): Promise<void> {
  const { from, pattern = from === undefined ? TICKET_TITLE : PROVE_TITLE } = options;
  const pullRequests = await pullRequestsOf(options);
  const report = measureWaste(pullRequests, pattern);
  if (report.prove_prs === 0 && pullRequests.length > 0) {
    printProgress(`None of the ${pullRequests.length} titles starts with "${pattern}". See --pattern.`);
  }
  if (report.fork_prove_prs === 0 && from === undefined)
    printProgress("For work that forks offered with no pull request, add --journal.");
  const lines = [
    `Pull requests for a unit: ${report.prove_prs}`,
    `From forks: ${statesOf(report, "closed unmerged")}`,
    `Waste ratio: ${report.fork_waste_ratio}, or about ${report.estimated_wasted_gate_a_runs} verifier runs`,
    ...rivalsOf(report, "pull requests"),
  ];
  printResult(command, report, lines.join("\n"));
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

function statesOf(
  { fork_prove_prs, fork_merged, fork_open, fork_closed_unmerged }: WasteReport,
  closed: string,
): string {
  return `${fork_prove_prs} (${fork_merged} merged, ${fork_open} open, ${fork_closed_unmerged} ${closed})`;
}

function rivalsOf(report: WasteReport, noun: string): string[] {
  return [
    `Units with rivals: ${report.goals_with_multiple_prove_prs} (${report.goals_with_fork_collision} with a fork among them)`,
    ...report.top_collisions.map(({ goal, prs, fork_prs }) => `  ${goal}: ${prs} ${noun}, ${fork_prs} from forks`),
    report.recommendation,
  ];
}
