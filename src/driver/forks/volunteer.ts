import { epicBranch, short, ticketBranch, ticketPrefix, ticketUnit, tipsByTicket } from "../../epic/model/names.js";
import { headOf, known, noUsage, ticketOf } from "../../epic/model/state.js";
import { spentBudget, UNPRICED_HINT, whyUnpriced } from "../../epic/rules/budget.js";
import { isActive } from "../../epic/rules/epic-state.js";
import { takesOffers } from "../../epic/rules/select.js";
import { answerTo, endsOffer, privateCopy, type Refused, ticketsFor } from "../../epic/rules/volunteering.js";
import { noDriver, whyNoAnswer, whyNoTicket } from "../../epic/views/idleness.js";
import { DroverError } from "../../errors.js";
import { isPrivate, takesSignatures } from "../../leases/addresses.js";
import type { Denied, LeaseClient } from "../../leases/contract.js";
import { TICKET_TITLE } from "../../leases/forks/title.js";
import type { HeldLease } from "../../leases/hold.js";
import { refusalOf } from "../../leases/rules/policy.js";
import { whyInactive } from "../active-epic.js";
import { acquire, denialText, release } from "../leasing/acquire.js";
import type { Exit, LoopOptions } from "../loop/loop.js";
import { exitFor, proveGreen } from "../loop/remote-worker-role.js";
import type { Forks, Ports } from "../ports.js";
import { isOutage } from "../retry-outages.js";
import type { Run } from "../run/run.js";
import { WaitNotes } from "../run/wait-notes.js";
import { deliverPrivately } from "./offline-lane.js";
import { forgeOfOffers, isCopy } from "./submissions.js";

const SEQUENCER_POLL_MS = 10_000;

export interface VolunteerOptions extends LoopOptions {
  owner?: string | undefined;
}

/**
 * Delivers one ticket at a time to a fork, and waits for the driver's word on it. All that it knows is on the fork and
 * in the project's journal, so a later run goes on where this one stopped.
 */
export class Volunteer {
  private readonly forks: Forks;
  private readonly usage = noUsage();
  private readonly givenUp = new Set<string>();
  /** Why the last try at each ticket got no lease, or was not made. */
  private readonly unleased = new Map<string, string>();
  private readonly notes: WaitNotes;
  private green = false;
  /** The commit that was last on offer. */
  private offered: string | undefined;

  constructor(
    private readonly run: Run,
    private readonly fork: string,
    private readonly options: VolunteerOptions,
  ) {
    this.forks = known(run.ports.forks, "a way to reach forks");
    this.notes = new WaitNotes(run, !isPrivate(run.config.leases));
  }

  async work(): Promise<Exit> {
    const { run, options } = this;
    const { journal, ports, config } = run;
    while (!options.signal.aborted && isActive(journal.epic)) {
      const took = journal.epic.head === null ? undefined : await this.takeTicket();
      if (run.recorder.parkCause) return exitFor(run.recorder.parkCause);
      const spent = spentBudget({ ...journal.epic, usage: this.usage }, run.policy);
      if (spent) return { exit: "parked", reason: `This run has used ${spent}.` };
      if (!took && !options.signal.aborted && isActive(journal.epic)) await this.sayWhyIdle();
      if (options.signal.aborted) break;
      if (options.once) {
        const hasCause = took || this.unleased.size > 0;
        return { exit: "parked", reason: hasCause ? this.notes.last : "No ticket is free to build now." };
      }
      if (!took) await ports.clock.sleep(config.pollEveryMs, options.signal);
      await journal.refresh();
    }
    return { exit: "parked", reason: options.signal.aborted ? "A signal asked it to stop." : whyInactive(journal) };
  }

  private async sayWhyIdle(): Promise<void> {
    const { journal, policy } = this.run;
    const barred = new Map([
      ...this.unleased,
      ...[...this.givenUp].map((id) => [id, "this run gave up on it"] as const),
    ]);
    this.note(whyNoTicket(journal.epic, policy, { hasDriver: await this.notes.hasDriver(), barred }));
  }

  /** False if no ticket could be had. */
  private async takeTicket(): Promise<boolean> {
    const { run } = this;
    const { journal, policy, ports } = run;
    await run.commits.fetchNamed();
    const begun = tipsByTicket(journal.epic, await this.forks.branches(this.fork, ticketPrefix(journal.epic)));
    for (const [id, sha] of begun) if (await isCopy(ports, journal.epic, id, sha)) begun.delete(id);
    const tickets = ticketsFor(journal.epic, policy, ports.host.agent ?? this.fork, begun);
    this.unleased.clear();

    const wanted = tickets.filter((id) => !this.givenUp.has(id));
    const barred = wanted.length > 0 ? await this.whyBarred() : undefined;

    for (const ticket of wanted) {
      if (barred) {
        this.unleased.set(ticket, barred);
        continue;
      }
      this.green ||= await proveGreen(run, this.options.signal);
      if (!this.green) return false;
      const held = this.takesLeases()
        ? await acquire(run, ticketUnit(journal.epic, ticket), () => this.awaitSequencer(ticket))
        : undefined;
      if (held?.outcome === "conflict") {
        this.unleased.set(ticket, `leased by ${held.holders[0]?.agent}`);
        continue;
      }
      if (held?.outcome === "denied") for (const id of tickets) this.unleased.set(id, this.whyDenied(held));
      if (held && held.outcome !== "granted") return false;
      try {
        await this.seeThrough(ticket, begun.get(ticket), held);
      } finally {
        if (held) await this.letGo(ticket, held);
      }
      return true;
    }
    return false;
  }

  /** Why the driver would put off all of this owner's work. Where there are no leases, nothing else would say so in time. */
  private async whyBarred(): Promise<string | undefined> {
    const { owner } = this.options;
    if (owner === undefined) return undefined;
    const refusal = refusalOf(
      await this.forks.settings(),
      { owner },
      { openPullRequests: 0 },
      this.run.ports.clock.now(),
    );
    return refusal && `the driver would put your work off (${refusal.reason}): ${refusal.detail?.replace(/\.$/, "")}`;
  }

  /** False once there is no point in waiting: the sequencer may have left with the finished epic. */
  private async awaitSequencer(ticket: string): Promise<boolean> {
    const { journal, ports, config, policy } = this.run;
    const { signal } = this.options;
    const absent = noDriver(journal.epic, policy, { hasDriver: await this.notes.hasDriver() });
    this.note([`Waiting for the driver, or another sequencer, to grant the lease on ${ticket}.`, ...absent].join(" "));
    await ports.clock.sleep(Math.min(config.pollEveryMs, SEQUENCER_POLL_MS), signal);
    await journal.refresh();
    return !signal.aborted && this.isWanted(ticket);
  }

  private whyDenied(denied: Denied): string {
    const isEnrolling = denied.reason === "unlisted" && this.run.config.forks.enrol;
    return isEnrolling ? "the driver has yet to put your key on the roster" : denialText(denied);
  }

  /** Those who cannot push get leases only from a lease service or a signed log, and need an identity key for both. */
  private takesLeases(): boolean {
    return this.run.ports.host.agent !== undefined && takesSignatures(this.run.config.leases);
  }

  /** Offers a commit, and a better one after each refusal, up to the retry ceiling. */
  private async seeThrough(ticket: string, pushed: string | undefined, held: HeldLease | undefined): Promise<void> {
    const { journal, policy, ports } = this.run;
    const signal = AbortSignal.any([this.options.signal, ...(held ? [held.signal] : [])]);
    let sha = pushed;
    for (let rounds = 0; ; rounds++) {
      const refusal = sha === undefined ? undefined : await this.awaitAnswer(ticket, sha, signal);
      if (sha !== undefined && !refusal) return;
      if (rounds === policy.retryCeiling) return this.giveUp(ticket, "The driver keeps refusing the work.");
      await this.run.commits.fetchNamed();
      const base = sha && (await ports.history.commonAncestor(sha, headOf(journal.epic)));
      sha = await this.deliver(ticket, sha && base && refusal ? { head: sha, base, refusal } : undefined, signal);
      if (sha === undefined) return;
      await this.forks.push(this.fork, ticketBranch(journal.epic, ticket), sha);
    }
  }

  /** It stops the agent as soon as it sees that the ticket is no longer wanted. */
  private async deliver(
    ticket: string,
    earlier: Refused | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { run } = this;
    const epic = privateCopy(run.journal.epic, ticket, { run: run.id, usage: this.usage }, earlier);
    const over = new AbortController();
    const stop = AbortSignal.any([signal, over.signal]);
    const [head] = await Promise.all([
      deliverPrivately(run, epic, ticket, stop).finally(() => over.abort()),
      this.watch(ticket, stop, async () => false)
        .catch(() => undefined)
        .finally(() => over.abort()),
    ]);
    const unpriced = whyUnpriced(epic, run.policy);
    if (unpriced) throw new DroverError("usage", unpriced, UNPRICED_HINT);
    const { halt, step, notes, end } = ticketOf(epic, ticket);
    if (end) this.giveUp(ticket, "Its work is already there, so there is nothing to offer.");
    else if (halt || step === "spec") this.giveUp(ticket, halt?.why ?? notes.at(-1) ?? "");
    else if (!head) this.note(`The work on ${ticket} was stopped.`);
    return this.isWanted(ticket) ? head : undefined;
  }

  /** The refusal to go on from, if there is one. */
  private async awaitAnswer(ticket: string, sha: string, signal: AbortSignal): Promise<Refused["refusal"] | undefined> {
    const { journal, policy } = this.run;
    const refusal = (): Refused["refusal"] | undefined => answerTo(journal.epic, ticket, sha)?.refusal ?? undefined;
    this.offered = sha;
    if (!answerTo(journal.epic, ticket, sha)) await this.announce(ticket, sha);
    const isRefused = async (): Promise<boolean> => {
      const outlook = { hasDriver: await this.notes.hasDriver() };
      const said = refusal();
      const { epic } = journal;
      if (said?.final) this.note(`${ticket} was refused (${said.reason}): ${said.why}`);
      else if (said)
        this.note(
          [`${ticket} was put off (${said.reason}): ${said.why}`, ...noDriver(epic, policy, outlook)].join(" "),
        );
      else {
        const why = whyNoAnswer(epic, policy, ticketOf(epic, ticket), sha, outlook);
        this.note(`${ticket} is on your fork at ${short(sha)}, and waits for the driver. ${why}`);
      }
      return endsOffer(said);
    };
    if (this.options.once ? !(await isRefused()) : !(await this.watch(ticket, signal, isRefused))) {
      if (answerTo(journal.epic, ticket, sha)?.merged) this.note(`Your work on ${ticket} is merged.`);
      else if (ticketOf(journal.epic, ticket).end) this.note(`${ticket} was finished without your work.`);
      return undefined;
    }
    if (refusal()?.reason !== "withdrawn") return refusal();
    this.giveUp(ticket, "A person withdrew the work.");
    return undefined;
  }

  /** Follows the journal until `seen`; or (false) until the ticket is no longer wanted, or the signal aborts. */
  private async watch(ticket: string, signal: AbortSignal, seen: () => Promise<boolean>): Promise<boolean> {
    const { journal, ports, config } = this.run;
    while (!signal.aborted && this.isWanted(ticket)) {
      if (await seen()) return true;
      await ports.clock.sleep(config.pollEveryMs, signal);
      await journal.refresh();
    }
    return false;
  }

  private isWanted(ticket: string): boolean {
    const { epic } = this.run.journal;
    return takesOffers(epic, ticketOf(epic, ticket), this.run.policy);
  }

  /** On a hosted forge the driver looks at pull requests, and not at forks. */
  private async announce(ticket: string, sha: string): Promise<void> {
    const { epic } = this.run.journal;
    const owner = /([^/:]+)\/[^/]+\/?$/.exec(this.fork)?.[1];
    const { title, description } = ticketOf(epic, ticket).record;
    const link = await forgeOfOffers(this.run)?.openPullRequest({
      head: `${owner}:${ticketBranch(epic, ticket)}`,
      base: epicBranch(epic),
      title: `${TICKET_TITLE.replace("<unit>", () => `${epic.id}/${ticket}`)} ${title}`,
      body: description,
    });
    if (link) this.note(`${ticket} is offered at ${short(sha)}: ${link.url}`);
  }

  private async letGo(ticket: string, held: HeldLease): Promise<void> {
    const won = ticketOf(this.run.journal.epic, ticket).offers.some(
      ({ merged, sha }) => merged && sha === this.offered,
    );
    await release(this.run, held, won ? "MERGED" : "RESUMABLE");
  }

  private giveUp(ticket: string, why: string): void {
    this.givenUp.add(ticket);
    this.note(`${ticket} is left to others. ${why}`);
  }

  private note(text: string): void {
    this.notes.say(text);
  }
}

/** A release that finds no sequencer stays on the fork, and the lease runs out in any case: nobody need wait for it. */
export function releasingOnce(retrying: LeaseClient, { leases, report }: Ports): LeaseClient {
  const release: LeaseClient["release"] = (request) =>
    leases.release(request).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
      report({ type: "note", text: `The lease on ${request.unit} is not yet released: ${error.message}` });
      return { outcome: "denied", reason: "unanswered" };
    });
  return Object.create(retrying, { release: { value: release } });
}
