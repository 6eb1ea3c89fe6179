import type { EventOf } from "../../epic/model/events.js";
import { ticketUnit } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import { isOurShare } from "../../epic/rules/step-owner.js";
import { isSetAside, nextStep } from "../../epic/rules/ticket-state.js";
import type { Lease } from "../../leases/contract.js";
import type { HeldLease } from "../../leases/hold.js";
import type { Run } from "../run/run.js";
import { acquire, claimOf, denialText, release } from "./acquire.js";

interface Holder {
  agent: string;
  /** Whether the holder is another Drover run. That is worth waiting for, unlike a person who works by hand. */
  isRun: boolean;
  /** Where nobody holds it, and the store refused: why. */
  denial?: string;
}

function holderOf({ agent, metadata }: Lease): Holder {
  return { agent, isRun: metadata.run !== undefined };
}

/** Requests that are made together share a round trip. If one fails, none is left running, to take a lease unseen. */
async function together<T>(requests: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(requests);
  return Promise.all(requests);
}

/** The tickets that a run has leased, each for as long as its lane lasts. */
export class TicketLeases {
  /** Tickets found to be leased by someone else. */
  readonly leased = new Map<string, Holder>();
  private readonly held = new Map<string, HeldLease>();

  constructor(private readonly run: Run) {}

  /** The ticket's ownership event, or undefined if someone else has it. */
  async claim(ticket: string): Promise<EventOf<"ticket-owned"> | undefined> {
    if (this.held.get(ticket)?.signal.aborted) await this.release(ticket, "LOST");
    const held = this.held.get(ticket) ?? (await acquire(this.run, ticketUnit(this.run.journal.epic, ticket)));
    if (held.outcome === "granted") {
      this.held.set(ticket, held);
      return { type: "ticket-owned", ticket, ...(await claimOf(this.run, held)) };
    }
    const [lease] = held.outcome === "conflict" ? held.holders : [];
    const store = { agent: `The lease store (${"reason" in held ? held.reason : held.outcome})`, isRun: false };
    const denial = held.outcome === "denied" ? denialText(held) : undefined;
    this.leased.set(ticket, lease ? holderOf(lease) : { ...store, denial });
    return undefined;
  }

  /** The ownership events of those tickets that nobody else has. The same write to the store closes out the lanes that are over. */
  async exchange(tickets: string[], busy: (ticket: string) => boolean): Promise<EventOf<"ticket-owned">[]> {
    if (tickets.length === 0) return [];
    const closed = this.closeOut((ticket) => busy(ticket) || tickets.includes(ticket)).then(() => undefined);
    const claims = await together([closed, ...tickets.map((ticket) => this.claim(ticket))]);
    return claims.filter((claim) => claim !== undefined);
  }

  /** Learns with one request which of these tickets someone else has. */
  async lookUp(tickets: string[]): Promise<void> {
    if (tickets.length === 0) return;
    const { ports, journal } = this.run;
    const live = new Map((await ports.leases.list()).leases.map((lease) => [lease.unit, lease]));
    for (const ticket of tickets) {
      const lease = live.get(ticketUnit(journal.epic, ticket));
      if (lease && !this.held.has(ticket)) this.leased.set(ticket, holderOf(lease));
    }
  }

  holds(ticket: string): boolean {
    return this.held.get(ticket)?.signal.aborted === false;
  }

  /** Gives up the lease and the worktree of each ticket whose lane has ended or stopped, other than the `busy` ones. */
  async closeOut(busy: (ticket: string) => boolean): Promise<void> {
    const { journal, policy, manifest, workspaces } = this.run;
    const over = [...this.held.keys()]
      .map((id) => ticketOf(journal.epic, id))
      .filter((ticket) => {
        const goesOn = ticket.inLane && !ticket.end && !ticket.halt && !isSetAside(ticket);
        return !busy(ticket.id) && !(goesOn && isOurShare(policy, nextStep(ticket, policy)));
      });
    await together(over.map(({ id, end }) => this.release(id, end?.toUpperCase() ?? "RESUMABLE")));
    // A step that broke off may have left work in its worktree, which the next boot saves.
    for (const { id } of over) if (!manifest.hasWorkerOf(id)) await workspaces.remove({ ticket: id });
  }

  /** Gives up a lease that the journal will not honour, and leaves the ticket alone until the next re-scan. */
  async forfeit(ticket: string): Promise<void> {
    await this.release(ticket, "LOST");
    this.leased.set(ticket, { agent: "Another run", isRun: true });
  }

  async releaseAll(): Promise<void> {
    for (const id of [...this.held.keys()]) await this.release(id, "RESUMABLE");
  }

  /** Stops renewing, and writes nothing. */
  async stopAll(): Promise<void> {
    await Promise.all([...this.held.values()].map((held) => held.stop()));
  }

  private async release(ticket: string, reason: string): Promise<void> {
    const held = this.held.get(ticket);
    this.held.delete(ticket);
    if (held) await release(this.run, held, reason);
  }
}
