import { randomUUID } from "node:crypto";
import { linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { DroverError, messageOf } from "../errors.js";

/** False if the file exists. It appears whole or not at all, even to a process that races to make it. */
export function createSecretFile(path: string, text: string): boolean {
  // A folder named ~ would put the secret in the current repository, and is dangerous to remove.
  if (path.startsWith("~"))
    throw new DroverError(
      "usage",
      `${path} starts with a ~ that the shell did not expand.`,
      "Write $HOME in its place.",
    );
  const draft = `${path}.${randomUUID().slice(0, 8)}`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, text, { mode: 0o600, flag: "wx", flush: true });
    try {
      linkSync(draft, path);
    } finally {
      rmSync(draft);
    }
    return true;
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === "EEXIST" && syscall === "link") return false;
    throw unwritable(path, cause);
  }
}

export function unwritable(path: string, cause: unknown): DroverError {
  return new DroverError("usage", `Cannot write ${path}: ${messageOf(cause)}`, "Name a folder that you can write to.");
}
