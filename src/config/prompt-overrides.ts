import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROLES } from "../agents/roles.js";
import { DroverError } from "../errors.js";
import { nearest, plain } from "./spelling.js";
import { readTextFile } from "./text-file.js";

const MAX_PROMPT_KIB = 64;
const NAMES = [...ROLES, "common"] as const;

export type PromptName = (typeof NAMES)[number];

/** A project's own prompts. A file that would never be used is refused, since its author thinks that it is. */
export function readOverrides(directory: string): Map<PromptName, string> {
  const overrides = new Map<PromptName, string>();
  if (!existsSync(directory)) return overrides;
  if (!statSync(directory).isDirectory()) {
    throw new DroverError("usage", `${directory} is not a folder.`, 'Set "prompts" to a folder of <role>.md files.');
  }
  for (const file of readdirSync(directory).filter((name) => /^(?![.#~]|readme\.).*\.md$/i.test(name))) {
    const path = join(directory, file);
    const stem = file.slice(0, -".md".length);
    const name = NAMES.find((known) => plain(known) === plain(stem));
    if (!name) {
      const message = `${path} is not the prompt of any role. Did you mean ${nearest(stem, NAMES)}.md?`;
      throw new DroverError("usage", message, `Name it after one of: ${NAMES.join(", ")}.`);
    }
    if (overrides.has(name)) throw new DroverError("usage", `${path} is a second ${name}.md.`, "Keep one of the two.");
    const text = readTextFile(path, path, MAX_PROMPT_KIB)?.trim();
    if (text) overrides.set(name, text);
  }
  return overrides;
}
