import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { type Clock, systemClock } from "../clock.js";
import { DroverError } from "../errors.js";
import type { Remote } from "../git/checkout.js";
import { type Identity, readIdentity } from "./identity.js";
import { type Leases, leasesOn } from "./leases.js";
import { configureCommand } from "./requests.js";
import { initialSettings, type Settings, type SettingsChange } from "./rules/settings.js";
import type { Store, StoreModule, StoreOptions } from "./store.js";

export interface OpenOptions {
  /** Make the store if there is none, with these settings or the defaults. One that exists keeps its own. */
  create?: boolean | SettingsChange;
  /** What relative paths start from, and where the address `git` finds its repository. Default: the current one. */
  directory?: string;
  /** What the address `git` means, in place of that repository's remote. */
  remote?: Remote;
  /** Where git stores keep their cache. Default: Drover's state directory. */
  stateDirectory?: string;
  /** Signs requests to a service or a signed log. Default: the key file that `DROVER_IDENTITY` names. */
  identity?: Identity;
  /** How long to wait for one answer from the store. Default: 15 s. */
  timeoutMs?: number;
  clock?: Clock;
}

/** Each kind of store is loaded only when its address is used. */
const STORES: [address: RegExp, load: () => Promise<StoreModule>][] = [
  [/^git($|[+#])/, () => import("./stores/git/store.js")],
  [/^aisp($|[+#])/, () => import("./stores/aisp/store.js")],
  [/^sqlite:/, () => import("./stores/sql/sqlite.js")],
  [/^postgres(ql)?:\/\//, () => import("./stores/sql/postgres.js")],
  [/^https?:\/\//, () => import("./stores/http/store.js")],
  [/^none$/, () => import("./stores/none.js")],
];

export async function openLeases(address: string, options: OpenOptions = {}): Promise<Leases> {
  return leasesOn(await openStoreAt(address, options), options.clock ?? systemClock);
}

/** For those who pass on the commands of others, such as the service. */
export async function openStoreAt(address: string, options: OpenOptions = {}): Promise<Store> {
  const load = STORES.find(([pattern]) => pattern.test(address))?.[1];
  if (!load) {
    // Only its start is shown: the rest may hold a password.
    throw new DroverError(
      "usage",
      `"${address.replace(/:.*/s, ":…").slice(0, 80)}" is not the address of a lease store.`,
      "Use git, git+URL, log+URL, aisp+URL, sqlite:PATH, postgres://…, http(s)://… or none.",
    );
  }
  const [module, storeOptions] = await Promise.all([load(), withDefaults(options)]);
  return module.openStore(address, storeOptions);
}

export async function withDefaults(options: OpenOptions): Promise<StoreOptions> {
  const { create, timeoutMs = 15_000, clock = systemClock } = options;
  const directory = resolve(options.directory ?? ".");
  const keyFile = process.env.DROVER_IDENTITY;
  const identity = options.identity ?? (keyFile ? await readIdentity(resolve(directory, keyFile)) : undefined);
  return { ...options, create: create ? await newSettings(create) : undefined, directory, identity, timeoutMs, clock };
}

async function newSettings(wanted: true | SettingsChange): Promise<Settings> {
  const change = wanted === true ? {} : (await configureCommand(wanted, "init")).change;
  const settings = initialSettings(randomBytes(12).toString("hex"), change);
  if (settings.minTtlMs <= settings.maxTtlMs) return settings;
  throw new DroverError("usage", "The shortest TTL would be above the longest.", "Lower it, or raise the longest.");
}
