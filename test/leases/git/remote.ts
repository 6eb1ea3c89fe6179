import { onTestFinished } from "vitest";
import { type OpenOptions, openLeases } from "../../../src/leases/index.js";
import { git, scratch } from "../../support/repository.js";

export function bareRemote() {
  const directory = scratch();
  git(directory, "init", "--bare");
  git(directory, "config", "core.fsync", "none");
  return { directory, url: `file://${directory}`, address: `git+file://${directory}` };
}

/** A client with a cache of its own, unless it is given one. */
export async function client(address: string, options: OpenOptions = {}) {
  const leases = await openLeases(address, { stateDirectory: scratch(), ...options });
  onTestFinished(() => leases.close());
  return leases;
}
