import type { Command } from "commander";
import type { LoggedEvent } from "../project/log.js";
import { withContext } from "./context.js";
import { example, printJson, printResult, printText, wantsJson } from "./output.js";
import { untilStopped } from "./signals.js";

type Describe = (epic: string, event: LoggedEvent) => string | undefined;

export function register(program: Command): void {
  program
    .command("log")
    .description("print an epic's journal, with the way to each worker's output")
    .argument("<epic>")
    .argument("[ticket]", "only the events of this ticket")
    .option("-f, --follow", "keep printing events as they come; with a ticket, its workers' output too")
    .addHelpText("after", example("drover log E1", "drover log E1 T2 --json", "drover log E1 T2 --follow"))
    .action((epic: string, ticket: string | undefined, { follow }: { follow?: boolean }, command: Command) =>
      (follow ? printAsItComes : printAll)(command, epic, ticket),
    );
}

function linesOf(event: LoggedEvent, describe: Describe): string[] {
  const line = describe(event.epic, event);
  const output = event.type === "step-started" && event.output ? `, output in ${event.output}` : "";
  return line ? [`${event.at.replace(/\.\d+/, "")} ${line}${output}`] : [];
}

async function printAll(command: Command, epic: string, ticket: string | undefined): Promise<void> {
  const { log, eventInFull } = await import("../project/log.js");
  const events = await withContext((context) => log(context, epic, ticket));
  const lines = events.flatMap((event) => linesOf(event, eventInFull));
  const last = events.findLast((event) => event.type === "run-ended");
  printResult(
    command,
    { epic, events },
    [...lines, ...(last ? ["", "The last run's handoff note:", "", last.brief] : [])].join("\n"),
  );
}

async function printAsItComes(command: Command, epic: string, ticket: string | undefined): Promise<void> {
  const stop = new AbortController();
  void untilStopped().then(() => stop.abort());
  // The reader has left, as `head` and `grep -q` do.
  process.stdout.once("error", () => stop.abort());
  const [{ follow }, { eventInFull }] = await Promise.all([
    import("../project/follow.js"),
    import("../project/log.js"),
  ]);
  await withContext(async (context) => {
    for await (const item of follow(context, epic, { ticket, signal: stop.signal })) {
      if (wantsJson(command)) printJson(item);
      else if (item.type !== "output") for (const line of linesOf(item, eventInFull)) printText(line);
      // Behind a margin, so that no line can pass for an event.
      else
        printText(
          item.text
            .replace(/\r?\n$/, "")
            .split(/\r?\n|\r/)
            .map((line) => `    ${item.worker} | ${line}`)
            .join("\n"),
        );
    }
  }).catch((error: unknown) => {
    // Ctrl-C reaches git too.
    if (!stop.signal.aborted) throw error;
  });
}
