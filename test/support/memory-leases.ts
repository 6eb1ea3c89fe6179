import type { Clock } from "../../src/clock.js";
import { leasesOn } from "../../src/leases/leases.js";
import type { LeaseEvent } from "../../src/leases/rules/events.js";
import { initialSettings, type SettingsChange } from "../../src/leases/rules/settings.js";
import type { Store } from "../../src/leases/store.js";
import { MemoryState } from "../../src/leases/stores/memory.js";

/** The real rules with no I/O and no timers, so it runs on virtual time. */
export function memoryStore(clock: Clock, settings: SettingsChange = {}, storeId = "memory"): Store {
  const state = new MemoryState(initialSettings(storeId, settings), "memory");
  const events: LeaseEvent[] = [];
  return {
    async submit(command) {
      const { answers, changes } = state.apply([command], clock.now());
      events.push(...(changes?.events ?? []));
      return answers[0] as never;
    },
    async *history({ after = "0" }) {
      if (events.length > Number(after)) yield { events: events.slice(Number(after)), cursor: String(events.length) };
    },
    contention: async () => ({ attempts: 0, conflicts: 0, retries: 0, failedPushes: 0, contended: [] }),
    close: async () => undefined,
  };
}

export function memoryLeases(clock: Clock, settings: SettingsChange = {}, storeId = "memory") {
  return leasesOn(memoryStore(clock, settings, storeId), clock);
}
