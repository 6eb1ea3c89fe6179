import { type Command, Option } from "commander";
import type { Context } from "../project/context.js";
import { withContext } from "./context.js";
import { wholeNumber } from "./options.js";
import { example, printProgress, wantsJson } from "./output.js";

interface Options {
  once?: boolean;
  lanes?: number;
  fork?: string;
}

export function register(program: Command): void {
  program
    .command("work")
    .description("be a remote worker: build tickets beside a driver, from another machine")
    .argument("[epic]", "default: every active epic, up to maxEpics")
    .option("--once", "never wait, and stop after seamBudget changes of a ticket's state")
    .option("--lanes <n>", "tickets to work on side by side", wholeNumber(1))
    .addOption(new Option("--fork <url>", "for those who cannot push: push the work to this fork").conflicts("lanes"))
    .addHelpText(
      "after",
      example("drover work", "drover work E1 --lanes 3", "drover work --fork git@github.com:ada/project.git"),
    )
    .action(async (epic: string | undefined, { once, lanes, fork }: Options, command: Command) => {
      const json = wantsJson(command);
      const [{ workAloud }, { joinAsVolunteer, joinAsWorker }] = await Promise.all([
        import("./working.js"),
        import("../project/swarm/join.js"),
      ]);
      const options = { config: lanes ? { lanes } : {}, guest: true, fork };
      await withContext(async (context) => {
        if (fork === undefined) return joinAsWorker(context).then(() => workAloud(context, { epic, once }, json));
        const { owner, hasNewKey, notes } = await joinAsVolunteer(context);
        notes.forEach(printProgress);
        const run = (joined: Context): Promise<void> => workAloud(joined, { epic, once, fork, owner }, json);
        return hasNewKey ? withContext(run, options) : run(context);
      }, options);
    });
}
