import type { Denied, Lease, Released, Renewed } from "../contract.js";
import type { Settings, SettingsChange } from "./settings.js";

/** An agent's signature on one command, for one store, good once and until its deadline. */
export interface Proof {
  signer: string;
  storeId: string;
  nonce: string;
  deadline: number;
  signature: string;
}

/** A checked request, as a store decides it. It holds the key's hash, never the key. */
export type LeaseCommand = (
  | { op: "acquire"; unit: string; agent: string; keyHash: string; ttlMs?: number; metadata: Record<string, string> }
  | { op: "renew"; unit: string; keyHash: string; ttlMs?: number }
  | { op: "release"; unit: string; keyHash: string; reason?: string }
  | { op: "force-release"; unit: string; leaseId: string; reason: string }
  | { op: "expire" }
  | { op: "configure"; change: SettingsChange; reason?: string }
  | { op: "inspect"; unit: string }
  | { op: "list"; agent?: string }
  | { op: "settings" }
) & {
  /**
   * Absent when the caller can write to the store anyway. Whoever passes on a stranger's command must set it:
   * where there is a roster, `unsigned` may only read.
   */
  proof?: Proof | "unsigned";
};

export type Op = LeaseCommand["op"];
export type CommandOf<O extends Op> = Extract<LeaseCommand, { op: O }>;

export interface Answers {
  acquire:
    | { outcome: "granted"; lease: Lease; remainingMs: number }
    | { outcome: "conflict"; holders: Lease[] }
    | { outcome: "pending" }
    | Denied;
  renew: Renewed;
  release: Released;
  "force-release": Released;
  expire: { expired: Lease[] } | Denied;
  configure: { settings: Settings } | Denied;
  inspect: { leases: Lease[] };
  list: { leases: Lease[] };
  settings: { settings: Settings };
}

export type Answer = Answers[Op];

export function denied(reason: string, detail: string): Denied {
  return { outcome: "denied", reason, detail };
}

export function isRead(command: LeaseCommand): boolean {
  return command.op === "inspect" || command.op === "list" || command.op === "settings";
}

/** The unit of each acquire in a batch that met a conflict. */
export function conflictsIn(commands: readonly LeaseCommand[], answers: readonly Answer[]): string[] {
  return commands.flatMap((command, index) => {
    const answer = answers[index];
    return command.op === "acquire" && answer && "holders" in answer ? command.unit : [];
  });
}

export function signerOf(command: LeaseCommand): string | undefined {
  return typeof command.proof === "object" ? command.proof.signer : undefined;
}
