import { type Backoff, backoffMs } from "../../../backoff.js";
import type { Clock } from "../../../clock.js";
import { SOCKET } from "../../service/api.js";
import type { Socket } from "./socket.js";

/** A handshake pays for itself only in a client this busy, which no single command is. */
const BUSY = { requests: 8, withinMs: 5000 };
/** A socket is given up before the service would close it under a request. */
const USABLE_MS = SOCKET.lifeMs - 15_000;
/** After a socket that was refused, or never answered. An older service refuses them all, as do some proxies. */
const AFTER_FAILURE: Backoff = { firstMs: 1000, factor: 4, longestMs: 3_600_000 };

/** Opens a WebSocket for a client while it is busy. No request ever waits for one: until it is open, they use HTTP. */
export class Upgrader {
  private current: { socket?: Socket; since: number } | undefined;
  /** The one before, on which requests may still wait. */
  private retired: Socket | undefined;
  private recent = { requests: 0, since: -Infinity };
  private failures = 0;
  private notBefore = -Infinity;
  private isClosed = false;

  constructor(
    private readonly open: () => Promise<Socket>,
    private readonly clock: Clock,
  ) {}

  /** Call it once for each request that could take a socket. */
  socket(): Socket | undefined {
    const now = this.clock.monotonic();
    if (!this.current) {
      if (this.isBusy(now) && now >= this.notBefore && !this.isClosed) void this.start(now);
      return undefined;
    }
    const { socket, since } = this.current;
    if (!socket || socket.state === "opening") return undefined;
    const isOpen = socket.state === "open";
    if (isOpen && now - since < USABLE_MS) return socket;
    socket.retire();
    this.retired = socket;
    this.ended(isOpen || socket.hasAnswered, now);
    return undefined;
  }

  close(): void {
    this.isClosed = true;
    this.current?.socket?.close();
    this.retired?.close();
  }

  private isBusy(now: number): boolean {
    if (now - this.recent.since > BUSY.withinMs) this.recent = { requests: 0, since: now };
    return ++this.recent.requests >= BUSY.requests;
  }

  private async start(now: number): Promise<void> {
    this.current = { since: now };
    try {
      this.current.socket = await this.open();
      if (this.isClosed) this.close();
    } catch {
      this.ended(false, now);
    }
  }

  private ended(hasWorked: boolean, now: number): void {
    this.current = undefined;
    this.failures = hasWorked ? 0 : this.failures + 1;
    if (!hasWorked) this.notBefore = now + backoffMs(AFTER_FAILURE, this.failures, Math.random);
  }
}
