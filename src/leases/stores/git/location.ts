import { resolve } from "node:path";
import { DroverError } from "../../../errors.js";
import { findCheckout, type RemoteAddress, remoteAt, remoteOf, settingsIn } from "../../../git/checkout.js";
import { type Committer, committerOf } from "../../../git/committer.js";
import { withoutCredentials } from "../../../git/git.js";
import type { StoreOptions } from "../../store.js";

export interface Location {
  remote: RemoteAddress;
  /** Shard 0. Shard n is this with `-n` added. */
  branch: string;
  /** Whose commits are written there. */
  committer?(): Promise<Committer>;
}

// Narrower than git's own rules, so that a name needs no escaping in a refspec.
const BRANCH = /^(?!.*(\.\.|\.lock(\/|$)|\.(\/|$)))\w[\w.-]*(\/\w[\w.-]*)*$/;

/** The place that `git`, or `kind+URL`, stands for. Either may end in `#branch`. */
export async function locate(address: string, defaultBranch: string, options: StoreOptions): Promise<Location> {
  const [, url, branch = defaultBranch] = /^\w+(?:\+([^#]*))?(?:#(.*))?$/s.exec(address) ?? [];
  if (branch.length > 200 || !BRANCH.test(branch)) {
    const hint = "After the #, use letters, digits, dashes, underscores, dots and slashes.";
    throw new DroverError("usage", `"${branch.slice(0, 80)}" cannot be the branch of a lease store.`, hint);
  }
  let found: Promise<Committer> | undefined;
  const committer = async (): Promise<Committer> => {
    if (options.committer) return options.committer;
    found ??= settingsIn(options.directory).then(committerOf);
    return found;
  };
  if (url === undefined)
    return { remote: options.remote ?? remoteOf(await findCheckout(options.directory)), branch, committer };
  if (url === "") throw new DroverError("usage", `"${address}" names no remote.`, "Put a git URL after the +.");
  return { remote: remoteAt(absoluteUrl(url, options.directory)), branch, committer };
}

/** Git runs in the cache, where a relative path would mean something else. */
export function absoluteUrl(url: string, directory: string): string {
  return /^[^/]*:/.test(url) ? url : resolve(directory, url);
}

export function refOf({ branch }: Location, shard: number): string {
  return shard === 0 ? `refs/heads/${branch}` : `refs/heads/${branch}-${shard}`;
}

export function shardOfBranch({ branch }: Location, name: string): number | undefined {
  if (name === branch) return 0;
  const suffix = name.slice(branch.length);
  return name.startsWith(branch) && /^-[1-9]\d{0,2}$/.test(suffix) ? Number(suffix.slice(1)) : undefined;
}

export function nameOf({ remote, branch }: Location): string {
  return `${withoutCredentials(remote.url)}#${branch}`;
}
