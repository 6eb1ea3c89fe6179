import { expect, test } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { leasesOn } from "../../../src/leases/leases.js";
import type { SettingsChange } from "../../../src/leases/rules/settings.js";
import type { Store } from "../../../src/leases/store.js";
import { memoryStore } from "../../support/memory-leases.js";
import { violations } from "./checker.js";
import { FLEET_SETTINGS, startFleet } from "./fleet.js";

const storeWith = (settings: SettingsChange = {}) => memoryStore(systemClock, { ...FLEET_SETTINGS, ...settings });

/** The kinds of violation that the checker finds once a fleet has used the store. */
async function verdictOn(store: Store, midway = () => {}) {
  const leases = leasesOn(store, systemClock);
  const fleet = startFleet(Array(12).fill(leases));
  await fleet.afterGrants(60);
  midway();
  await fleet.afterGrants(60);
  return [...new Set(violations(await fleet.finish(leases)).map((violation) => violation.split(":")[0]))];
}

test("the checker passes a sound store", async () => {
  expect(await verdictOn(storeWith())).toEqual([]);
});

test("it catches a store that lets two hold a unit", async () => {
  expect(await verdictOn(storeWith({ unitCap: 2 }))).toEqual(["unit cap"]);
});

test("it catches a store that ignores the agent cap", async () => {
  expect(await verdictOn(storeWith({ agentCap: null }))).toEqual(["agent cap"]);
});

test("it catches a store that answers before its writes are durable, and loses them", async () => {
  const store = storeWith();
  const loseEverything = () => void Object.assign(store, memoryStore(systemClock, FLEET_SETTINGS, "again"));
  expect(await verdictOn(store, loseEverything)).toEqual(expect.arrayContaining(["token", "history", "lost"]));
});
