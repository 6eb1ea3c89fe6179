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

export type Denied = { outcome: "denied"; reason: string };

export type Acquired =
  | { outcome: "granted"; lease: Lease; key: string }
  | { outcome: "conflict"; holders: Lease[] }
  | { outcome: "pending"; key: string }
  | Denied;

export type Renewed = { outcome: "renewed"; lease: Lease } | { outcome: "expired" } | Denied;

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
