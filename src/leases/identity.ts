import { createPrivateKey, generateKeyPairSync, type KeyObject, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { DroverError, messageOf } from "../errors.js";
import { readAtMost } from "../read-at-most.js";
import type { LeaseCommand, Proof } from "./rules/commands.js";
import { signValue, statementOf } from "./rules/proof.js";

const MOST_KIB = 64;

/** An agent's name on a roster, with the key that proves it. */
export interface Identity {
  agent: string;
  publicKey: string;
  privateKey: KeyObject;
}

export function newIdentity(agent: string): Identity {
  const identity = identityOf(agent, generateKeyPairSync("ed25519").privateKey);
  // A public key gets pasted into command lines, where a leading dash would make it an option.
  return identity.publicKey.startsWith("-") ? newIdentity(agent) : identity;
}

/** The text of an identity file: a JSON Web Key, whose `kid` is the agent. */
export function identityFile({ agent, privateKey }: Identity): string {
  return `${JSON.stringify({ version: 1, kid: agent, ...privateKey.export({ format: "jwk" }) })}\n`;
}

export async function readIdentity(path: string): Promise<Identity> {
  const refuse = (why: string): never => {
    throw new DroverError("usage", `${path}: ${why}`, "Name an identity file that `drover lease keygen` made.");
  };
  const bytes = await readAtMost(createReadStream(path), MOST_KIB).catch((error: unknown) => refuse(messageOf(error)));
  const { identitySchema } = await import("./identity-schema.js");
  try {
    const key = identitySchema.parse(JSON.parse(new TextDecoder().decode(bytes)));
    return identityOf(key.kid, createPrivateKey({ key, format: "jwk" }));
  } catch {
    // A parser's own message may quote the secret.
    return refuse("this is not an Ed25519 identity file of version 1, in UTF-8.");
  }
}

/** Signs a command for one use. To settle an unknown outcome, sign the same command again. */
export function signCommand<C extends LeaseCommand>(
  command: C,
  identity: Identity,
  { storeId, deadline }: Pick<Proof, "storeId" | "deadline">,
): C & { proof: Proof } {
  const terms = { signer: identity.agent, storeId, nonce: randomBytes(16).toString("hex"), deadline };
  return { ...command, proof: { ...terms, signature: signValue(statementOf(command, terms), identity.privateKey) } };
}

function identityOf(agent: string, privateKey: KeyObject): Identity {
  return { agent, privateKey, publicKey: String(privateKey.export({ format: "jwk" }).x) };
}
