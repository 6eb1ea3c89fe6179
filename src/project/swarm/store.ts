import { leaseStore } from "../../adapters/lease-store.js";
import { DroverError } from "../../errors.js";
import { takesSignatures } from "../../leases/addresses.js";
import type { Identity } from "../../leases/identity.js";
import { findIdentity, identityPath, keepIdentity } from "../../leases/kept-identity.js";
import type { Leases } from "../../leases/leases.js";
import { MissingStoreError } from "../../leases/missing-store.js";
import { OPERATOR_KEY_HINT, whyNotOperator } from "../../leases/operator-key.js";
import { memberOf, type Roster } from "../../leases/rules/roster.js";
import type { Settings, SettingsChange } from "../../leases/rules/settings.js";
import { counted } from "../../words.js";
import type { Context } from "../context.js";
import { carriedOver, listings, type Volunteer } from "./volunteers.js";

const OPERATOR = "maintainer";

export interface PreparedStore {
  /** Undefined if the store is new. */
  before: Settings | undefined;
  after: Settings;
  /** The operator's identity file, for a store that takes only signed requests. */
  key?: { file: string; isNew: boolean };
}

/** Makes the store at `address`, its operator's key and its roster, as far as each is missing. */
export async function prepareStore(context: Context, address: string, volunteers: Volunteer[]): Promise<PreparedStore> {
  const earlier = address === context.config.leases ? undefined : await settingsToLeave(context);
  const before = await withStore(context, address, undefined, (store) =>
    store.open().then(settingsOf).catch(ifMissing),
  );
  // A volunteer who cannot be listed is refused before anything is made.
  listings(before?.roster ?? earlier?.roster ?? null, volunteers);
  const found = takesSignatures(address) ? await findIdentity(address, context.store) : undefined;
  const identity = takesSignatures(address) ? await operatorOf(context, address, before?.roster, found) : undefined;

  const after = await withStore(context, address, identity, async (store) => {
    const leases = await store.whole();
    let now = await leases.settings();
    const apply = async (changes: SettingsChange[], reason: string): Promise<void> => {
      for (const change of changes) now = await leases.configure({ ...change, ifRevision: now.revision }, reason);
    };
    if (identity && !memberOf(now.roster, identity.agent)) {
      const { agent, publicKey } = identity;
      await apply(
        [{ member: { agent, owner: agent, publicKey, tier: "operator", status: "active" } }],
        "first operator",
      );
    }
    if (earlier) await apply(carriedOver(earlier, now), "carried over from the earlier store");
    await apply(listings(now.roster, volunteers), "joined");
    return now;
  });
  return { before, after, ...(identity && { key: { file: identityPath(address, context.store), isNew: !found } }) };
}

/** A key is made only for a store with no roster: no other would list it. */
async function operatorOf(
  { store }: Context,
  address: string,
  roster: Roster | null | undefined,
  found: Identity | undefined,
): Promise<Identity> {
  const why = roster && whyNotOperator(roster, found);
  if (why) throw new DroverError("denied", `${why} Only an operator can change its roster.`, OPERATOR_KEY_HINT);
  return found ?? keepIdentity(address, store, OPERATOR);
}

/** Two stores must never grant at the same time. */
async function settingsToLeave({ openLeases }: Context): Promise<Settings | undefined> {
  const settings = await openLeases().then(settingsOf).catch(ifMissing);
  const { leases = [] } = settings ? await (await openLeases()).list() : {};
  if (leases.length === 0) return settings;
  throw new DroverError(
    "denied",
    `The store in use has ${counted(leases.length, "live lease")}, and a new store would grant the same again.`,
    "Stop the driver and the remote workers, and run this again once `drover lease list` shows none.",
  );
}

async function withStore<T>(
  context: Context,
  address: string,
  identity: Identity | undefined,
  use: (store: ReturnType<typeof leaseStore>) => Promise<T>,
): Promise<T> {
  const store = leaseStore(address, { ...context.store, identity });
  return use(store).finally(store.close);
}

function settingsOf(leases: Leases): Promise<Settings> {
  return leases.settings();
}

function ifMissing(error: unknown): undefined {
  if (!(error instanceof MissingStoreError)) throw error;
}
