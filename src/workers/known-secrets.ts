import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { AGENT_KINDS } from "../agents/kinds.js";
import { isOrdinary, passwordsIn, type Secret, secretsInCopy } from "../guards/secret-values.js";
import { type Environment, OWN_SECRETS } from "./environment.js";
import { textsAt } from "./file-secrets.js";

/** The keys that Drover hands to agents, who can therefore read them. */
const AGENT_KEYS = Object.values(AGENT_KINDS).flatMap(({ secrets }) => secrets ?? []);

/** What the `secrets` guard looks for by value: Drover's credentials, the `named` variables, and the secrets in the `copy` files of `root`. */
export function knownSecrets(
  environment: Environment,
  root: string,
  copy: readonly string[],
  named: readonly string[] = [],
): Secret[] {
  const credentials = Object.entries(environment).flatMap(([name, text = ""]) => {
    const isCredential = named.includes(name) || OWN_SECRETS.test(name) || AGENT_KEYS.some((names) => names.test(name));
    const values = name === "DROVER_STORE" ? passwordsIn(text) : isCredential ? text.split("\n") : [];
    return values
      .map((line) => line.trim())
      .filter((value) => !isOrdinary(value) && !value.startsWith("-----"))
      .map((value) => ({ value, what: `the credential in ${name}` }));
  });
  const copied = copy.flatMap((path) =>
    textsAt(behindLink(join(root, path))).flatMap((text) => secretsInCopy(path, text)),
  );
  return [...credentials, ...copied];
}

/** In the person's own checkout, `.env` may well be a link. */
function behindLink(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
