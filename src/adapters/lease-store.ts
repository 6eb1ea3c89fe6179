import type { RemoteAddress } from "../git/checkout.js";
import type { Committer } from "../git/committer.js";
import type { LeaseClient } from "../leases/contract.js";
import type { Identity } from "../leases/identity.js";
import type { Leases } from "../leases/leases.js";
import { AISP_ADDRESS } from "../leases/stores/aisp/address.js";

/** What the store's address is read against, and who this machine is there. */
export interface StorePlace {
  /** The project's folder. */
  directory: string;
  remote: RemoteAddress;
  committer?: Committer;
  identity?: Identity;
  /** A volunteer's fork, by the address at which they can push to it. */
  fork?: string;
}

interface LeaseStore {
  /** Opens the store at its first use, and makes it if there is none and that is allowed. */
  client: LeaseClient;
  /** The store behind `client`. */
  whole(): Promise<Leases>;
  open(): Promise<Leases>;
  close(): Promise<void>;
}

/** The store of the driver's own leases. `none` and the legacy format cannot fence a rival off, so `git` stands in. */
export function leaseStore(configured: string, place: StorePlace, mayCreate = true): LeaseStore {
  const address = configured === "none" || AISP_ADDRESS.test(configured) ? "git" : configured;
  const stores = new Map<boolean, Promise<Leases>>();

  function open(create: boolean): Promise<Leases> {
    const opening =
      stores.get(create) ??
      import("../leases/open.js").then(({ openLeases }) => openLeases(address, { ...place, create }));
    stores.set(create, opening);
    opening.catch(() => stores.delete(create));
    return opening;
  }

  return {
    client: {
      storeId: async () => (await open(mayCreate)).storeId(),
      acquire: async (request) => (await open(mayCreate)).acquire(request),
      renew: async (request) => (await open(mayCreate)).renew(request),
      release: async (request) => (await open(mayCreate)).release(request),
      inspect: async (unit) => (await open(mayCreate)).inspect(unit),
      list: async (filter) => (await open(mayCreate)).list(filter),
    },
    whole: () => open(mayCreate),
    open: () => open(false),
    close: async () =>
      void (await Promise.allSettled([...stores.values()].map(async (store) => (await store).close()))),
  };
}
