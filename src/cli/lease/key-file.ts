import { appendFileSync, chmodSync, createReadStream, lstatSync, rmSync, statSync } from "node:fs";
import { DroverError, messageOf } from "../../errors.js";
import { isKey } from "../../leases/limits.js";
import { createSecretFile, unwritable } from "../../leases/secret-file.js";
import { readAtMost } from "../../read-at-most.js";

const MOST_KIB = 8;

/** Writes the key unless the file has one. An empty file, such as `mktemp` makes, has none. */
export function offerKey(path: string, key: string): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) createSecretFile(path, `${key}\n`);
    else if (stats.isFile() && stats.size === 0) {
      chmodSync(path, 0o600);
      // Appended, so that of two that race neither overwrites a key that is in use.
      appendFileSync(path, `${key}\n`, { flush: true });
    }
  } catch (cause) {
    throw cause instanceof DroverError ? cause : unwritable(path, cause);
  }
}

export async function readKeyFile(path: string): Promise<string> {
  const hint = "Name the file that acquire wrote, or a new one.";
  let key: string;
  try {
    key = new TextDecoder("utf-8", { fatal: true }).decode(await readAtMost(createReadStream(path), MOST_KIB)).trim();
  } catch (cause) {
    throw new DroverError("usage", `Cannot read ${path}: ${messageOf(cause)}.`, hint);
  }
  // Taken for a lease's key, it would be sent to the service, and deleted by the release.
  if (/^\{.*"kty"/s.test(key)) {
    const message = `${path} is an agent's identity, not the key of a lease.`;
    throw new DroverError("usage", message, "Name it in DROVER_IDENTITY, and give --key-file a file of its own.");
  }
  if (isKey(key)) return key;
  throw new DroverError("usage", `${path} does not hold a key: one line of 16 to 1000 characters, in UTF-8.`, hint);
}

/** A pipe or a device that gave the key is not ours to remove. */
export function removeKeyFile(path: string | undefined): void {
  if (path !== undefined && lstatSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path, { force: true });
}
