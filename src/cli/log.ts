import type { Command } from "commander";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";

export function register(program: Command): void {
  program
    .command("log")
    .description("print an epic's journal, with the way to each worker's output")
    .argument("<epic>")
    .argument("[ticket]", "only the events of this ticket")
    .addHelpText("after", example("drover log E1", "drover log E1 T2 --json"))
    .action(async (epic: string, ticket: string | undefined, _: unknown, command: Command) => {
      const { log, eventInFull } = await import("../project/log.js");
      const events = await withContext((context) => log(context, epic, ticket));
      const lines = events.flatMap((event) => {
        const line = eventInFull(epic, event);
        const output = event.type === "step-started" && event.output ? `, output in ${event.output}` : "";
        return line ? [`${event.at.replace(/\.\d+/, "")} ${line}${output}`] : [];
      });
      const last = events.findLast((event) => event.type === "run-ended");
      printResult(
        command,
        { epic, events },
        [...lines, ...(last ? ["", "The last run's handoff note:", "", last.brief] : [])].join("\n"),
      );
    });
}
