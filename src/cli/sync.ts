import type { Command } from "commander";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";

export function register(program: Command): void {
  program
    .command("sync")
    .description("record edits to an epic's tickets, and print what changed")
    .argument("<epic>")
    .addHelpText("after", example("drover sync E1"))
    .action(async (epic: string, _: unknown, command: Command) => {
      const [{ sync }, { eventLines }] = await Promise.all([
        import("../project/signoff.js"),
        import("../project/log.js"),
      ]);
      const { events, warnings } = await withContext((context) => sync(context, epic));
      const changes = eventLines(epic, events).join("\n") || "Nothing changed.";
      const lines = [changes, ...warnings.map((warning) => `Warning: ${warning}`)];
      printResult(command, { epic, changed: events.length > 0, events, warnings }, lines.join("\n"));
    });
}
