import type { Diff } from "../../leases/forks/admission.js";
import type { Settings } from "../../leases/rules/settings.js";

/** The effects that work from forks adds to a driver's and a volunteer's. */
export interface Forks {
  /** The lease store's settings, which hold the roster. */
  settings(): Promise<Settings>;
  /** Decides volunteers' requests, if the store is a signed log and this machine has a key. It gives what it skipped. */
  sequence(): Promise<string[]>;
  /** Brings in a fork's branches under `prefix`, and gives their tips by the rest of their names. */
  branches(url: string, prefix: string): Promise<Map<string, string>>;
  /** Brings in a pull request's head, by its ref on the project's own remote. */
  fetchPullRequest(ref: string): Promise<void>;
  /** Sets a branch of the volunteer's own fork. */
  push(url: string, branch: string, sha: string): Promise<void>;
  /** What `head` changes since it left `base`. */
  changes(base: string, head: string): Promise<Diff>;
  /** Why fork code cannot be confined on this machine, if it cannot. */
  whyUnconfined(): Promise<string | undefined>;
}
