import { takesSignatures } from "../leases/addresses.js";
import { identityPath } from "../leases/kept-identity.js";
import { MissingStoreError } from "../leases/missing-store.js";
import { OPERATOR_KEY_HINT, whyNotListed, whyNotOperator } from "../leases/operator-key.js";
import type { Context } from "../project/context.js";
import { type Finding, failed, passed, unchecked, warning } from "./check.js";

/** Whether the lease store would take this machine's signature for a driver's. It signs nothing. */
export async function checkIdentity({ config, store, openLeases }: Context): Promise<Finding> {
  if (!takesSignatures(config.leases)) return passed("This lease store asks a driver for no key.");
  try {
    const { roster } = await (await openLeases()).settings();
    if (!roster) return passed("The lease store has no roster, so it asks for no key.");
    const why = whyNotOperator(roster, store.identity);
    if (why && !whyNotListed(roster, store.identity))
      return warning(`${why} It can be a remote worker, but cannot drive.`, `To drive: ${OPERATOR_KEY_HINT}`);
    if (why) return failed(`${why} Only an operator can drive.`, OPERATOR_KEY_HINT);
    return passed(`${identityPath(config.leases, store)} has the key of the operator ${store.identity?.agent}.`);
  } catch (error) {
    if (error instanceof MissingStoreError) return unchecked("There is no lease store yet.");
    throw error;
  }
}
