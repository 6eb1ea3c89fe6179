import { join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { DroverError } from "../errors.js";
import { replaceFile, textOf } from "../files.js";
import type { Checkout } from "../git/checkout.js";
import type { TaskCommands } from "./config.js";
import { CONFIG_FILE, type ProjectFolder } from "./project-folder.js";
import type { Habits } from "./team-rules.js";

// Where there is no drover.yaml, `drover do` works out what `init` would write. It keeps that in the git directory, so
// that the commands which go on with a task, or look at it, have the same settings. Each task also keeps
// the commands that prove it, since a later task makes a new guess.

const guessSchema = z.object({
  version: z.literal(1),
  /** The keys of drover.yaml. */
  settings: z.record(z.string(), z.unknown()),
  /** The `verify` that a person gave. It outranks the one that is found, until they give another. */
  givenVerify: z.string().optional(),
});

export type Guess = z.infer<typeof guessSchema>;

const commandsSchema = z.object({
  version: z.literal(1),
  verify: z.string(),
  setup: z.string().optional(),
  setupWhen: z.array(z.string()).optional(),
});

function commandsFile({ gitDirectory }: Checkout, task: string): string {
  return join(gitDirectory, "drover", "tasks", `${task}.json`);
}

/** None for a task that was not started in this clone. */
export function keptCommands(checkout: Checkout, task: string): TaskCommands | undefined {
  try {
    const { verify, setup, setupWhen } = commandsSchema.parse(JSON.parse(textOf(commandsFile(checkout, task))));
    return { verify, setup, setupWhen };
  } catch {
    return undefined;
  }
}

export function keepCommands(checkout: Checkout, task: string, { verify, setup, setupWhen }: TaskCommands): void {
  const text = `${JSON.stringify({ version: 1, verify, setup, setupWhen }, null, 2)}\n`;
  replaceFile(commandsFile(checkout, task), text, { durable: true });
}

function fileOf({ gitDirectory }: Checkout): string {
  return join(gitDirectory, "drover", "guessed-config.json");
}

export function keptGuess(checkout: Checkout): Guess | undefined {
  try {
    return guessSchema.parse(JSON.parse(textOf(fileOf(checkout))));
  } catch {
    return undefined;
  }
}

export function keepGuess(checkout: Checkout, guess: Guess): void {
  replaceFile(fileOf(checkout), `${JSON.stringify(guess, null, 2)}\n`, { durable: true });
}

export async function guessConfig(
  project: ProjectFolder,
  verify: string | undefined,
  readHabits: (project: ProjectFolder) => Promise<Habits>,
): Promise<Guess> {
  const { choose, starterConfig } = await import("./init.js");
  const kept = keptGuess(project.checkout);
  const givenVerify = verify?.trim() || kept?.givenVerify;
  const chosen = await choose(project, givenVerify, readHabits);
  if (!chosen.verify) {
    const why = `${project.directory} has no ${CONFIG_FILE}, and no test command was found in it.`;
    throw new DroverError("usage", why, 'Name the command that must pass, as in: drover do --verify "make test" TEXT');
  }
  if (!chosen.agent) {
    const hint = `Install Claude Code or Codex. For another agent, run "drover init" and set "agent" in ${CONFIG_FILE}.`;
    throw new DroverError(
      "usage",
      `${project.directory} has no ${CONFIG_FILE}, and no agent was found on the PATH.`,
      hint,
    );
  }
  // Earlier tasks have their journals where the first guess put them.
  const settings = { ...parse(starterConfig(chosen)), ...(kept && { workRemote: kept.settings.workRemote }) };
  return { version: 1, settings, givenVerify };
}
