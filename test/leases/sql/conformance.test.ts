import { join } from "node:path";
import { beforeAll, describe } from "vitest";
import { hasPostgres, type Postgres, startPostgres } from "../../support/postgres.js";
import { scratch } from "../../support/repository.js";
import { conformance } from "../conformance/suite.js";
import { service } from "../service/in-process.js";

conformance("SQLite", {
  address: () => `sqlite:${join(scratch(), "leases.db")}`,
  usesClientClock: true,
  modelRuns: 20,
});

conformance("the service", { address: async () => (await service({ websocket: false })).url, usesClientClock: false });

describe.runIf(hasPostgres())("with a real server", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    return postgres.remove;
  });
  conformance("PostgreSQL", { address: () => postgres.database(), usesClientClock: false });
});
