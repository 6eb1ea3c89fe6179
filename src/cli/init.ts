import type { Command } from "commander";
import type { Chosen, Initialised } from "../config/init.js";
import { findProject, projectAt } from "../config/project-folder.js";
import { hasGitLfs } from "../git/lfs.js";
import { example, printResult } from "./output.js";

export function register(program: Command): void {
  program
    .command("init")
    .description("write drover.yaml and a sample epic, from what is in the repository; it overwrites nothing")
    .option("--verify <command>", "the command that runs your tests, in place of the one that is found")
    .option("--here", "make this folder a project of its own, as for one package of a monorepo")
    .addHelpText("after", example("drover init", 'drover init --verify "make lint test"'))
    .action(async (options: { verify?: string; here?: boolean }, command: Command) => {
      const { initialise } = await import("../config/init.js");
      const { readHabits } = await import("../project/read-habits.js");
      const nearest = await findProject(process.cwd());
      const result = await initialise(
        options.here ? projectAt(nearest.checkout, process.cwd()) : nearest,
        options.verify,
        readHabits,
      );
      printResult(command, result, describe(result));
    });
}

function describe({ written, kept, detected }: Initialised): string {
  const sample = written.find((path) => path.endsWith("E1"));
  const steps = [
    detected && !detected.verify && 'Set "verify" in drover.yaml to the command that runs your tests.',
    detected &&
      !detected.agent &&
      'Install Claude Code, Codex, Gemini CLI, Qwen Code or OpenCode, or set "agent" in drover.yaml.',
    detected?.lfs && !hasGitLfs() && "Install git-lfs, since this repository has LFS files.",
    sample && `Edit the tickets in ${sample}, or keep the sample.`,
    "drover doctor",
    `drover signoff ${[...written, ...kept].some((path) => path.endsWith("E1")) ? "E1" : "EPIC"}`,
    "drover drive",
  ].filter(Boolean);
  return [
    ...written.map((path) => `Wrote ${path}`),
    ...kept.map((path) => `Kept ${path} as it is`),
    ...(detected ? ["", ...settings(detected)] : []),
    "",
    "Next:",
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
  ].join("\n");
}

function settings({ verify, setup, setupWhen, copy, remote, agent, forge, rules }: Chosen): string[] {
  const rows = {
    verify: verify ?? "(no test command found)",
    setup: setup && setupWhen ? `${setup} (again only when ${setupWhen.join(" or ")} changes)` : setup,
    copy: copy.join(", "),
    remote,
    agent: agent ?? "claude (not found on the PATH)",
    forge,
  };
  const shown = ({ key, value, why }: Chosen["rules"][number]): string =>
    `  ${key}: ${typeof value === "object" ? Object.values(value).join(", ") : value}\n      ${why}`;
  return [
    ...Object.entries(rows).flatMap(([key, value]) => (value ? `  ${key.padEnd(8)}${value}` : [])),
    ...(rules.length > 0 ? ["", "Your team's rules, as far as the repository shows them:", ...rules.map(shown)] : []),
  ];
}
