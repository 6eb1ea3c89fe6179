#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { DroverError, messageOf } from "../errors.js";
import { COMMANDS } from "./commands.js";
import { overview } from "./help.js";
import { printError, printErrorExit } from "./output.js";

const words = process.argv.slice(2);
const ownWords = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
const manifest = readFileSync(new URL("../../package.json", import.meta.url), "utf8");

function enter(directory: string): string {
  try {
    process.chdir(directory);
    return directory;
  } catch (cause) {
    throw new DroverError("usage", `-C: ${messageOf(cause)}`, "Name a folder that exists.", { cause });
  }
}

const program = new Command("drover")
  .version(JSON.parse(manifest).version)
  .option("-C <dir>", "run as if started in this folder", enter)
  .option("--json", "print JSON alone on standard output, errors included")
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: () => undefined })
  .exitOverride();

program.helpInformation = (): string => overview([...COMMANDS.keys()]);

// A reader that leaves early, such as `head` or a closed terminal, is no fault of ours.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

const name = ownWords.find((word, index) => !word.startsWith("-") && ownWords[index - 1] !== "-C");

function fail(error: unknown): void {
  const json = ownWords.includes("--json");
  if (["do", "drive", "work", "rule-coherence"].includes(name ?? "")) printErrorExit(error, json);
  else process.exitCode = printError(error, json);
}

function usageError({ message }: CommanderError): DroverError {
  // No option has a space in it, so this is a text such as a Markdown list.
  const hint = /unknown option '[^'=]*\s/.test(message)
    ? "Put -- before a text that starts with a dash."
    : "Add --help to see the usage.";
  return new DroverError("usage", message.replace(/^error: /, ""), hint);
}

try {
  // Only the command that is named is loaded: shell loops call `drover lease` often.
  const named = COMMANDS.get(name ?? "");
  for (const load of named ? [named] : new Set(COMMANDS.values())) (await load()).register(program);
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) fail(error);
  else if (error.exitCode === 0 || error.code === "commander.help") process.exitCode = error.exitCode === 0 ? 0 : 2;
  else fail(usageError(error));
}
