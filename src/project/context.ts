import type { Clone } from "../adapters/clone/clone.js";
import type { ProjectRemote } from "../adapters/clone/two-remotes.js";
import type { StorePlace } from "../adapters/lease-store.js";
import type { Guess } from "../config/guess.js";
import type { Ports } from "../driver/ports.js";
import type { Setting } from "../driver/run/run.js";
import type { HostedForge } from "../forges/contract.js";
import type { Checkout } from "../git/checkout.js";
import type { Leases } from "../leases/leases.js";
import type { Tracker } from "../trackers/contract.js";
import type { HostedTracker } from "../trackers/hosted/contract.js";

/** A user's repository with the real world behind each port. */
export interface Context extends Setting {
  ports: Ports & { remote: ProjectRemote };
  /** The settings, where there is no drover.yaml. They serve only for tasks. */
  guess: Guess | undefined;
  /** A person has named the guess's `verify` for this very command, so it also holds for a task that has begun. */
  isVerifyGiven: boolean;
  checkout: Checkout;
  clone: Clone;
  /** The project's folder in the state directory. */
  home: string;
  tracker: Tracker;
  /** The same tracker, if it is one that Drover writes to. */
  hosted: HostedTracker | undefined;
  /** `ports.forge`, with what the driver does not ask of it. */
  forge: HostedForge | undefined;
  store: StorePlace;
  /** The lease store, for those who must not create it. `ports.leases` does. */
  openLeases(): Promise<Leases>;
  close(): Promise<void>;
}
