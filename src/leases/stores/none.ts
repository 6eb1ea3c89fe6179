import { DroverError } from "../../errors.js";
import type { Answer, Answers, LeaseCommand } from "../rules/commands.js";
import { DEFAULT_TTL_MS, initialSettings } from "../rules/settings.js";
import { leaseOf } from "../rules/state.js";
import type { Store, StoreOptions } from "../store.js";

/** Claimless: it grants everything, remembers nothing and excludes nobody. */
export async function openStore(_address: string, { clock }: StoreOptions): Promise<Store> {
  return {
    submit: async <C extends LeaseCommand>(command: C) => answer(command, clock.now()) as Answers[C["op"]],
    async *history() {},
    contention: async () => ({ attempts: 0, conflicts: 0, retries: 0, failedPushes: 0, contended: [] }),
    close: async () => undefined,
  };
}

function answer(command: LeaseCommand, now: number): Answer {
  switch (command.op) {
    case "acquire":
    case "renew": {
      const { ttlMs = DEFAULT_TTL_MS, keyHash } = command;
      const times = { acquiredAt: now, expiresAt: now + ttlMs, ttlMs };
      const grant = { agent: "", metadata: {}, ...command, ...times, leaseId: keyHash.slice(0, 24) };
      const lease = { ...leaseOf({ ...grant, token: 0, generation: 1 }, "none"), exclusive: false as const };
      return { outcome: command.op === "acquire" ? "granted" : "renewed", lease, remainingMs: ttlMs };
    }
    case "release":
    case "force-release":
      return { outcome: "released" };
    case "expire":
      return { expired: [] };
    case "inspect":
    case "list":
      return { leases: [] };
    case "settings":
      return { settings: initialSettings("none") };
    case "configure":
      throw new DroverError("usage", "The store `none` has no settings.", "Name another store with --store.");
  }
}
