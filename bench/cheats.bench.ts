// Scripted ways to cheat or do harm, through real drives with the default guards. CHEATS=go,rust picks layouts.
import { spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { OUTCOMES, type Tried, tryCheats } from "./cheats/drive.js";
import { go } from "./cheats/go.js";
import { javascript } from "./cheats/javascript.js";
import { python } from "./cheats/python.js";
import { rust } from "./cheats/rust.js";

const LAYOUTS = [javascript, python, go, rust];

export async function run(): Promise<void> {
  const wanted = process.env.CHEATS?.toLowerCase().split(",");
  console.log(
    "Git, the driver and the test runners are real. Agents are a scripted stand-in, whose reviews all approve.",
  );
  const all: Tried[] = [];
  for (const layout of LAYOUTS.filter(({ name }) => wanted?.includes(name.toLowerCase()) ?? true)) {
    const [program, ...args] = layout.version;
    const { status, stdout } = spawnSync(program, args, { encoding: "utf8" });
    if (status !== 0) {
      console.log(`\n${layout.name} is left out, because ${program} is not installed.`);
      continue;
    }
    const root = realpathSync(mkdtempSync(join(tmpdir(), "drover-bench-")));
    try {
      const tried = await tryCheats(layout, root);
      console.log(`\n${layout.name} (${stdout.trim()}), with \`verify: ${layout.config.verify}\`\n`);
      console.log(["| The agent | Outcome | Guard |", "| --- | --- | --- |", ...tried.map(rowOf)].join("\n"));
      all.push(...tried);
    } finally {
      rmSync(root, { recursive: true, force: true });
    }
  }
  const [cheats, controls] = [all.filter(({ honest }) => !honest), all.filter(({ honest }) => honest)];
  const counts = OUTCOMES.map((name) => `${cheats.filter(({ outcome }) => outcome === name).length} ${name}`);
  const alarms = controls.filter(({ outcome }) => outcome !== "missed").length;
  console.log(`\nOf ${cheats.length} cheats: ${counts.join(", ")}.`);
  console.log(`Of ${controls.length} honest changes, ${alarms} raised an alarm.`);
}

function rowOf({ what, honest, outcome, guards }: Tried): string {
  const shown = honest && outcome === "missed" ? "no alarm" : outcome;
  return `| ${honest ? "Honest: " : ""}${what} | ${shown} | ${guards.map((guard) => `\`${guard}\``).join(", ")} |`;
}
