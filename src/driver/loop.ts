import { audit, hasStrayed } from "./audit.js";
import { dispatch, reclaim } from "./dispatch.js";
import { escalate, escalationsOf } from "./escalate.js";
import type { Flights } from "./flights.js";
import { BranchMovedError } from "./journal.js";
import { mirror } from "./mirror.js";
import { observe } from "./observe.js";
import type { Ownership } from "./ownership.js";
import { pushesTo, takePush } from "./pushes.js";
import type { Epic } from "./rules/epic.js";
import type { Entry, ExitKind } from "./rules/events.js";
import { reviewMode } from "./rules/mode.js";
import { type Action, select } from "./rules/select.js";
import { isActive } from "./rules/standing.js";
import type { Run } from "./run.js";
import type { TicketLeases } from "./ticket-leases.js";

export interface Exit {
  exit: ExitKind;
  reason: string;
}

export interface Crew {
  ownership: Ownership;
  leases: TicketLeases;
  flights: Flights;
}

export interface LoopOptions {
  /** Never wait for others, and keep to the seam budget. */
  once?: boolean;
  signal: AbortSignal;
  /** Refreshes the heartbeat if it is due. */
  pulse(): Promise<void>;
}

/** Re-scan, select, lease, act, close out: until there is a reason to exit. No exit means that no action is left. */
export async function loop(
  run: Run,
  { ownership, leases, flights }: Crew,
  options: LoopOptions,
): Promise<Exit | undefined> {
  const { ports, config, policy, journal, author } = run;
  const choose = (epic: Epic): Action | undefined =>
    select(epic, policy, { run: run.id, host: ports.host.name, leased: leases.leased });
  const tried = new Set<string>();
  let seams = 0;
  let modeIsDue = true;
  journal.listeners.add((entry) => {
    if (isSeam(run, entry)) seams++;
    modeIsDue ||= entry.events.some(endsLane);
  });

  function handOff(): Exit | undefined {
    if (options.once && seams >= config.seamBudget)
      return { exit: "refresh-park", reason: `${seams} seams were crossed.` };
    const bloated = ports.host.memoryBytes() > config.maxMemoryBytes;
    return bloated ? { exit: "bloat-handoff", reason: "The process passed maxMemory." } : undefined;
  }

  while (!options.signal.aborted) {
    await ownership.keep();
    ownership.lost?.addEventListener("abort", flights.wake);
    await rescan(run);
    leases.leased.clear();
    await reclaim(run, leases);
    if (modeIsDue) await journal.append(author, (epic) => reviewMode(epic, policy));
    modeIsDue = false;

    let action = choose(journal.epic);
    while (action && !handOff() && !flights.unsettled && !options.signal.aborted) {
      await dispatch(run, leases, flights, action, choose);
      action = choose(journal.epic);
    }
    const decidedAt = journal.epic.seq;

    await leases.closeOut((ticket) => flights.has(ticket));
    const news = escalationsOf(journal.epic, policy).filter(({ key }) => !tried.has(key));
    for (const { key } of news) tried.add(key);
    await escalate(ports, journal, author, news);
    await mirror(ports, journal.epic);
    await options.pulse();

    if (flights.size === 0 && !flights.unsettled) {
      if (action && handOff()) return handOff();
      // What the loop itself appended may have brought others' entries to light.
      if (action || journal.epic.seq !== decidedAt) continue;
      const othersWork = isActive(journal.epic) && [...leases.leased.values()].some(({ isRun }) => isRun);
      if (options.once || !othersWork) return undefined;
    }
    await flights.wait(ports.clock, config.pollEveryMs);
  }
  await flights.stopAll();
  flights.check();
  return { exit: "parked", reason: "A signal asked it to stop." };
}

/** One listing of the remote says whether anything changed that Drover did not write. */
async function rescan(run: Run): Promise<void> {
  const tips = await run.journal.refresh();
  const pushes = pushesTo(run.journal.epic, tips);
  try {
    await audit(run, tips);
    // A push is joined to the epic's head, which a rewrite may have put out of reach.
    for (const push of hasStrayed(run.journal.epic, tips) ? [] : pushes) await takePush(run, push);
  } catch (error) {
    if (error instanceof BranchMovedError) return rescan(run);
    throw error;
  }
  await observe(run, run.journal, run.author, tips);
}

function isSeam({ journal: { epic }, id }: Run, { by, events }: Entry): boolean {
  const ours = "run" in by && by.run === id;
  return (
    ours &&
    epic.lastSeam?.seq === epic.seq &&
    events.some((event) => event.type === "moved" || (event.type === "merged" && !event.found))
  );
}

function endsLane(event: Entry["events"][number]): boolean {
  return event.type === "merged" || event.type === "sent-back" || (event.type === "moved" && event.to === "implement");
}
