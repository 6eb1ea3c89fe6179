import type { Command } from "commander";
import type { Context } from "../driver/context.js";
import { withContext } from "./context.js";
import { count } from "./drive.js";
import { example, printErrorExit, wantsJson } from "./output.js";

interface Options {
  once?: boolean;
  lanes?: number;
}

export function register(program: Command): void {
  program
    .command("work")
    .description("deliver tickets beside a driver, from another machine")
    .argument("[epic]", "the epic to work on, if more than one is signed off")
    .option("--once", "never wait, and stop after the seam budget")
    .option("--lanes <n>", "tickets to work on side by side", count)
    .addHelpText("after", example("drover work", "drover work E1 --lanes 3"))
    .action(async (epic: string | undefined, { once, lanes }: Options, command: Command) => {
      const json = wantsJson(command);
      const run = async (context: Context): Promise<void> =>
        (await import("./working.js")).workAloud(context, { epic, once }, json);
      await withContext(run, { config: lanes ? { lanes } : {}, guest: true }).catch((error: unknown) => {
        printErrorExit(error, json);
      });
    });
}
