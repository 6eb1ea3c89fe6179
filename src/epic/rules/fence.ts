import type { Author, Event } from "../model/events.js";
import type { Epic } from "../model/state.js";

interface Claim {
  token: number;
  storeId: string;
}

/** Why a lease does not make its holder the epic's owner, if it does not. Tokens compare only within one store. */
export function whyNotOwner(epic: Epic, claim: Claim): "stale-token" | "store-changed" | undefined {
  if (!epic.owner) return undefined;
  if (epic.owner.storeId === claim.storeId) return claim.token > epic.owner.token ? undefined : "stale-token";
  return epic.owner.exit === null ? "store-changed" : undefined;
}

/** Whether the author may append these events now. A driver's `run-started` is checked by `whyNotOwner` instead. */
export function admits(epic: Epic, by: Author, events: Event[]): boolean {
  if (by.kind === "driver") return events[0]?.type === "run-started" || epic.owner?.run === by.run;
  if (by.kind !== "worker") return true;
  const claims = events.filter((event) => event.type === "ticket-owned");
  return events.every((event) => {
    if (!("ticket" in event) || event.ticket === null) return false;
    const owner = epic.tickets.get(event.ticket)?.owner;
    const claim = claims.find(({ ticket }) => ticket === event.ticket);
    if (!claim) return owner?.run === by.run;
    return claim.storeId === epic.owner?.storeId && (owner?.storeId !== claim.storeId || claim.token > owner.token);
  });
}
