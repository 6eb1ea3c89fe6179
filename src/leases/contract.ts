export interface Lease {
  leaseId: string;
  unit: string;
  agent: string;
  /** The fencing token: higher than that of any earlier grant on the unit, and kept by renewal. */
  token: number;
  generation: number;
  acquiredAt: string;
  expiresAt: string;
  substrate: string;
  metadata: Record<string, string>;
  /** Present only from the store `none`, whose grants exclude nobody. */
  exclusive?: false;
}

export interface AcquireRequest {
  unit: string;
  agent: string;
  ttlMs?: number;
  /** The proof of ownership, of at least 16 characters. One is made if none is given. */
  key?: string;
  metadata?: Record<string, string>;
}

export interface RenewRequest {
  unit: string;
  key: string;
  ttlMs?: number;
}

export interface ReleaseRequest {
  unit: string;
  key: string;
  reason?: string;
}

/** `reason` is a short code for programs, such as `agent-cap`; `detail` is a sentence for people. */
export type Denied = { outcome: "denied"; reason: string; detail?: string };

/** `remainingMs` is by the store's clock at its decision, so a holder need not compare clocks with it. */
export type Acquired =
  | { outcome: "granted"; lease: Lease; key: string; remainingMs: number }
  | { outcome: "conflict"; holders: Lease[] }
  | { outcome: "pending"; key: string }
  | Denied;

export type Renewed = { outcome: "renewed"; lease: Lease; remainingMs: number } | { outcome: "expired" } | Denied;

export type Released = { outcome: "released" } | Denied;

/** What a holder of leases needs of a store. An unavailable store throws a `DroverError` with the code `unavailable`. */
export interface LeaseClient {
  /** The random id that the store was given when it was made. Tokens compare only within one store. */
  storeId(): Promise<string>;
  acquire(request: AcquireRequest): Promise<Acquired>;
  renew(request: RenewRequest): Promise<Renewed>;
  release(request: ReleaseRequest): Promise<Released>;
  inspect(unit: string): Promise<{ leases: Lease[] }>;
  list(filter?: { agent?: string }): Promise<{ leases: Lease[] }>;
}
