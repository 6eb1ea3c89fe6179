import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { Imported, ImportOptions } from "../import/import.js";
import { FORMATS } from "../import/model.js";
import { commandLine, counted, oneLine } from "../words.js";
import { example, printResult } from "./output.js";

const MAX_ROWS = 50;

export function register(program: Command): void {
  program
    .command("import")
    .description("make an epic from another tool's task list; run again, it keeps your edits")
    .argument("<path>", "the list's file or folder")
    .option("--epic <id>", "the epic's id (default: the one it went to before, or the list's name)")
    .option("--format <format>", `${FORMATS.join(", ")} (default: told from the files)`)
    .option("--tag <tag>", "read one Task Master tag (default: all of them)")
    .addHelpText("after", example("drover import specs/001-cart", "drover import .beads/issues.jsonl --epic bugs"))
    .action(async (path: string, options: ImportOptions, command: Command) => {
      const { CONFIG_FILE, findProject, seenFromFolder } = await import("../config/project-folder.js");
      const { loadConfig } = await import("../config/load.js");
      const { importTasks, toolOf } = await import("../import/import.js");
      const { checkout, folder, directory } = await findProject(process.cwd());
      const config = existsSync(join(directory, CONFIG_FILE)) ? await loadConfig(checkout.root, folder) : undefined;
      const imported = importTasks(
        directory,
        config && seenFromFolder(checkout, config).tracker,
        path && resolve(path),
        options,
      );
      printResult(command, imported, describe(imported, toolOf(imported.format), config !== undefined));
    });
}

function describe(imported: Imported, tool: string, configured: boolean): string {
  const { epic, source, folder, tasks, done, tickets, changed, notes, conflicts, read } = imported;
  const open = read.filter(({ state }) => state === "open" || state === "held");
  const shown = (read.length > MAX_ROWS ? open : read).slice(0, MAX_ROWS);
  const width = Math.max(...shown.map(({ id }) => id.length));
  const rows = shown.map(({ id, title, state, blockedBy }) => {
    const after = blockedBy.length > 0 ? ` (after ${oneLine(blockedBy.join(", "), 60)})` : "";
    return `  ${id.padEnd(width)}  ${(state === "held" ? "on hold" : state).padEnd(9)}  ${oneLine(title, 70)}${after}`;
  });
  if (shown.length < read.length) rows.push(`  and ${read.length - shown.length} more`);
  const files =
    changed.length > 0 ? `Wrote ${counted(changed.length, "file")} in ${folder}.` : `Nothing changed in ${folder}.`;
  const signoff = `${configured ? "" : "drover init, and "}${commandLine("drover", "signoff", epic)}`;
  return [
    `Read ${source} (${tool}): ${counted(tasks, "task")}, ${done} finished, as ${counted(tickets, "ticket")} of ${epic}.`,
    rows.join("\n"),
    notes.map((note) => `Note: ${note}`).join("\n"),
    conflicts.map((conflict) => `Both changed: ${conflict}`).join("\n"),
    `${files} ${open.length > 0 ? `Read and edit them. Then: ${signoff}` : "No ticket is left to do."}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
