import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { leasesOn } from "../../../src/leases/leases.js";
import { openStoreAt } from "../../../src/leases/open.js";
import { memoryStore } from "../../support/memory-leases.js";
import { scratch } from "../../support/repository.js";
import { client } from "../git/remote.js";
import { overBadNetwork } from "./flaky.js";
import { FLEET_SETTINGS, startFleet } from "./fleet.js";

const EIGHT = [0, 1, 2, 3, 4, 5, 6, 7];

test("in memory, the promises hold when requests and replies are lost or late", async () => {
  const store = memoryStore(systemClock, FLEET_SETTINGS);
  const clients = EIGHT.map((seed) => overBadNetwork(store, seed));
  const fleet = startFleet(clients, { shortTtlMs: 40 });
  await fleet.afterGrants(60);
  await fleet.until(() => fleet.seen.unknown >= 30);
  await fleet.expectPromisesKept(leasesOn(store, systemClock));
});

test("on SQLite they hold too, among callers that share a connection and callers that do not", async () => {
  const address = `sqlite:${join(scratch(), "leases.db")}`;
  const witness = await client(address, { create: FLEET_SETTINGS });
  const connections = await Promise.all([0, 1, 2].map(() => openStoreAt(address)));
  onTestFinished(async () => void (await Promise.all(connections.map((store) => store.close()))));
  const clients = EIGHT.map((seed) => overBadNetwork(connections[seed % 3], seed));
  const fleet = startFleet(clients, { shortTtlMs: 200 });
  await fleet.afterGrants(60);
  await fleet.until(() => fleet.seen.unknown >= 30);
  await fleet.expectPromisesKept(witness);
});
