import { shortDigest } from "../../digest.js";
import { suppose } from "../../epic/fold/index.js";
import type { Event } from "../../epic/model/events.js";
import type { Epic } from "../../epic/model/state.js";
import { eventsOf, type Occasion, ordersFor } from "../../epic/views/choices.js";
import { waitingOn } from "../../epic/views/waits.js";
import { DroverError } from "../../errors.js";
import type { Journal } from "../../journal/journal.js";
import type { Context } from "../context.js";
import { signoff } from "../signoff.js";
import { appendAsPerson, requirePersonFor } from "../steer.js";
import { steering, termsOf } from "./cards.js";
import type { Settlement } from "./contract.js";

/**
 * Does what the button says, if the card that the person saw still stands. That is checked inside the append, so no
 * other write can come between. The entry's nonce is a digest of the settlement, so the same one lands only once,
 * whichever tab or server sends it. `nonces` are those of the journal's entries by people, and grow as it is read.
 */
export async function settle(
  context: Context,
  journal: Journal,
  nonces: ReadonlySet<string>,
  { digest, action, text, ticket }: Settlement,
): Promise<void> {
  const { policy } = context;
  const nonce = shortDigest(JSON.stringify([digest, action, text]), 32);
  const misfit = new DroverError("usage", `"${action}" does not settle this.`, "Nothing was written.");
  function standing(epic: Epic): Occasion {
    const occasions = [...waitingOn(epic, policy), ...(ticket && epic.tickets.has(ticket) ? [steering(ticket)] : [])];
    const found = occasions.find((occasion) => termsOf(epic, policy, occasion).digest === digest);
    if (found) return found;
    throw new DroverError("denied", "This has changed since the page showed it.", "Nothing was written. Look again.");
  }
  function decide(epic: Epic): Event[] {
    if (nonces.has(nonce)) return [];
    const occasion = standing(epic);
    const order = ordersFor(epic, occasion, text)[action];
    if (!order) throw misfit;
    return eventsOf(epic, policy, order);
  }
  function vet(epic: Epic, records: Event[]): void {
    if (standing(suppose(epic, records, "")).kind !== "signoff") throw misfit;
  }

  await requirePersonFor(context, action === "tell-now" ? "tell" : action);
  await journal.refresh();
  if (nonces.has(nonce)) return;
  if (action === "signoff") await signoff(context, journal.epic.id, { nonce, vet });
  else if (journal.epic.signoff) await appendAsPerson(context, journal, decide, { nonce });
  else throw misfit;
}
