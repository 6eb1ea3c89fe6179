import type { Command } from "commander";
import type { Swarm } from "../project/swarm/init.js";
import { commandLine } from "../words.js";
import { each } from "./options.js";
import { example, printResult } from "./output.js";

interface Options {
  volunteer?: string[];
  log?: boolean;
  verify?: string;
}

const EXAMPLE = "drover swarm init --volunteer https://github.com/ada/project.git";

export function register(program: Command): void {
  program
    .command("swarm")
    .description("take work from volunteers who cannot push")
    .addHelpText("after", example(EXAMPLE))
    .command("init")
    .description("set the project up for volunteers, and print their command; run it again to list more")
    .option("--volunteer <fork>", "list the owner of this fork, as URL or NAME=URL; repeat it for each", each)
    .option("--log", "give volunteers leases through a signed log, so that no two build the same ticket")
    .option("--verify <command>", "with no drover.yaml yet: the command that runs your tests")
    .addHelpText("after", example(EXAMPLE, "drover swarm init --log --volunteer bob=https://example.com/b.git"))
    .action(async ({ volunteer = [], log, verify }: Options, command: Command) => {
      const { initSwarm } = await import("../project/swarm/init.js");
      const swarm = await initSwarm(process.cwd(), { volunteers: volunteer, log, verify });
      printResult(command, swarm, describe(swarm));
    });
}

function describe(swarm: Swarm): string {
  const { volunteers, warnings, unsigned, driveCommand } = swarm;
  const [epic = "EPIC"] = unsigned?.length === 1 ? unsigned : [];
  const theirs = volunteers.map(({ name, command }) => `Once an epic is signed off, ${name} runs:\n  ${command}`);
  return [
    rowsOf(swarm)
      .map(([name, text]) => `${name.padEnd(10)}${text}`)
      .join("\n"),
    warnings.map((warning) => `Warning: ${warning}`).join("\n"),
    forGitHub(swarm).join("\n"),
    `Next:\n  drover signoff ${epic}\n  ${driveCommand}`,
    theirs.join("\n") || "No volunteer is listed yet. For each, run: drover swarm init --volunteer URL-OF-THEIR-FORK",
  ]
    .filter(Boolean)
    .join("\n\n");
}

function rowsOf({ written, added, store, key, shared, workflows, volunteers }: Swarm): [string, string][] {
  const made = ({ isNew }: { isNew: boolean }, what: string): string => `${isNew ? "Made" : "Kept"} ${what}`;
  const rows: [string, string | false | null][] = [
    ["Project", written.length > 0 && `Wrote ${written.join(" and ")}`],
    ["Config", added.length > 0 ? `Added to drover.yaml: ${added.join(", ")}` : "Kept drover.yaml as it is"],
    ["Sandbox", "It starts"],
    ["Store", made(store, `the lease store "${store.address}"`)],
    ["Key", key && `${made(key, key.file)}. Back it up: only an operator can drive, or list volunteers.`],
    ["Roster", volunteers.map(({ name }) => name).join(", ") || "No volunteer"],
    ["Shared", `${shared.isPushed ? "Pushed drover.yaml. " : ""}Volunteers get it from the branch ${shared.branch}`],
    ...workflows.map((workflow): [string, string] => ["Workflow", made(workflow, workflow.path)]),
  ];
  return rows.flatMap(([name, text]) => (text ? [[name, text]] : []));
}

function forGitHub({ workflows, key, store }: Swarm): string[] {
  if (!workflows.some(({ isNew }) => isNew)) return [];
  return [
    "The driver needs no workflow. To turn them on as well, commit and push them, and run:",
    "  gh variable set DROVER_PACKAGE --body URL-OF-DROVERS-TARBALL",
    ...(key && store.address === "log" ? [`  gh secret set DROVER_SEQUENCER_KEY < ${commandLine(key.file)}`] : []),
  ];
}
