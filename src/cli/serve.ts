import type { Command } from "commander";
import type { Logger } from "pino";
import { systemClock } from "../clock.js";
import { DroverError, messageOf } from "../errors.js";
import { type EvidenceSchedule, EXPORT_EVERY_MS, NO_EVIDENCE, scheduleEvidence } from "../leases/evidence/schedule.js";
import { MissingStoreError } from "../leases/missing-store.js";
import { openStoreAt } from "../leases/open.js";
import type { Store } from "../leases/store.js";
import { configuredEvidence, evidenceTarget } from "./lease/evidence.js";
import { resolveAddress } from "./lease/store.js";
import { durationMs, limit, orNull, wholeNumber } from "./options.js";
import { example, printResult } from "./output.js";
import { untilStopped } from "./signals.js";

const DEFAULT_STORE = "sqlite:drover-leases.db";
const DEFAULT_RATE = 1000;

interface Options {
  store?: string;
  host: string;
  port: number;
  rate?: number | "none";
  websocket: boolean;
  evidence?: string;
  evidenceEvery: number;
}

export function register(program: Command): void {
  program
    .command("serve")
    .description("serve a lease store over HTTP, making the store if there is none")
    .option("--store <address>", `the store to serve (default: DROVER_STORE, else ${DEFAULT_STORE})`)
    .option("--host <host>", "where to listen; anything but loopback needs a roster", "127.0.0.1")
    .option("--port <n>", "0 takes any free port", wholeNumber(0, 65_535), 7423)
    .option("--rate <n>", `requests a second from one address (default: ${DEFAULT_RATE}; on loopback, none)`, limit(1))
    .option("--no-websocket", "keep busy clients on plain HTTP, so that a proxy sees each request")
    .option(
      "--evidence <address>",
      "export to git (this repository's remote), git+URL or none (default: drover.yaml's)",
    )
    .option("--evidence-every <duration>", "how often", durationMs, EXPORT_EVERY_MS)
    .addHelpText("after", example("drover serve", "drover serve --store postgres://db/leases --evidence git"))
    .action(serve);
}

async function serve(options: Options, command: Command): Promise<void> {
  const address = options.store ?? (process.env.DROVER_STORE || DEFAULT_STORE);
  if (!/^(sqlite:|postgres|git)/.test(address)) {
    const hint = `Name a SQLite, PostgreSQL or git store, such as --store ${DEFAULT_STORE}.`;
    throw new DroverError("usage", "A service cannot stand before that kind of store.", hint);
  }
  // Bundled, a CommonJS package that is loaded on demand has only its default export.
  const [{ default: pino }, { isLoopback }, { rosterNeeded, startService }] = await Promise.all([
    import("pino"),
    import("../leases/service/http.js"),
    import("../leases/service/server.js"),
  ]);
  const log = pino(pino.destination({ fd: 2, sync: true }));
  const startEvidence = await evidenceStarter(address, options, log);
  // A new store would have no roster, so none is made for a host that needs one.
  const create = isLoopback(options.host);
  const explain = (error: unknown): never => {
    throw error instanceof MissingStoreError && !create ? rosterNeeded(options.host) : error;
  };
  const store = await openStoreAt(address, { ...(await resolveAddress(address)).place, create }).catch(explain);
  const evidence = startEvidence(store);
  try {
    const { host, port, websocket, rate = isLoopback(host) ? "none" : DEFAULT_RATE } = options;
    const settings = { host, port, websocket, requestsPerSecond: orNull(rate), log, clock: systemClock };
    const service = await startService(store, { ...settings, auditability: evidence.auditability }).catch(explain);
    const stopped = untilStopped();
    printResult(command, { url: service.url }, service.url);
    await stopped;
    log.info("Draining.");
    await service.drain();
  } finally {
    await evidence.stop();
    await store.close();
  }
}

/** Checks the options before a store is made. */
async function evidenceStarter(
  address: string,
  { evidence: given, evidenceEvery }: Options,
  log: Logger,
): Promise<(store: Store) => EvidenceSchedule> {
  const evidence = given ?? (await configuredEvidence((text) => log.warn(text)));
  if (evidence === undefined || evidence === "none") {
    const { isOutsideGit, remedyFor } = await import("../leases/evidence/auditability.js");
    const off = `Auditability is off: this service exports no decisions. ${remedyFor(NO_EVIDENCE.auditability())}`;
    return () => {
      if (isOutsideGit(address)) log.warn(off);
      return NO_EVIDENCE;
    };
  }
  if (evidenceEvery < 1000 || evidenceEvery > 7 * 86_400_000) {
    throw new DroverError("usage", "--evidence-every must be from 1s to 7d.", "Try 10m.");
  }
  const [{ commitEvidence }, { leasesOn }] = await Promise.all([
    import("../leases/evidence/commit.js"),
    import("../leases/leases.js"),
  ]);
  const target = await evidenceTarget(evidence);
  return (store) => {
    const commit = (): Promise<boolean> =>
      commitEvidence(leasesOn(store, systemClock), target).then(
        () => true,
        (error: unknown) => {
          log.error(`Evidence is behind. ${messageOf(error)}`);
          return false;
        },
      );
    return scheduleEvidence(commit, evidenceEvery, systemClock);
  };
}
