import type { Author } from "../epic/model/events.js";
import { driverUnit, ticketUnit } from "../epic/model/names.js";
import { type Epic, unfinished } from "../epic/model/state.js";
import { isForkStep } from "../epic/model/steps.js";
import { epicState, isActive, whoseTurn } from "../epic/rules/epic-state.js";
import { isOfferStale } from "../epic/rules/offered-branch.js";
import { leadingOffer } from "../epic/rules/offers.js";
import { needsRecheck } from "../epic/rules/proofs.js";
import { awaitsWorkers, select } from "../epic/rules/select.js";
import { RewrittenError } from "../journal/errors.js";
import { epicsIn, Journal, openEach } from "../journal/journal.js";
import type { Tips } from "../journal/port.js";
import { PLAIN } from "../plain-names.js";
import { commandLine } from "../words.js";
import { Intake } from "./forks/intake.js";
import type { Escalation, Ports } from "./ports.js";
import { escalate, escalationsOf, mirror } from "./reconcile/announce.js";
import { hasStrayed } from "./reconcile/epic-branch.js";
import { pushesTo } from "./reconcile/ticket-branches.js";
import { observe } from "./reconcile/tracker-and-forge.js";
import { releaseUnlistedRun } from "./reconcile/unlisted-runs.js";
import type { Setting } from "./run/run.js";

/** Whether to start a run, and why. `journal` is that of the epic in question, if there is one. */
type Choice = { reason: string; otherDriver?: true } & (
  | { go: true; journal: Journal }
  | { go: false; journal?: Journal }
);

export interface ChoiceOptions {
  epic?: string;
  takeOver?: boolean;
  /** Never wait, and stop after `seamBudget` changes of a ticket's state. */
  once?: boolean;
}

interface Opened {
  journal: Journal;
  strayed: boolean;
  pushed: boolean;
  tips: Tips;
}

/** Decides whether there is anything to drive, with no lease taken and no agent run. */
export async function chooseEpic(setting: Setting, options: ChoiceOptions): Promise<Choice> {
  const { opened, faults, foreign } = await openAll(setting.ports, options);
  const ownFault = faults.get(options.epic ?? "") ?? foreign.get(options.epic ?? "");
  if (ownFault) throw ownFault;
  const choice = await chooseAmong(setting, opened, options);
  // An unreadable journal stops no other epic. Its error ends this drive only if there is nothing else to do.
  const [fault] = faults.values();
  if (fault && !choice.go && !options.epic) throw fault;
  for (const { message, hint } of faults.values()) setting.ports.report({ type: "note", text: `${message} ${hint}` });
  return choice;
}

async function chooseAmong(setting: Setting, opened: Opened[], options: ChoiceOptions): Promise<Choice> {
  const { ports, policy } = setting;
  const all = opened.filter(({ journal }) => journal.epic.signoff);
  const named = all.find(({ journal }) => journal.epic.id === options.epic);
  if (!all[0] || (options.epic && !named)) {
    return { go: false, reason: options.epic ? `${options.epic} is not signed off.` : "No epic is signed off." };
  }
  const rival = await liveDriver(ports, driverUnit(all[0].journal.epic));
  if (rival) return { go: false, journal: named?.journal, reason: rival, otherDriver: true };

  const by: Author = { kind: "observer", name: ports.host.name };
  for (const { journal, tips } of all.filter(({ journal }) => !journal.epic.merged)) {
    await observe(setting, journal, by, tips);
    await escalate(ports, journal, by, escalationsOf(journal.epic, policy));
    await mirror(ports, journal.epic);
    journal.remember();
  }

  const active = all.filter(
    ({ journal: { epic }, strayed, tips }) =>
      isActive(epic) || ((strayed || isOfferStale(epic, policy, tips)) && !epic.merged && !epic.paused),
  );
  const first = whoseTurn(
    active.map(({ journal }) => journal.epic),
    options.epic,
  );
  for (const { journal } of active)
    if (journal.epic !== first) await escalate(ports, journal, by, [secondEpic(journal.epic, first)]);

  const chosen = named && !active.includes(named) ? undefined : active.find(({ journal }) => journal.epic === first);
  const reason = chosen && (await workIn(setting, chosen));
  if (chosen && reason) return { go: true, journal: chosen.journal, reason };
  if (chosen && ports.forks && (await new Intake(setting, chosen.journal, ports.forks).hasNews()))
    return { go: true, journal: chosen.journal, reason: "there is news from a fork" };
  // Remote workers build on the epic branch, so even a drive with `--once` goes on until that branch exists.
  if (chosen && !(options.once && chosen.journal.epic.head) && awaitsWorkers(chosen.journal.epic, policy))
    return { go: true, journal: chosen.journal, reason: "remote workers can still build tickets" };

  for (const ready of named ? [named] : all) {
    const { epic } = ready.journal;
    const isDue = epicState(epic) === "ready-for-human-merge" && !ready.strayed && needsRecheck(epic, policy);
    const reason = isDue && (await workIn(setting, ready));
    if (reason) return { go: true, journal: ready.journal, reason };
  }

  const dead = ports.host.manifests().filter((manifest) => manifest.dead);
  const untidy = all
    .filter((opened) => opened === chosen || !active.includes(opened))
    .find(({ journal: { epic } }) => epic.owner?.exit === null || dead.some((manifest) => manifest.epic === epic.id));
  if (untidy) return { go: true, journal: untidy.journal, reason: "an earlier run left things behind" };

  if (active.length > 1 && !first)
    return { go: false, reason: "More than one epic is signed off: name the one to start." };
  const shown = chosen ?? named ?? all.findLast(({ journal }) => !journal.epic.merged);
  const idle = policy.matureOnly ? "No spec or plan is left to write." : "There is nothing to do.";
  return { go: false, journal: shown?.journal, reason: idle };
}

async function openAll(ports: Ports, { epic, takeOver }: ChoiceOptions): ReturnType<typeof openEach<Opened>> {
  let listed = await ports.remote.tips();
  if (await ports.board?.discover(epicsIn(listed))) listed = await ports.remote.tips();
  return openEach(new Set([...epicsIn(listed), ...ports.host.unmergedEpics()]), async (id) => {
    const journal = new Journal(ports, id);
    const tips = await journal.refresh(listed).catch((error: unknown) => {
      if (error instanceof RewrittenError && takeOver && (epic ?? id) === id) return journal.accept();
      throw error;
    });
    journal.remember();
    return { journal, tips, strayed: hasStrayed(journal.epic, tips), pushed: pushesTo(journal.epic, tips).length > 0 };
  });
}

/** Says who has the lease, unless this host can prove that run dead, in which case its lease is released. */
async function liveDriver(ports: Ports, unit: string): Promise<string | undefined> {
  const { leases, host } = ports;
  const [lease] = (await leases.inspect(unit)).leases;
  if (!lease) return undefined;
  const corpse = host.manifests().find(({ run, dead }) => dead && run === lease.metadata.run);
  const key = corpse?.keys.find((held) => held.unit === unit)?.key;
  if (key && (await leases.release({ unit, key, reason: "DEAD" })).outcome === "released") return undefined;
  if (lease.metadata.run && (await releaseUnlistedRun(ports, lease.metadata.run))) return undefined;
  return `A driver is live: run ${lease.metadata.run ?? lease.leaseId} on ${lease.metadata.host ?? lease.agent}, with a lease until ${lease.expiresAt}.`;
}

async function workIn(
  { ports, policy }: Setting,
  { journal: { epic }, strayed, pushed, tips }: Opened,
): Promise<string | undefined> {
  if (strayed) return "the epic branch has unrecorded commits";
  if (isOfferStale(epic, policy, tips)) return "the branch to merge is not as it should be";
  if (epic.environment?.takeOver) return "the epic branch is restored";
  if (pushed) return "a ticket's branch has unrecorded commits";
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

function secondEpic(epic: Epic, first: Epic | undefined): Escalation {
  const why = first
    ? `${epic.id} waits, because ${first.id} is active and one epic runs at a time.`
    : "More than one epic is signed off, and none has started.";
  const command = first ? commandLine("drover", "pause", first.id) : commandLine("drover", "drive", epic.id);
  return { kind: "second-epic", key: "second-epic", epic: epic.id, why, command };
}
