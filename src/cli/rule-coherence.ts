import type { Command } from "commander";
import { asPerson } from "./context.js";
import { example, printJson, printText, wantsJson } from "./output.js";

export function register(program: Command): void {
  program
    .command("rule-coherence")
    .description("rule on a merge that changes what was signed off")
    .argument("<sha>", "the merge commit, or a unique start of it")
    .argument("<ruling>", "approve, reject or redirect:SCOPE")
    .addHelpText(
      "after",
      example(
        "drover rule-coherence 3f9a1c2 approve",
        'drover rule-coherence 3f9a1c2 "redirect:keep the old flag too"',
      ),
    )
    .action(async (prefix: string, ruling: string, _: unknown, command: Command) => {
      const [{ rule }, { eventLines }] = await Promise.all([
        import("../project/steer.js"),
        import("../project/log.js"),
      ]);
      const json = wantsJson(command);
      const { epic, sha, events, driveCommand } = await asPerson("give a ruling", (context) =>
        rule(context, prefix, ruling),
      );
      const reason = `${sha} ${events.length > 0 ? "is" : "was already"} ruled.`;
      if (json) [...events, { type: "exit", exit: "ruled", reason }].forEach(printJson);
      else printText([...eventLines(epic, events), `${reason} If no driver is live: ${driveCommand}`].join("\n"));
    });
}
