import { systemClock } from "../clock.js";
import { DroverError } from "../errors.js";
import { type Leases, leasesOn } from "./leases.js";
import { type OpenOptions, withDefaults } from "./open-options.js";
import type { Store, StoreModule } from "./store.js";
import { AISP_ADDRESS } from "./stores/aisp/address.js";

export type { OpenOptions };

/** Each kind of store is loaded only when its address is used. */
const STORES: [address: RegExp, load: () => Promise<StoreModule>][] = [
  [/^git($|[+#])/, () => import("./stores/git/store.js")],
  [/^log($|[+#])/, () => import("./stores/log/store.js")],
  [AISP_ADDRESS, () => import("./stores/aisp/store.js")],
  [/^sqlite:/, () => import("./stores/sql/sqlite.js")],
  [/^postgres(ql)?:\/\//, () => import("./stores/sql/postgres.js")],
  [/^https?:\/\//, () => import("./stores/http/store.js")],
  [/^none$/, () => import("./stores/none.js")],
];

/** The addresses that mean a branch of the repository's own remote. */
export const OWN_REMOTE = /^(git|log)(#|$)/;

export async function openLeases(address: string, given: OpenOptions = {}): Promise<Leases> {
  const open = (options: OpenOptions): Promise<Store> => openStoreAt(address, options);
  const needsRemote = OWN_REMOTE.test(address) && !given.remote;
  const options = needsRemote ? await (await import("./own-remote.js")).withOwnRemote(address, given, open) : given;
  return leasesOn(await open(options), options.clock ?? systemClock);
}

/** For those who pass on the commands of others, such as the service. */
export async function openStoreAt(address: string, options: OpenOptions = {}): Promise<Store> {
  const load = STORES.find(([pattern]) => pattern.test(address))?.[1];
  if (!load) {
    // Only its start is shown: the rest may hold a password.
    throw new DroverError(
      "usage",
      `"${address.replace(/:.*/s, ":…").slice(0, 80)}" is not the address of a lease store.`,
      "Use git, git+URL, log, log+URL, aisp+URL, sqlite:PATH, postgres://…, http(s)://… or none.",
    );
  }
  const [module, storeOptions] = await Promise.all([load(), withDefaults(options)]);
  return module.openStore(address, storeOptions);
}
