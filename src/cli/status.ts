import type { Command } from "commander";
import { counted } from "../words.js";
import { withContext } from "./context.js";
import { example, printResult } from "./output.js";

export function register(program: Command): void {
  program
    .command("status")
    .description("show where an epic stands, what waits on you, and the command that settles each")
    .argument("[epic]", "default: every epic")
    .addHelpText("after", example("drover status", "drover status E1 --json"))
    .action(async (epic: string | undefined, _: unknown, command: Command) => {
      const [{ status, statusOfAll }, { headline, statusText }] = await Promise.all([
        import("../project/status.js"),
        import("./views/status.js"),
      ]);
      if (epic !== undefined) {
        const one = await withContext((context) => status(context, epic));
        return printResult(command, one, statusText(one));
      }
      const epics = await withContext(statusOfAll);
      const isOver = ({ state }: { state: string }): boolean => state === "merged" || state === "closed";
      const shown = epics.filter((each) => !each.task || !isOver(each));
      const hidden = epics.length - shown.length;
      const text = [
        ...shown.map((each) => (isOver(each) ? headline(each) : statusText(each))),
        ...(hidden > 0 ? [`Merged or closed: ${counted(hidden, "task")}, which --json lists.`] : []),
      ].join("\n\n\n");
      // The fields of the epic that matters most now are at the top, as they are when it is named.
      const current = ["active", "ready-for-human-merge", "awaiting-signoff", "merged", "closed"].flatMap((state) =>
        epics.filter((each) => each.state === state),
      )[0];
      printResult(command, { ...current, epics }, text || "There is no epic. Write one with: drover init");
    });
}
