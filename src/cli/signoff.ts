import { type Command, Option } from "commander";
import type { Mode } from "../modes.js";
import { MODES } from "../modes.js";
import { PLAIN } from "../plain-names.js";
import { counted } from "../words.js";
import { asPerson } from "./context.js";
import { example, printResult } from "./output.js";
import { estimateText } from "./views/estimate.js";

export function register(program: Command): void {
  program
    .command("signoff")
    .description("approve an epic: check its graph, record it, and print the least that it will take")
    .argument("<epic>")
    .addOption(
      new Option(
        "--mode <mode>",
        `sprint (${PLAIN.mode.sprint}) or waterfall (${PLAIN.mode.waterfall}); default: an agent chooses`,
      ).choices(MODES),
    )
    .option("--adopt <branch>", "take over an epic that the drive-epic skill began on this branch")
    .addHelpText(
      "after",
      example("drover signoff E1", "drover signoff E1 --mode waterfall", "drover signoff ENG-7 --adopt eng-7"),
    )
    .action(async (epic: string, options: { mode?: Mode; adopt?: string }, command: Command) => {
      const { signoff } = await import("../project/signoff.js");
      const result = await asPerson("sign off an epic", (context) => signoff(context, epic, options));
      const tiers = Object.entries(result.leastRuns).filter(([, runs]) => runs > 0);
      const total = tiers.reduce((sum, [, runs]) => sum + runs, 0);
      const lines = [
        `${epic} ${result.changed ? "is" : "was already"} signed off: ${counted(result.tickets, "ticket")}, against ${result.base}.`,
        `It takes at least ${total} agent runs: ${tiers.map(([tier, runs]) => `${runs} ${tier}`).join(", ")}.`,
        estimateText(result),
        ...result.warnings.map((warning) => `Warning: ${warning}`),
        `Next: ${result.driveCommand}`,
      ];
      printResult(command, result, lines.join("\n"));
    });
}
