import { fileURLToPath } from "node:url";
import { type Command, Option } from "commander";
import type { Decision } from "../mcp/decisions.js";
import { withContext } from "./context.js";
import { example } from "./output.js";

export function register(program: Command): void {
  program
    .command("mcp")
    .description("serve status and steering to a coding agent, over the Model Context Protocol on stdio")
    .addOption(
      new Option("--allow <decisions...>", "let the agent pass on these decisions of yours too").choices([
        "signoff",
        "rulings",
        "guards",
        "do",
      ] satisfies Decision[]),
    )
    .addHelpText("after", example("drover mcp", "drover -C ~/code/app mcp --allow signoff rulings"))
    .action(async ({ allow = [] }: { allow?: Decision[] }) => {
      const { serveMcp } = await import("../mcp/server.js");
      const drover = [process.execPath, fileURLToPath(new URL("main.js", import.meta.url))];
      await serveMcp({ version: program.version() ?? "", drover, allow, withContext });
    });
}
