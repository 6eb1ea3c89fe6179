import type { Author, Event } from "../../epic/model/events.js";
import { epicBranch, ticketPrefix } from "../../epic/model/names.js";
import { type Epic, headOf, ticketOf } from "../../epic/model/state.js";
import { allowedPaths, type Contents, isUnjudged, judge, lapsedOffers } from "../../epic/rules/fork-admission.js";
import { closedOffers, isSameSource, isUndecided, offersOf, whyClosed } from "../../epic/rules/offers.js";
import { messageOf } from "../../errors.js";
import type { Journal } from "../../journal/journal.js";
import { takesForks } from "../../leases/rules/roster.js";
import type { Forks } from "../ports.js";
import type { Setting } from "../run/run.js";
import { hostedNews } from "./pull-requests.js";
import { endSpentLeases } from "./spent-leases.js";
import { forgeOfOffers, isCopy, type Listed, onForge, onForks } from "./submissions.js";

type Decision = (epic: Epic) => Event[];

/** Finds what forks offer, and admits or refuses it. Nothing here runs a fork's code. */
export class Intake {
  private lookedAt = Number.NEGATIVE_INFINITY;
  private isOpen = false;
  private listed: Listed[] = [];
  private readonly said = new Set<string>();
  private readonly closed = new Set<number>();

  constructor(
    private readonly setting: Setting,
    private readonly journal: Journal,
    private readonly forks: Forks,
  ) {}

  /** For `chooseEpics`: whether `take` would record anything. It also decides volunteers' lease requests. */
  async hasNews(): Promise<boolean> {
    const decisions = await this.look("choosing");
    await this.closePullRequests();
    return [closedOffers, ...decisions].some((decide) => decide(this.journal.epic).length > 0);
  }

  /** Forks are read once a `pollEvery`, and again when a decision may have freed a quota or left a rival. */
  async take(author: Author): Promise<void> {
    const { journal } = this;
    const { ports, config } = this.setting;
    await journal.append(author, closedOffers);
    if (ports.clock.monotonic() - this.lookedAt < config.pollEveryMs) return;
    for (const decide of await this.look("driving")) await journal.append(author, decide);
    await this.closePullRequests();
  }

  lookAgain(): void {
    if (this.isOpen) this.lookedAt = Number.NEGATIVE_INFINITY;
  }

  private async look(when: "choosing" | "driving"): Promise<Decision[]> {
    const { forks } = this;
    const { ports, config, policy } = this.setting;
    const { epic } = this.journal;
    if (epic.head === null) return [];
    this.lookedAt = ports.clock.monotonic();
    const settings = await forks.settings();
    this.isOpen = takesForks(settings);
    if (!this.isOpen) return [];
    const asNote = (error: unknown): string[] => [messageOf(error)];
    (await forks.enrol?.(settings).catch(asNote))?.forEach(this.warn);
    const { decided, skipped } = await forks
      .sequence()
      .catch((error: unknown) => ({ decided: 0, skipped: asNote(error) }));
    skipped.forEach(this.warn);
    // `chooseEpics` has just ended those that there were before.
    if (when === "driving" || decided > 0)
      await endSpentLeases(this.setting, epic, when === "driving" ? "running" : "parked", settings);

    // What the clone lacks of the project's own history would count toward the size of a fork's work.
    if (!(await ports.history.has(epic.head))) await ports.remote.fetch([epicBranch(epic)]);
    const forge = forgeOfOffers(this.setting);
    const listed = forge
      ? await onForge(forge, epic)
      : await onForks({ forks, warn: this.warn }, settings.roster?.owners ?? [], epic);
    this.listed = listed;
    const decisions: Decision[] = [
      (now) => lapsedOffers(now, settings, listed),
      ...(await hostedNews(this.setting, epic)),
    ];
    const fresh = await this.withChanges(listed);
    if (fresh.length === 0) return decisions;
    const unconfined = await forks.whyUnconfined();
    const admission = { policy: settings, allowedPaths: allowedPaths(config), unconfined, now: ports.clock.now() };
    return [
      ...decisions,
      ...fresh.map(
        ([one, diff]) =>
          (now: Epic) =>
            judge(now, policy, admission, one, diff),
      ),
    ];
  }

  /** The submissions that await a decision, each with its paths. An admitted one is only fetched, for a new driver. */
  private async withChanges(listed: Listed[]): Promise<[Listed, Contents][]> {
    const { ports } = this.setting;
    const { epic } = this.journal;
    const isLive = (one: Listed): boolean =>
      ticketOf(epic, one.ticket).offers.some((offer) => isSameSource(offer, one) && isUndecided(offer));
    const wanted = listed.filter((one) => isUnjudged(epic, one) || isLive(one));
    if (wanted.some((one) => !isLive(one))) await ports.remote.fetch([epicBranch(epic), ticketPrefix(epic)]);
    const fresh: [Listed, Contents][] = [];
    for (const one of wanted) {
      if (one.ref && !(await ports.history.has(one.sha)))
        await this.forks.fetchPullRequest(one.ref).catch((error: unknown) => this.warn(messageOf(error)));
      const tooLarge = await this.forks.whyNotFetched?.(one.sha);
      if (tooLarge) fresh.push([one, { tooLarge }]);
      if (
        tooLarge ||
        isLive(one) ||
        !(await ports.history.has(one.sha)) ||
        (await isCopy(ports, epic, one.ticket, one.sha))
      )
        continue;
      // A rewrite of the epic branch can put its head out of reach. That is no fault of the fork's, whose work waits.
      const head = headOf(epic);
      if (await ports.history.has(head)) fresh.push([one, await this.forks.changes(head, one.sha)]);
    }
    return fresh;
  }

  /**
   * Closes each pull request that will not be merged, with the reason. That is the ticket's own if a fork was first.
   */
  private async closePullRequests(): Promise<void> {
    const { forge } = this.setting.ports;
    if (!forge) return;
    for (const { ticket, offer } of offersOf(this.journal.epic)) {
      const lost = offer.refusal?.final && this.listed.some((one) => isSameSource(one, offer));
      if (lost && offer.pullRequest) await forge.closePullRequest(offer.pullRequest.number, offer.refusal?.why ?? "");
      if (!offer.merged || !ticket.pullRequest || this.closed.has(ticket.pullRequest.number)) continue;
      await forge.closePullRequest(ticket.pullRequest.number, whyClosed(ticket)?.why ?? "");
      this.closed.add(ticket.pullRequest.number);
    }
  }

  private readonly warn = (text: string): void => {
    if (!this.said.has(text)) this.setting.ports.report({ type: "note", text });
    this.said.add(text);
  };
}
