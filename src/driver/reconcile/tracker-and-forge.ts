import type { Author, Event } from "../../epic/model/events.js";
import { baseBranch, epicBranch } from "../../epic/model/names.js";
import { type Epic, headOf, isOver, known, settledMerges, ticketOf, unfinished } from "../../epic/model/state.js";
import { revision } from "../../epic/rules/correctives.js";
import { isReadyToMerge } from "../../epic/rules/epic-state.js";
import { newFeedback, quoted, whyUnapproved } from "../../epic/rules/feedback.js";
import { syncNews, trialNews } from "../../epic/rules/proofs.js";
import type { Journal } from "../../journal/journal.js";
import type { Tips } from "../../journal/port.js";
import { offeredLanding } from "../offering/landing.js";
import type { Ports } from "../ports.js";
import type { Setting } from "../run/run.js";
import { needsApproval } from "../steps/pull-request.js";
import { commitsOnBase } from "./commits-on-base.js";
import { pullEpicChecks } from "./epic-checks.js";
import { lastTicketHead } from "./lacked-tickets.js";
import { lastReverts, wasMergedInPart } from "./last-reverts.js";

/** Records what people did outside the journal: in the tracker, on pull requests and on the base branch. */
export async function observe(setting: Setting, journal: Journal, by: Author, tips: Tips): Promise<void> {
  const { seq } = journal.epic;
  // A copy, since a step that ends meanwhile may take back what the epic had passed.
  const news = await baseNews(setting, { ...journal.epic }, tips);
  // After any other entry, the rest is left to the next look.
  await journal.append(by, (epic) =>
    news.filter(({ type }) => (type === "escalated" ? epic.seq === seq : isReadyToMerge(epic))),
  );
  if (isOver(journal.epic)) return;
  await pullInputs(setting, journal, by);
  await pullReviews(setting, journal, by);
}

export async function pullInputs({ ports }: Setting, journal: Journal, by: Author): Promise<void> {
  if (ports.board && !journal.epic.task) await journal.append(by, await ports.board.pull(journal.epic));
  await pullTicketFiles(ports, journal, by);
}

/** Records the tickets that a person has closed or put on hold in their files. */
export async function pullTicketFiles({ ticketFiles, host }: Ports, journal: Journal, by: Author): Promise<void> {
  if (!ticketFiles) return;
  // A remote worker may write only about its own steps.
  const author: Author = by.kind === "worker" ? { kind: "observer", name: host.name } : by;
  const appended = await journal.append(author, await ticketFiles.pull(journal.epic));
  // The second look finds the files and the journal agreed, and from then on only a further change counts.
  if (appended) await ticketFiles.pull(journal.epic);
}

/** What the journal lacks of the base branch: that it has moved, and what that means for the epic. */
export async function baseNews(setting: Setting, epic: Epic, tips: Tips): Promise<Event[]> {
  const { ports, policy } = setting;
  const base = epic.head && !isOver(epic) ? tips.get(baseBranch(epic)) : undefined;
  if (!base) return [];
  const news = isReadyToMerge(epic)
    ? await newsOnceReady(setting, epic, base, tips)
    : syncNews(epic, policy, base, ports.clock.now());
  const isMerged =
    news.some(({ type }) => type === "epic-merged") ||
    (isReadyToMerge(epic) && (await wasMergedInPart(setting, epic, base, tips)));
  return isMerged
    ? [...(await lastReverts(setting, epic, base, tips)), { type: "epic-merged" }]
    : [...news, ...(await commitsOnBase(ports, epic, base))];
}

/** A person has merged the epic, by any method; or it conflicts with the base; or their merge has yet to be tried. */
async function newsOnceReady(setting: Setting, epic: Epic, base: string, tips: Tips): Promise<Event[]> {
  const { ports } = setting;
  if (base === epic.finish?.base) return [];
  const { history, remote, forge } = ports;
  const head = headOf(epic);
  if (forge && epic.pullRequest && (await forge.pullRequest(epic.pullRequest.number)).state === "merged")
    return [{ type: "epic-merged" }];
  await remote.fetch([baseBranch(epic), epicBranch(epic)]);
  if (epic.offered) return newsOf(ports, epic, await offeredLanding(setting, epic, base, tips), base);
  if (!(await history.has(head))) return (await wasSquashed(ports, epic, base)) ? [{ type: "epic-merged" }] : [];
  // An epic that changed nothing would always look merged, so it counts only if its own commit is on the base.
  if (await isEmpty(ports, epic)) {
    const isMerged = head !== epic.finish?.base && (await history.commonAncestor(head, base)) === head;
    return isMerged ? [{ type: "epic-merged" }] : [];
  }
  return newsOf(ports, epic, await history.landing(head, base), base);
}

function newsOf(ports: Ports, epic: Epic, landing: "landed" | "conflicts" | "open", base: string): Event[] {
  if (landing === "landed") return [{ type: "epic-merged" }];
  return landing === "conflicts" ? [{ type: "base-conflicted", base }] : trialNews(epic, base, ports.clock.now());
}

async function isEmpty({ history }: Ports, epic: Epic): Promise<boolean> {
  const mayBe = settledMerges(epic).length === 0 || [...epic.tickets.values()].some(({ reverted }) => reverted);
  return mayBe && !(await history.differ(known(epic.finish, "a base sync").base, headOf(epic)));
}

async function wasSquashed(ports: Ports, epic: Epic, base: string): Promise<boolean> {
  const head = await lastTicketHead(ports, epic);
  return !!head && (await ports.history.landing(head, base)) === "landed";
}

async function pullReviews(setting: Setting, journal: Journal, by: Author): Promise<void> {
  const { forge } = setting.ports;
  if (!forge) return;
  const waiting = new Map(
    unfinished(journal.epic).flatMap(({ id, halt, pullRequest }) =>
      halt?.kind === "review" && pullRequest ? [[pullRequest.number, id]] : [],
    ),
  );
  for (const pullRequest of await forge.pullRequests([...waiting.keys()])) {
    const id = known(waiting.get(pullRequest.number), "a ticket for that pull request");
    await journal.append(by, (epic): Event[] => {
      const ticket = ticketOf(epic, id);
      const spoke = pullRequest.state !== "open" || newFeedback(ticket, pullRequest).length > 0;
      const over = spoke || !whyUnapproved(ticket, pullRequest, needsApproval(setting));
      return over && ticket.halt?.kind === "review" ? [{ type: "review-arrived", ticket: id }] : [];
    });
  }
  if (!isReadyToMerge(journal.epic) || !journal.epic.pullRequest) return;
  const pullRequest = await forge.pullRequest(journal.epic.pullRequest.number);
  await journal.append(by, (epic): Event[] => {
    const feedback = pullRequest.state === "open" ? newFeedback(epic, pullRequest) : [];
    if (feedback.length === 0) return [];
    const taken: Event = { type: "feedback-taken", ticket: null, ids: feedback.map(({ id }) => id) };
    return [taken, ...revision(epic, setting.policy, quoted(feedback).join("\n\n"))];
  });
  await pullEpicChecks(setting, journal, by, pullRequest);
}
