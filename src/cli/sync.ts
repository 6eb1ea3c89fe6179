import type { Command } from "commander";
import { commandLine, counted } from "../words.js";
import { withContext } from "./context.js";
import { example, printResult, wantsJson } from "./output.js";

export function register(program: Command): void {
  program
    .command("sync")
    .description("record edits to an epic's tickets, and print what changed")
    .argument("<epic>")
    .option("--mark-done", 'once the epic is merged: write "status: done" in the files of its finished tickets')
    .addHelpText("after", example("drover sync E1"))
    .action(async (epic: string, options: { markDone?: boolean }, command: Command) => {
      const [{ sync }, { eventLines }] = await Promise.all([
        import("../project/signoff.js"),
        import("../project/log.js"),
      ]);
      const offer = (files: string[]): string =>
        `${epic} is merged, but the files of ${counted(files.length, "finished ticket")} still say open.`;
      const { events, marked, unmarked, warnings } = await withContext(async (context) => {
        const synced = await sync(context, epic, options);
        const isAccepted =
          synced.unmarked.length > 0 &&
          !wantsJson(command) &&
          (await agrees(`${offer(synced.unmarked)} Mark them done?`));
        return isAccepted ? sync(context, epic, { markDone: true }) : synced;
      });
      const changes = [
        ...eventLines(epic, events),
        ...marked.map((file) => `Marked done: ${file}`),
        ...(marked.length > 0 ? ["Commit the change when you are ready."] : []),
        ...(unmarked.length > 0
          ? [offer(unmarked), `To mark them done: ${commandLine("drover", "sync", epic, "--mark-done")}`]
          : []),
      ];
      const lines = [changes.join("\n") || "Nothing changed.", ...warnings.map((warning) => `Warning: ${warning}`)];
      const changed = events.length + marked.length > 0;
      printResult(command, { epic, changed, events, marked, unmarked, warnings }, lines.join("\n"));
    });
}

/** Asks only a person at a terminal. The end of the input is a no. */
async function agrees(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const { createInterface } = await import("node:readline");
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  try {
    for await (const line of lines) return /^y(es)?$/i.test(line.trim());
    return false;
  } finally {
    lines.close();
  }
}
