import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import type { Denied } from "../contract.js";
import { denied, isRead, type LeaseCommand, type Proof } from "./commands.js";
import { canonicalJson } from "./digest.js";
import type { Draft } from "./draft.js";
import { standingOf } from "./policy.js";
import { memberOf } from "./roster.js";
import { topics } from "./state.js";

/** A nonce is remembered until its deadline, so the deadline may be no further off than this. */
const LONGEST_DEADLINE_MS = 2 * 3_600_000;

export function signValue(value: unknown, privateKey: KeyObject): string {
  return sign(null, Buffer.from(canonicalJson(value)), privateKey).toString("base64url");
}

export function isSigned(value: unknown, signature: string, publicKey: string): boolean {
  const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x: publicKey }, format: "jwk" });
  return verify(null, Buffer.from(canonicalJson(value)), key, Buffer.from(signature, "base64url"));
}

/** What a proof's signature covers: the whole command, and the rest of the proof. */
export function statementOf(command: LeaseCommand, terms: Omit<Proof, "signature">): unknown {
  return { format: "drover-lease-request/1", ...command, proof: { ...terms, signature: undefined } };
}

/** Why a stranger's command may not be decided, if so. A good proof is used up. */
export function checkProof(draft: Draft, command: LeaseCommand): Denied | undefined {
  const { proof } = command;
  const { roster, storeId } = draft.settings;
  if (proof === undefined || roster === null || isRead(command)) return undefined;
  if (proof === "unsigned")
    return denied("unsigned", "This store has a roster. Set DROVER_IDENTITY to your identity file.");
  const publicKey = memberOf(roster, proof.signer)?.publicKey;
  if (!publicKey) return denied("unlisted", `The roster has no key for ${proof.signer}.`);
  if (proof.storeId !== storeId) return denied("wrong-store", "The request was signed for another store.");
  if (!isSigned(statementOf(command, proof), proof.signature, publicKey)) {
    return denied("bad-signature", `The request is not signed by the key that the roster has for ${proof.signer}.`);
  }
  if (proof.deadline <= draft.now || proof.deadline > draft.now + LONGEST_DEADLINE_MS) {
    return denied("deadline", "The request's deadline has passed, or is more than 2h away. Check your clock.");
  }
  const nonce = topics.nonce(proof.signer, proof.nonce);
  if (draft.marked(nonce).length > 0) return denied("replayed", "This signed request has been used before.");
  draft.mark(nonce, proof.deadline);
  return checkAuthority(draft, command, proof.signer);
}

function checkAuthority(draft: Draft, command: LeaseCommand, signer: string): Denied | undefined {
  const standing = standingOf(draft.settings, { agent: signer });
  // An acquire meets the same refusal later, where it becomes an event.
  if (standing && "outcome" in standing && !(command.op === "acquire" && command.agent === signer)) return standing;
  if (memberOf(draft.settings.roster, signer)?.tier === "operator") return undefined;
  const isOwn =
    command.op === "acquire"
      ? command.agent === signer && !command.unit.startsWith("driver:")
      : "keyHash" in command &&
        draft.onUnit(command.unit).every(({ keyHash, agent }) => keyHash !== command.keyHash || agent === signer);
  if (isOwn || command.op === "expire") return undefined;
  return denied("not-operator", `${signer} is not an operator, and may only act on its own leases.`);
}
