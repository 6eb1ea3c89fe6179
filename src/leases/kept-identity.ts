import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { shortDigest } from "../digest.js";
import { repositoryName } from "../git/same-repository.js";
import { isSignedLog, takesSignatures } from "./addresses.js";
import { type Identity, identityFile, newIdentity, readIdentity } from "./identity.js";
import type { OpenOptions } from "./open-options.js";
import { createSecretFile } from "./secret-file.js";

/** `fork` is there for a volunteer, whose key is never the maintainer's, even on the maintainer's machine. */
type Place = Pick<OpenOptions, "remote" | "directory" | "fork">;

/**
 * Where this machine's identity for the store is, or would be: `DROVER_IDENTITY`, or else a file for that store alone.
 * That is not in the state directory, which people may delete, and it is under the home, which the sandbox hides.
 */
export function identityPath(address: string, { remote, directory, fork }: Place): string {
  if (process.env.DROVER_IDENTITY) return process.env.DROVER_IDENTITY;
  const [, url = remote?.url ?? "", branch = ""] = /^log(?:\+([^#]*))?(#.*)?$/s.exec(address) ?? [];
  const store = repositoryName(isSignedLog(address) ? url : `${address}/`, directory);
  const names = [store + branch, ...(fork ? [repositoryName(fork, directory)] : [])];
  const readable = store.replace(/^.*\//s, "").replace(/[^\w.-]/g, "_");
  const name = `${readable.slice(0, 40)}-${fork ? "volunteer" : "maintainer"}-${shortDigest(names.join("\n"), 12)}`;
  return join(homedir(), ".drover", "identities", `${name}.json`);
}

/** A file that `DROVER_IDENTITY` names must be there. */
export async function findIdentity(address: string, place: Place): Promise<Identity | undefined> {
  if (!process.env.DROVER_IDENTITY && !takesSignatures(address)) return undefined;
  const path = identityPath(address, place);
  return process.env.DROVER_IDENTITY || existsSync(path) ? readIdentity(path) : undefined;
}

/** Makes the identity that `findIdentity` will find from now on. One that is there is never replaced. */
export async function keepIdentity(address: string, place: Place, agent: string): Promise<Identity> {
  const path = identityPath(address, place);
  if (!process.env.DROVER_IDENTITY) {
    // The home may be a repository of dotfiles.
    createSecretFile(join(dirname(path), ".gitignore"), "*\n");
    createSecretFile(path, identityFile(newIdentity(agent)));
  }
  return readIdentity(path);
}
