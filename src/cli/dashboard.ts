import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { DroverError, messageOf } from "../errors.js";
import { withContext } from "./context.js";
import { wholeNumber } from "./options.js";
import { example, printProgress, printResult } from "./output.js";
import { untilStopped } from "./signals.js";

interface Options {
  port?: number;
  export?: string;
}

export function register(program: Command): void {
  program
    .command("dashboard")
    .description("serve a local page that follows an epic, and settles what waits on you")
    .argument("[epic]", "default: the one that matters most now")
    .option("--port <n>", "the port on 127.0.0.1 (default: any free one)", wholeNumber(0, 65_535))
    .addOption(new Option("--export <file>", "write one static HTML report, and serve nothing").conflicts("port"))
    .addHelpText("after", example("drover dashboard", "drover dashboard E1 --export report.html"))
    .action(dashboard);
}

function dashboard(named: string | undefined, options: Options, command: Command): Promise<void> {
  return withContext(async (context) => {
    const { EpicWatcher } = await import("../project/watch/index.js");
    const epics = new EpicWatcher(context);
    const epic = named ?? (await epics.foremost());
    if (options.export !== undefined) {
      const { exportOf } = await import("../dashboard/export.js");
      const file = resolve(options.export);
      await save(file, await exportOf(context, epics, epic));
      return printResult(command, { epic, file }, file);
    }
    const { serveDashboard } = await import("../dashboard/server.js");
    // An epic that cannot be read is an error here, not on the page.
    await epics.report(epic);
    const { url, close } = await serveDashboard(context, epics, epic, options.port ?? 0);
    const stopped = untilStopped();
    printResult(command, { url }, url);
    printProgress("Whoever has this URL on this machine can decide in your name. Ctrl-C stops the page, not a driver.");
    await stopped;
    await close();
  });
}

async function save(file: string, html: string): Promise<void> {
  await writeFile(file, html).catch((cause: unknown) => {
    throw new DroverError("usage", `--export: ${messageOf(cause)}`, "Name a file in a folder that exists.", { cause });
  });
}
