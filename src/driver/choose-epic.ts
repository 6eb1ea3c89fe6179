import type { Author } from "../epic/model/events.js";
import { driverUnit, ticketUnit } from "../epic/model/names.js";
import type { Policy } from "../epic/model/policy.js";
import { type Epic, isOver, unfinished } from "../epic/model/state.js";
import { isForkStep } from "../epic/model/steps.js";
import { leavesBegunWork } from "../epic/rules/drive-flags.js";
import { epicState, isActive } from "../epic/rules/epic-state.js";
import { isOfferStale } from "../epic/rules/offered-branch.js";
import { leadingOffer } from "../epic/rules/offers.js";
import { needsRecheck } from "../epic/rules/proofs.js";
import { awaitsCut, awaitsWorkers, select } from "../epic/rules/select.js";
import { whoseTurn } from "../epic/rules/turns.js";
import { driveCommand } from "../epic/views/drive-command.js";
import { DroverError } from "../errors.js";
import { RewrittenError } from "../journal/errors.js";
import { epicsIn, Journal, openEach } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import type { Lease } from "../leases/contract.js";
import { PLAIN } from "../plain-names.js";
import { commandLine } from "../words.js";
import { Intake } from "./forks/intake.js";
import { endSpentLeases } from "./forks/spent-leases.js";
import { liveLease } from "./leasing/live-lease.js";
import { separateLease } from "./leasing/own-lease.js";
import type { Escalation, Ports } from "./ports.js";
import { escalate, escalationsOf, mirror } from "./reconcile/announce.js";
import { hasStrayed } from "./reconcile/epic-branch.js";
import { pushesTo } from "./reconcile/ticket-branches.js";
import { observe } from "./reconcile/tracker-and-forge.js";
import { type Setting, settingFor } from "./run/run.js";

/** Whether to start a run, and why. `journal` is that of the epic in question, if there is one. */
type Decision = { reason: string; otherDriver?: true } & (
  | { go: true; journal: Journal }
  | { go: false; journal?: Journal }
);

/** `lease` is the id of an epic that has a lease of its own, or empty for the lease that all others share. */
export type Choice = Decision & { lease: string };

/** Whether to pass over a lease and its epics. */
export type Skips = (lease: string, epics: Epic[]) => boolean;

export interface ChoiceOptions {
  epic?: string;
  takeOver?: boolean;
  /** Never wait, and stop after `seamBudget` changes of a ticket's state. */
  once?: boolean;
  /** The journals of this process's runs, by epic. Only a run reads its own, so it has heard all that the process has. */
  running?: ReadonlyMap<string, Journal>;
}

interface Opened {
  journal: Journal;
  strayed: boolean;
  pushed: boolean;
  tips: Tips;
}

/**
 * Decides for each lease whether there is anything to drive, with no lease taken and no agent run. With `skips` it is a
 * second look, which may have nothing to say.
 */
export async function chooseEpics(setting: Setting, options: ChoiceOptions, skips?: Skips): Promise<Choice[]> {
  const { opened, faults, foreign } = await openAll(setting.ports, options);
  const ownFault = faults.get(options.epic ?? "") ?? foreign.get(options.epic ?? "");
  if (ownFault) throw ownFault;
  const all = opened.filter(({ journal }) => journal.epic.signoff);
  const allowed = all.filter(({ journal }) => !setting.commandsOf || setting.commandsOf(journal.epic.id));
  const choices = await chooseForEach(setting, allowed, options, skips);
  if (skips) return choices;
  const barred = all
    .flatMap((one) => (allowed.includes(one) ? [] : one.journal.epic))
    .find((epic) => (options.epic ? epic.id === options.epic : isActive(epic) && !epic.task));
  if (barred && !choices.some(({ go }) => go)) throw noSettingsFor(barred);
  // An unreadable journal stops no other epic. Its error ends this drive only if there is nothing else to do.
  const [fault] = faults.values();
  if (fault && !choices.some(({ go }) => go) && !options.epic) throw fault;
  for (const { message, hint } of faults.values()) setting.ports.report({ type: "note", text: `${message} ${hint}` });
  if (choices.length > 0) return choices;
  const unsigned = options.epic ? `${options.epic} is not signed off.` : "No epic is signed off.";
  return [{ lease: "", go: false, reason: all.length === 0 || options.epic ? unsigned : whyIdle(setting) }];
}

function noSettingsFor({ id, task }: Epic): DroverError {
  const why = `${id} ${task ? "was not started in this clone" : "is an epic"}, and there is no drover.yaml to drive it by.`;
  const hint = task
    ? "Run the same `drover do` here, with the same --verify if it had one."
    : 'Check out the branch that has the file, or run "drover init".';
  return new DroverError("usage", why, hint);
}

async function chooseForEach(
  setting: Setting,
  all: Opened[],
  options: ChoiceOptions,
  skips?: Skips,
): Promise<Choice[]> {
  const { ports, policy } = setting;
  const wanted = (): [string, Opened[]][] =>
    [...byLease(all)].filter(([lease, group]) => {
      const epics = group.map(({ journal }) => journal.epic);
      const matters = (epic: Epic): boolean => {
        if (options.epic) return epic.id === options.epic;
        // Remote workers take a task only by name, so a driver that leaves the building to them would hold it for good.
        if (epic.task && policy.share === "rest") return false;
        return !isOver(epic) || isUntidy(ports, epic);
      };
      return epics.some(matters) && !skips?.(lease, epics);
    });
  if (policy.maxEpics > 1)
    for (const { journal } of wanted().flatMap(([, group]) => group)) await separateLease(ports, journal);

  const groups = wanted();
  const rivals = new Map<string, Lease>();
  for (const [lease, group] of groups) {
    const rival = group[0] && (await liveLease(ports, driverUnit(group[0].journal.epic)));
    if (rival) rivals.set(lease, rival);
    else for (const opened of group) await catchUp(setting, opened);
  }

  const active = all.filter((opened) => needsDriving(setting, opened)).map(({ journal }) => journal.epic);
  const turns = whoseTurn(active, options.epic, policy.maxEpics);
  const choices: Choice[] = [];
  for (const [lease, group] of groups) {
    const rival = rivals.get(lease);
    const { journal } = group.find(({ journal: { epic } }) => epic.id === (options.epic ?? lease)) ?? {};
    const decision: Decision = rival
      ? { go: false, journal, reason: rivalText(rival), otherDriver: true }
      : await chooseAmong(setting, group, turns, options);
    choices.push({ ...decision, lease });
  }
  return choices;
}

function byLease(all: Opened[]): Map<string, Opened[]> {
  const groups = new Map<string, Opened[]>();
  for (const opened of all) {
    const { id, hasOwnLease } = opened.journal.epic;
    const lease = hasOwnLease ? id : "";
    groups.set(lease, [...(groups.get(lease) ?? []), opened]);
  }
  return groups;
}

/** Records what people have done, and tells them what waits. */
async function catchUp(setting: Setting, { journal, tips }: Opened): Promise<void> {
  if (isOver(journal.epic)) return;
  const { ports, policy } = settingFor(setting, journal.epic);
  await observe(setting, journal, observer(ports), tips);
  await escalate(ports, journal, observer(ports), escalationsOf(journal.epic, policy));
  await mirror(ports, journal.epic);
  await endSpentLeases(setting, journal.epic, "parked");
  journal.remember();
}

function observer({ host }: Ports): Author {
  return { kind: "observer", name: host.name };
}

function needsDriving(setting: Setting, { journal: { epic }, strayed, tips }: Opened): boolean {
  const { policy } = settingFor(setting, epic);
  return isActive(epic) || ((strayed || isOfferStale(epic, policy, tips)) && !epic.merged && !epic.paused);
}

function isUntidy({ host }: Ports, { id, owner }: Epic): boolean {
  return owner?.exit === null || host.manifests().some(({ dead, epic }) => dead && epic === id);
}

function whyIdle({ policy }: Setting): string {
  return policy.matureOnly ? "No spec or plan is left to write." : "There is nothing to do.";
}

/** `all` share a lease, so at most one is chosen. `turns` are the epics, under any lease, that may be driven. */
async function chooseAmong(setting: Setting, all: Opened[], turns: Epic[], options: ChoiceOptions): Promise<Decision> {
  const { ports, policy } = setting;
  const named = all.find(({ journal }) => journal.epic.id === options.epic);
  const active = all.filter((opened) => needsDriving(setting, opened));
  const first = active.find(({ journal }) => turns.includes(journal.epic));
  const ahead = turns.filter(({ task }) => !task);
  const waiting = active.filter(({ journal }) => !turns.includes(journal.epic));
  for (const { journal } of waiting)
    await escalate(ports, journal, observer(ports), [secondEpic(journal.epic, ahead, policy)]);

  const chosen = named && !active.includes(named) ? undefined : first;
  const reason = chosen && (await workIn(setting, chosen));
  if (chosen && reason) return { go: true, journal: chosen.journal, reason };
  if (chosen && ports.forks && (await new Intake(setting, chosen.journal, ports.forks).hasNews()))
    return { go: true, journal: chosen.journal, reason: "there is news from a fork" };
  // Remote workers build on the epic branch, so even a drive with `--once` goes on until that branch exists.
  if (chosen && !(options.once && chosen.journal.epic.head) && awaitsWorkers(chosen.journal.epic, policy))
    return { go: true, journal: chosen.journal, reason: "remote workers can still build tickets" };

  if (chosen && leavesBegunWork(chosen.journal.epic, policy))
    return { go: true, journal: chosen.journal, reason: "others have yet to hear that begun tickets are left to them" };

  for (const ready of named ? [named] : all) {
    const { epic } = ready.journal;
    const isDue =
      epicState(epic) === "ready-for-human-merge" &&
      !ready.strayed &&
      needsRecheck(epic, settingFor(setting, epic).policy);
    const reason = isDue && (await workIn(setting, ready));
    if (reason) return { go: true, journal: ready.journal, reason };
  }

  const untidy = all
    .filter((opened) => opened === chosen || !active.includes(opened))
    .find(({ journal }) => isUntidy(ports, journal.epic));
  if (untidy) return { go: true, journal: untidy.journal, reason: "an earlier run left things behind" };

  if (waiting.length > 0 && ahead.length === 0)
    return { go: false, reason: "More than one epic is signed off: name the one to start." };
  const shown = chosen ?? named ?? all.findLast(({ journal }) => !isOver(journal.epic));
  const isWaiting = shown && waiting.includes(shown);
  return {
    go: false,
    journal: shown?.journal,
    reason: isWaiting ? secondEpic(shown.journal.epic, ahead, policy).why : whyIdle(setting),
  };
}

async function openAll(ports: Ports, options: ChoiceOptions): ReturnType<typeof openEach<Opened>> {
  const { epic, takeOver } = options;
  // A run that ends during the look is still passed over by it.
  const running = new Map(options.running);
  let listed = await ports.remote.tips();
  if (await ports.board?.discover(epicsIn(listed))) listed = await ports.remote.tips();
  return openEach(new Set([...epicsIn(listed), ...ports.host.unmergedEpics()]), async (id) => {
    const own = running.get(id);
    if (own) return { journal: own, tips: listed, strayed: hasStrayed(own.epic, listed), pushed: false };
    const journal = new Journal(ports, id);
    const tips = await journal.refresh(listed).catch((error: unknown) => {
      if (error instanceof RewrittenError && takeOver && (epic ?? id) === id) return journal.accept();
      throw error;
    });
    journal.remember();
    return { journal, tips, strayed: hasStrayed(journal.epic, tips), pushed: pushesTo(journal.epic, tips).length > 0 };
  });
}

function rivalText({ metadata, leaseId, agent, expiresAt }: Lease): string {
  return `A driver is live: run ${metadata.run ?? leaseId} on ${metadata.host ?? agent}, with a lease until ${expiresAt}.`;
}

async function workIn(
  setting: Setting,
  { journal: { epic }, strayed, pushed, tips }: Opened,
): Promise<string | undefined> {
  const { ports, policy } = settingFor(setting, epic);
  if (strayed) return "the epic branch has unrecorded commits";
  if (isOfferStale(epic, policy, tips)) return "the branch to merge is not as it should be";
  if (epic.environment?.takeOver) return "the epic branch is restored";
  if (pushed || awaitsCut(epic)) return "a ticket's branch has unrecorded commits";
  if (epic.running || unfinished(epic).some((ticket) => ticket.running || leadingOffer(ticket)?.running))
    return "a step is unfinished";
  // Each drive tries again after a park, even if the next step is a remote worker's: only a driver can lift a park.
  if (epic.environment) return "the environment may have been mended";
  const hopeful = { ...epic, capacity: null, greenOn: [ports.host.name] };
  if (epic.capacity && awaitsWorkers(hopeful, policy)) return "the model may be back";
  const leased = new Map<string, unknown>();
  for (;;) {
    const action = select(hopeful, policy, { run: "", host: ports.host.name, leased });
    if (!action) return undefined;
    if (isForkStep(action.step))
      return `a fork's work on ${action.ticket} can take its next step (${PLAIN.step[action.step]})`;
    const [lease] = action.ticket === null ? [] : (await ports.leases.inspect(ticketUnit(epic, action.ticket))).leases;
    if (action.ticket === null || !lease || lease.metadata.run)
      return `${action.ticket ?? epic.id} can take its next step (${PLAIN.step[action.step]})`;
    leased.set(action.ticket, lease);
  }
}

function secondEpic(epic: Epic, ahead: Epic[], policy: Policy): Escalation {
  const [first] = ahead;
  const limit =
    ahead.length > 1 ? `are active and maxEpics is ${ahead.length}` : "is active and one epic runs at a time";
  const why = first
    ? `${epic.id} waits, because ${ahead.map(({ id }) => id).join(", ")} ${limit}.`
    : "More than one epic is signed off, and none has started.";
  const command = first ? commandLine("drover", "pause", first.id) : driveCommand(epic, policy);
  return { kind: "second-epic", key: "second-epic", epic: epic.id, why, command };
}
