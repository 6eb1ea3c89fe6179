import { OutputTail } from "../adapters/output-tail.js";
import { isOutage } from "../driver/retry-outages.js";
import { fold } from "../epic/fold/index.js";
import type { Entry } from "../epic/model/events.js";
import { journalBranch } from "../epic/model/names.js";
import { type Epic, isOver, newEpic } from "../epic/model/state.js";
import { findTicket } from "../epic/rules/commands.js";
import { leadingOffer } from "../epic/rules/offers.js";
import { pendingRevert } from "../epic/rules/reverts.js";
import { RewrittenError } from "../journal/errors.js";
import type { Context } from "./context.js";
import { about, type LoggedEvent, loggedEvents, withOutput } from "./log.js";
import { signedOffJournal } from "./steer.js";

const TICK_MS = 200;
/** The remote is left alone for this many times as long as it took to answer, so a hosted one is not hammered. */
const REST_FACTOR = 5;
const SHORTEST_REST_MS = 500;

export interface FollowOptions {
  /** Only this ticket's events, with what its workers on this machine print. */
  ticket?: string;
  signal?: AbortSignal;
}

/** Whole lines that a worker has printed. `worker` is `agent`, or the name of a command such as `verify`. */
export interface WorkerOutput {
  type: "output";
  epic: string;
  ticket: string;
  dispatch: string;
  worker: string;
  text: string;
}

/** The journal's events so far, and then each as it comes. It writes nothing to the remote, and waits out an outage. */
export async function* follow(
  context: Context,
  id: string,
  { ticket, signal }: FollowOptions = {},
): AsyncGenerator<LoggedEvent | WorkerOutput> {
  const { clock } = context.ports;
  const cached = (await signedOffJournal(context, id)).epic;
  if (ticket !== undefined) findTicket(cached, ticket);
  const epic = newEpic(id);
  const isWanted = about(ticket);
  const readNew = reader(context, id);
  const tails = new Map<string, OutputTail>();

  /** What is new of the steps that are running, and the rest of those that have just ended. */
  function* output(): Generator<WorkerOutput> {
    if (ticket === undefined) return;
    const running = dispatchesOf(epic, ticket);
    for (const [dispatch, tail] of tails) {
      const hasEnded = !running.includes(dispatch);
      for (const lines of tail.read(hasEnded)) yield { type: "output", epic: id, ticket, dispatch, ...lines };
      if (hasEnded) tails.delete(dispatch);
    }
  }
  function watchRunning(): void {
    for (const dispatch of ticket === undefined ? [] : dispatchesOf(epic, ticket))
      if (!tails.has(dispatch)) tails.set(dispatch, new OutputTail(context.home, id, dispatch));
  }

  for (let isPast = true, dueAt = 0; !signal?.aborted; isPast = false) {
    const began = clock.monotonic();
    const entries = isPast || began >= dueAt ? await readNew(isPast) : undefined;
    if (entries) dueAt = clock.monotonic() + Math.max(SHORTEST_REST_MS, REST_FACTOR * (clock.monotonic() - began));
    for (const entry of entries ?? []) {
      // A copy, because the epic's state shares objects with its events.
      fold(epic, structuredClone(entry));
      // A step's last lines come before its end.
      yield* output();
      for (const event of loggedEvents(id, epic.seq, entry).filter(isWanted)) yield withOutput(context, event);
      if (!isPast) watchRunning();
    }
    watchRunning();
    yield* output();
    if (isOver(epic)) return;
    await clock.sleep(TICK_MS, signal);
  }
}

function dispatchesOf(epic: Epic, id: string): string[] {
  const ticket = epic.tickets.get(id);
  return [ticket, ticket && leadingOffer(ticket), pendingRevert(epic, id)].flatMap(
    (one) => one?.running?.dispatch ?? [],
  );
}

/** Each call gives the entries since the last. Unless the remote `mustAnswer`, an outage gives none. */
function reader({ ports: { remote } }: Context, id: string): (mustAnswer: boolean) => Promise<Entry[]> {
  let seen: string | null = null;
  return async (mustAnswer) => {
    try {
      const tip = (await remote.tips()).get(journalBranch(id));
      if (tip === seen) return [];
      const entries = tip && (await remote.entries(id, tip, seen));
      if (!entries) throw new RewrittenError(id);
      seen = tip;
      return entries;
    } catch (error) {
      if (mustAnswer || !isOutage(error)) throw error;
      return [];
    }
  };
}
