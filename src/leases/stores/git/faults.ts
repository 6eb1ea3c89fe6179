import { DroverError, RefusalError } from "../../../errors.js";
import { ATOMIC_PUSH_HINT, NO_ATOMIC_PUSH } from "../../../git/atomic-push.js";
import type { GitResult } from "../../../git/errors.js";
import { MissingStoreError } from "../../missing-store.js";
import { type Location, nameOf } from "./location.js";

/** Git failed, and the cache may be why. A new cache is tried before this reaches the caller. */
export class GitFault extends DroverError {
  constructor(
    readonly location: Location,
    doing: string,
    readonly why: string,
  ) {
    const hint = "Check the address, the network and your rights on the remote. Then send the same request again.";
    super("unavailable", `Cannot ${doing} the lease store at ${nameOf(location)}: ${why.trim()}`, hint);
  }
}

export function faultOf(location: Location, doing: string, { exitCode, stderr }: GitResult): DroverError {
  if (NO_ATOMIC_PUSH.test(stderr)) {
    const message = `The lease store at ${nameOf(location)} needs atomic pushes, and that remote does not support them.`;
    return new RefusalError(message, ATOMIC_PUSH_HINT);
  }
  const fault = new GitFault(location, doing, stderr);
  // No cache explains a remote that hangs, and a second try would double the wait.
  return exitCode === -1 ? finalFault(fault) : fault;
}

/** The remote has turned the same push down several times, while no branch moved. A lock or a full disk may yet pass. */
export function refusalOf(location: Location, result: GitResult): DroverError {
  if (/\.lock': File exists|No space left/.test(result.stderr)) return finalFault(faultOf(location, "push to", result));
  return new RefusalError(
    `The remote refuses pushes to ${location.branch}, the lease store at ${nameOf(location)}: ${result.stderr.trim()}`,
    'Let that branch accept your pushes, or name another store: "leases" in drover.yaml, or --store.',
  );
}

/** The same fault, as one that is not tried again. */
export function finalFault({ code, message, hint }: DroverError): DroverError {
  return new DroverError(code, message, hint);
}

export class NoStore extends MissingStoreError {
  constructor(location: Location) {
    const hint = "Run `drover lease init` to make one. If that remote is your fork, name the project's with --store.";
    super(nameOf(location), hint);
  }
}

/** The remote answered, and what it holds is wrong. */
export class Corrupt extends DroverError {}

export function corrupt(
  location: Location,
  why: string,
  hint = "Nothing was granted. If it was damaged, put its branches back on their last good commits.",
): Corrupt {
  return new Corrupt("unavailable", `The lease store at ${nameOf(location)} cannot be used: ${why}.`, hint);
}
