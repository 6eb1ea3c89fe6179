import type { Command } from "commander";
import { asDiskFull } from "../disk.js";
import { DroverError, messageOf } from "../errors.js";

/** Text from tickets and agents must not steer the terminal: control characters are shown, not obeyed. */
export function inert(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (char) => unicodeEscape(char));
}

function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}

export function printJson(value: unknown): void {
  process.stdout.write(`${inert(JSON.stringify(value))}\n`);
}

export function printText(text: string): void {
  process.stdout.write(`${inert(text)}\n`);
}

/** A command's result: `value` under `--json`, else `text`. */
export function printResult(command: Command, value: unknown, text: string): void {
  if (wantsJson(command)) printJson(value);
  else printText(text);
}

export function printProgress(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Prints the error, and gives its exit code. */
export function printError(caught: unknown, json: boolean): number {
  const thrown = asDiskFull(caught) ?? caught;
  const expected = thrown instanceof DroverError;
  if (!expected && process.env.DROVER_DEBUG) console.error(thrown);
  const error = expected
    ? thrown
    : new DroverError("failure", messageOf(thrown), "Run it again with DROVER_DEBUG=1 to see where it failed.");
  if (json) printJson({ error: { code: error.code, message: error.message, hint: error.hint } });
  else printProgress(`drover: ${error.message}\n${error.hint}`);
  return error.exitCode;
}

/** For the commands whose last line of JSON is always an exit. */
export function printErrorExit(caught: unknown, json: boolean): void {
  const thrown = asDiskFull(caught) ?? caught;
  process.exitCode = printError(thrown, json);
  if (json) printJson({ type: "exit", exit: "error", reason: messageOf(thrown) });
}

/** The text for `addHelpText("after", …)`. Every command has one. */
export function example(...lines: string[]): string {
  return `\nExample:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
