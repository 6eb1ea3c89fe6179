/// <reference types="node" preserve="true" />
export { DroverError } from "../errors.js";
export type {
  Acquired,
  AcquireRequest,
  Denied,
  Lease,
  LeaseClient,
  Released,
  ReleaseRequest,
  Renewed,
  RenewRequest,
} from "./contract.js";
export { type Held, type HeldLease, holdLease } from "./hold.js";
export { type Identity, readIdentity } from "./identity.js";
export type { Leases } from "./leases.js";
export { type OpenOptions, openLeases } from "./open.js";
export type { LeaseEvent } from "./rules/events.js";
export type { Settings, SettingsChange } from "./rules/settings.js";
export type { Stats } from "./stats.js";
