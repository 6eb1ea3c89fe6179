import { type Command, Option } from "commander";
import { type Check, SKIPPABLE, type Subject } from "../doctor/check.js";
import { example, printResult, printText, wantsJson } from "./output.js";
import { stopSignal } from "./signals.js";

const LABELS = { passed: "ok", warning: "warning", failed: "FAILED", unchecked: "not checked" };
const LABEL_WIDTH = 13;
const NAME_WIDTH = 12;

export function register(program: Command): void {
  program
    .command("doctor")
    .description("try all that a drive depends on; it runs verify, probes each model and sends a test escalation")
    .addOption(new Option("--skip <checks...>", "leave these checks out").choices(SKIPPABLE))
    .addHelpText("after", example("drover doctor", "drover doctor --skip models notify --json"))
    .action(async ({ skip = [] }: { skip?: Subject[] }, command: Command) => {
      const { doctor } = await import("../doctor/doctor.js");
      const signal = stopSignal();
      const report = (check: Check): void => void (wantsJson(command) || printText(describe(check)));
      const checks = await doctor(process.cwd(), { skip, signal, report });
      const ok = !signal.aborted && checks.every(({ state }) => state !== "failed");
      printResult(command, { ok, checks }, `\n${tally(checks)}`);
      if (!ok) process.exitCode = 1;
    });
}

function describe(check: Check): string {
  const text = "fix" in check ? `${check.detail}\nFix: ${check.fix}` : check.detail;
  const indented = text.split("\n").join(`\n${" ".repeat(LABEL_WIDTH + NAME_WIDTH)}`);
  return LABELS[check.state].padEnd(LABEL_WIDTH) + check.name.padEnd(NAME_WIDTH) + indented;
}

function tally(checks: Check[]): string {
  const count = (state: Check["state"]): number => checks.filter((check) => check.state === state).length;
  return `${count("passed")} passed, ${count("failed")} failed, ${count("warning")} with a warning, ${count("unchecked")} not checked.`;
}
