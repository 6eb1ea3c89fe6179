import { findCheckout, type RemoteAddress, remoteOf } from "../git/checkout.js";
import { withoutCredentials } from "../git/git.js";
import { isSameRemote } from "../git/work-remote.js";
import { commandLine } from "../words.js";
import { isSignedLog } from "./addresses.js";
import { MissingStoreError } from "./missing-store.js";
import type { OpenOptions } from "./open-options.js";
import type { Settings } from "./rules/settings.js";
import type { Store } from "./store.js";

type Open = (options: OpenOptions) => Promise<Store>;

/**
 * Completes a program's options for the address `git` or `log` from drover.yaml, as the commands do.
 *
 * Earlier releases of the library ignored that file, and used the repository's default remote. Programs may hold leases
 * in a store there, and a second store would grant the same units again. So that store stays in use until it is paused.
 */
export async function withOwnRemote(address: string, options: OpenOptions, open: Open): Promise<OpenOptions> {
  const start = options.directory ?? process.cwd();
  const settingsAt = (remote: RemoteAddress): Promise<Settings | undefined> =>
    readSettings(open, { ...options, remote, create: false });
  // No earlier release knew the address `log`.
  const usual = isSignedLog(address) ? undefined : await defaultRemote(start);
  const stay = (remote: RemoteAddress, why: string, remedy: string): OpenOptions => {
    const message = `openLeases goes on using the store on ${shown(remote)}, though ${why}`;
    process.emitWarning(message, { code: "DROVER_EARLIER_STORE", detail: remedy });
    return { ...options, remote };
  };

  let named: OpenOptions & { remote: RemoteAddress };
  try {
    const project = await (await import("../config/lease-project.js")).findLeaseProject(start);
    named = { ...options, committer: options.committer ?? project.committer, remote: await project.ownRemote() };
  } catch (error) {
    if (!(usual && error instanceof Error && (await settingsAt(usual)))) throw error;
    return stay(usual, `drover.yaml may name another: ${error.message}`, "Correct that file.");
  }
  if (!usual || isSameRemote(usual, named.remote)) return named;

  const earlier = await settingsAt(usual);
  if (!earlier) return named;
  const current = await settingsAt(named.remote);
  // A fork or a mirror holds a stale copy of the project's store, with the same id.
  if (current && (earlier.paused || earlier.storeId === current.storeId)) return named;
  const pause = commandLine(
    "drover",
    "lease",
    "pause",
    "--store",
    address.replace("git", () => `git+${shown(usual)}`),
  );
  const remedy = `To move, stop the programs that use it. Then run \`drover lease init\`, and: ${pause}`;
  return stay(usual, "drover.yaml names another remote.", remedy);
}

function shown({ url }: RemoteAddress): string {
  return withoutCredentials(url);
}

/** Undefined where there are several remotes, and none is `origin`. */
async function defaultRemote(start: string): Promise<RemoteAddress | undefined> {
  const checkout = await findCheckout(start);
  try {
    return remoteOf(checkout);
  } catch {
    return undefined;
  }
}

/** Undefined if there is no store. One that cannot be reached may exist, so that throws. */
async function readSettings(open: Open, options: OpenOptions): Promise<Settings | undefined> {
  const store = await open(options);
  try {
    return (await store.submit({ op: "settings" })).settings;
  } catch (error) {
    if (error instanceof MissingStoreError) return undefined;
    throw error;
  } finally {
    await store.close();
  }
}
