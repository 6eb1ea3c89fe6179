import type { Command } from "commander";
import { DroverError, messageOf } from "../errors.js";
import type { Context } from "../project/context.js";
import type { Task } from "../project/task.js";
import { commandLine } from "../words.js";
import { withContext } from "./context.js";
import { readInput } from "./input.js";
import { example, printProgress, wantsJson } from "./output.js";

interface Options {
  fixesBase?: boolean;
  verify?: string;
}

export function register(program: Command): void {
  program
    .command("do")
    .description("have an agent do one task, and get it verified and reviewed on a branch; it needs no files")
    .argument("[text...]", "what you want, in quotes; without it, or with -, standard input is read")
    .option("--fixes-base", "start though verify fails on the base branch: this task is to mend it")
    .option("--verify <command>", "with no drover.yaml: the command that must pass, in place of the one that is found")
    .addHelpText(
      "after",
      example(
        'drover do "Fix the typo in the greeting"',
        "drover do < bug-report.md",
        'drover do --fixes-base "Make the date tests pass again"',
      ),
    )
    .action(async (words: string[], { fixesBase, verify }: Options, command: Command) => {
      const [{ signOffTask, taskText }, { driveAloud }] = await Promise.all([
        import("../project/task.js"),
        import("./driving.js"),
      ]);
      const text = taskText(await textOf(words));
      const run = async (context: Context): Promise<unknown> => {
        const task = await signOffTask(context, text, { fixesBase });
        opening(context, task).forEach(printProgress);
        return driveAloud(context, { epic: task.epic }, wantsJson(command));
      };
      await withContext(run, { guessConfig: true, verify });
    });
}

async function textOf([text, ...more]: string[]): Promise<string> {
  if (more.length > 0) throw new DroverError("usage", "The task is more than one argument.", "Put it in quotes.");
  if (text !== undefined && text !== "-") return text;
  if (text === undefined && process.stdin.isTTY) return "";
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await readInput("-", 1));
  } catch (cause) {
    const why = `Cannot read the task from standard input: ${messageOf(cause)}.`;
    throw new DroverError("usage", why, "Give it as UTF-8 text, and no longer than a ticket.", { cause });
  }
}

function opening({ guess, config, commandsOf }: Context, { epic, base, isNew, warnings }: Task): string[] {
  const { verify, setup, roles } = { ...config, ...commandsOf?.(epic) };
  const settings = [
    `verify is \`${verify}\``,
    setup && `setup is \`${setup}\``,
    `the agent is ${roles.implement.agent.kind}`,
  ];
  return [
    `${isNew ? "Starting" : "Going on with"} ${epic}, against ${base}.`,
    ...(guess ? [`With no drover.yaml, ${settings.filter(Boolean).join(", ")}.`] : []),
    ...warnings.map((warning) => `Warning: ${warning}`),
    `If it is interrupted, run the same command again, or: ${commandLine("drover", "drive", epic)}`,
  ];
}
