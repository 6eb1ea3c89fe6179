import { type Command, Option } from "commander";
import { PLAIN } from "../plain-names.js";
import type { Context } from "../project/context.js";
import { withContext } from "./context.js";
import { wholeNumber } from "./options.js";
import { example, printJson, printText, wantsJson } from "./output.js";

interface Options {
  once?: boolean;
  watch?: boolean;
  dryRun?: boolean;
  until?: "specs";
  lanes?: number;
  seamBudget?: number;
  takeOver?: boolean;
  deliver: boolean;
}

export function register(program: Command): void {
  program
    .command("drive")
    .description("drive the signed-off epic until it is done or needs you; safe to run from cron")
    .argument("[epic]", "default: every active epic, up to maxEpics")
    .addOption(
      new Option("--once", "never wait, and stop after --seam-budget changes of a ticket's state").conflicts("watch"),
    )
    .option("--watch", "when no work is left, keep running and watch for more")
    .option("--dry-run", "print the next actions, and do nothing")
    .addOption(new Option("--until <stage>", "write specs and plans, and stop before any code").choices(["specs"]))
    .option("--lanes <n>", "tickets to work on side by side", wholeNumber(1))
    .option("--no-deliver", "leave the code to remote workers and forks; write specs and plans, verify and merge here")
    .option("--seam-budget <n>", "how many changes of a ticket's state --once makes before it stops", wholeNumber(1))
    .option("--take-over", "accept a rewritten epic branch or journal, or a changed lease store")
    .addHelpText("after", example("drover drive", "drover drive E1 --once --json", "drover drive --watch --lanes 3"))
    .action(async (epic: string | undefined, options: Options, command: Command) => {
      const { lanes, seamBudget, once, watch, takeOver } = options;
      const json = wantsJson(command);
      const config = { ...(lanes && { lanes }), ...(seamBudget && { seamBudget }) };
      const run = async (opened: Context): Promise<unknown> => {
        const share = options.deliver ? ("all" as const) : ("rest" as const);
        const flags = { ...(once && { once }), ...(watch && { watch }), ...config };
        const policy = { ...opened.policy, share, matureOnly: options.until === "specs", flags };
        const context = { ...opened, policy };
        if (options.dryRun) return dryRun(context, epic, json);
        return (await import("./driving.js")).driveAloud(context, { epic, once, watch, takeOver }, json);
      };
      await withContext(run, { config });
    });
}

async function dryRun(context: Context, id: string | undefined, json: boolean): Promise<void> {
  const [{ preview }, { describeEpic }, { waitsText }] = await Promise.all([
    import("../project/preview.js"),
    import("../project/status.js"),
    import("./views/status.js"),
  ]);
  const previews = await preview(context, id);
  const idle = previews.length > 0 ? "there is nothing to do" : "no epic that is still open has a sign-off on record";
  const reason = `A dry run: ${previews.some(({ actions }) => actions.length > 0) ? "nothing was done" : idle}.`;
  if (json) {
    for (const { epic, actions } of previews)
      for (const action of actions) printJson({ type: "action", epic: epic.id, ...action });
    return printJson({ type: "exit", exit: "no-op", reason });
  }
  const parts: string[] = [];
  for (const { epic, actions } of previews) {
    const lines = actions.map(
      ({ ticket, step, tier }) => `  ${ticket ?? epic.id}  ${PLAIN.step[step]}${tier ? ` (${tier})` : ""}`,
    );
    const where = previews.length > 1 ? ` in ${epic.id}` : "";
    if (lines.length > 0) parts.push(`Next${where}, most urgent first:\n${lines.join("\n")}`);
    parts.push(waitsText(await describeEpic(context, epic)));
  }
  printText([...parts, reason].filter(Boolean).join("\n\n"));
}
