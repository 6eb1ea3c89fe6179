import type { Settings } from "../leases/rules/settings.js";
import type { Context } from "./context.js";

/** The lease store's settings, or undefined if there is no store or it cannot be read. */
export function leaseSettings({ openLeases }: Context): Promise<Settings | undefined> {
  return openLeases()
    .then((leases) => leases.settings())
    .catch(() => undefined);
}
