import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import type { DemoAgent } from "../demo/create.js";
import { commandLine } from "../words.js";
import { withContext } from "./context.js";
import { example, printProgress, wantsJson } from "./output.js";

export function register(program: Command): void {
  program
    .command("demo")
    .description("drive a sample epic in a new folder, with a scripted stand-in for the model")
    .argument("[folder]", "a new or empty folder (default: a temporary one)")
    .addOption(
      new Option("--agent <kind>", "use a real agent, which costs money")
        .choices(["stand-in", "claude", "codex"])
        .default("stand-in"),
    )
    .addHelpText("after", example("drover demo", "drover demo ./try-drover --agent claude"))
    .action(async (folder: string | undefined, { agent }: { agent: DemoAgent }, command: Command) => {
      const [{ createDemo }, { signoff }, { driveAloud }] = await Promise.all([
        import("../demo/create.js"),
        import("../project/signoff.js"),
        import("./driving.js"),
      ]);
      const directory = folder ? resolve(folder) : await mkdtemp(join(tmpdir(), "drover-demo-"));
      await createDemo(directory, agent);
      process.chdir(directory);
      printProgress(`The demo is in ${directory}`);
      if (agent === "stand-in")
        printProgress("Git, the driver and the tests are real. The model is a scripted stand-in.");
      await withContext(async (context) => {
        await signoff(context, "E1");
        await driveAloud(context, { epic: "E1" }, wantsJson(command));
      });
      printProgress(
        `\nThat command is for the demo's folder: ${commandLine("cd", directory)}\nThere, try: drover status, drover log E1, drover dashboard`,
      );
    });
}
