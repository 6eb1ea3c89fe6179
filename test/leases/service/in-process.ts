import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { NO_EVIDENCE } from "../../../src/leases/evidence/schedule.js";
import type { OpenOptions } from "../../../src/leases/index.js";
import { openStoreAt } from "../../../src/leases/open.js";
import { type ServiceOptions, startService } from "../../../src/leases/service/server.js";
import { scratch } from "../../support/repository.js";

/** A service on a new SQLite file, in this process, until the test ends. */
export async function service(options: Partial<ServiceOptions> = {}, create: OpenOptions["create"] = true) {
  const path = join(scratch(), "leases.db");
  const store = await openStoreAt(`sqlite:${path}`, { create, clock: options.clock });
  onTestFinished(() => store.close());
  const defaults = {
    host: "127.0.0.1",
    port: 0,
    requestsPerSecond: null,
    websocket: true,
    clock: systemClock,
    log: pino({ enabled: false }),
  };
  const { url, drain } = await startService(store, { ...defaults, auditability: NO_EVIDENCE.auditability, ...options });
  onTestFinished(drain);
  return { url, path, store, drain };
}
