import { setTimeout } from "node:timers/promises";
import { systemClock } from "../../../src/clock.js";
import { DroverError } from "../../../src/errors.js";
import { leasesOn } from "../../../src/leases/leases.js";
import type { Store } from "../../../src/leases/store.js";
import { seededRandom } from "../../support/random.js";

/**
 * A client of the store over a stand-in for a bad network. Every request and reply is delayed. Some of each are lost,
 * and some requests arrive after their sender has given up.
 */
export function overBadNetwork(store: Store, seed: number) {
  const random = seededRandom(`network ${seed}`);
  const travel = (longestMs: number) => setTimeout(random() * longestMs);
  const submit: Store["submit"] = async (command, key) => {
    const fate = ["lost", "unanswered", "late"][Math.floor(random() * 24)];
    const deliver = (longestMs: number) => travel(longestMs).then(() => store.submit(command, key));
    // The store may be closed by the time that it arrives.
    if (fate === "late") deliver(60).catch(() => undefined);
    const answer = fate === "lost" || fate === "late" ? undefined : await deliver(3);
    await travel(3);
    if (answer && !fate) return answer;
    throw new DroverError("unavailable", "The network lost it.", "Send it again.");
  };
  return leasesOn({ ...store, submit }, systemClock);
}
