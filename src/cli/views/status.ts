import { capitalized, epicStateText, PLAIN, type Stored, waitName } from "../../plain-names.js";
import type { EpicStatus } from "../../project/status.js";
import { costOf, listed, oneLine } from "../../words.js";

const WHY_LINES = 12;
const TICKETS_SHOWN = 20;

export function headline({ epic, title, tickets, usage, ...status }: EpicStatus): string {
  const wanted = tickets.filter((ticket) => ticket.state !== "cancelled" && !ticket.reverts);
  const merged = wanted.filter((ticket) => ticket.state === "merged").length;
  const reverted = tickets.filter(({ closedAs }) => closedAs === "reverted").length;
  const count = `${merged} of ${wanted.length} tickets merged${reverted > 0 ? `, ${reverted} reverted` : ""}`;
  return `${epic}: ${oneLine(title, 80)}\n${epicStateText(status)} · ${count} · ${costOf(usage)}`;
}

export function statusText(status: EpicStatus): string {
  const { driver, mode, coherencePending, tickets, queue, leftToOthers, canon, warnings } = status;
  const facts = [
    `mode: ${PLAIN.mode[mode]}`,
    coherencePending && "merges wait for a coherence review or a ruling",
    driver ? `run ${driver.run} is driving on ${driver.host}` : "no driver is live",
    ...(status.state === "active" ? status.limits : []).map(
      ({ agent, retryAt }) => `${agent} is set aside${retryAt ? ` until ${retryAt}` : " at a usage limit"}`,
    ),
  ];
  const done = new Set(tickets.filter(({ state }) => state === "merged" || state === "cancelled").map(({ id }) => id));
  const idWidth = Math.max(...tickets.map(({ id }) => id.length));
  const stateWidth = Math.max(...tickets.map(({ state }) => PLAIN.ticketState[state].length));
  const rows = tickets.map(({ id, state, closedAs, title, blockedBy, attempts, running }) => {
    const after = done.has(id) ? [] : blockedBy.filter((blocker) => !done.has(blocker));
    const notes = [
      running && PLAIN.step[running],
      after.length > 0 && `after ${after.join(", ")}`,
      attempts > 0 && `${attempts} failed`,
    ].filter(Boolean);
    return `  ${id.padEnd(idWidth)}  ${(closedAs ?? PLAIN.ticketState[state]).padEnd(stateWidth)}  ${oneLine(title, 70)}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
  });
  const decisions = canon.map(({ id, text }) => `  ${id}  ${oneLine(text)}`);
  const idle = status.state === "active" && !driver && forPeople(status).length === 0;
  const leased = status.leasedToOthers.map(({ ticket, agent }) => `${ticket} (${agent})`);
  return [
    `${headline(status)}\n${facts.filter(Boolean).join(" · ")}`,
    rows.join("\n"),
    queue.length > 0 && queueText(queue),
    leftToOthers.length > 0 && `For remote workers or volunteers to build: ${listed(leftToOthers, TICKETS_SHOWN)}`,
    leased.length > 0 && `Leased to remote workers or volunteers: ${listed(leased, TICKETS_SHOWN)}`,
    decisions.length > 0 && `Decisions:\n${decisions.join("\n")}`,
    idle ? `Nothing waits on you. To go on: ${status.driveCommand}` : waitsText(status),
    ...warnings,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function queueText(queue: string[]): string {
  return `Merge queue: ${listed(queue, TICKETS_SHOWN)}`;
}

/** How a run ended. With nothing to do, the reason says it all. */
export function exitText({ exit, reason }: { exit: Stored<"exit">; reason: string }): string {
  return exit === "no-op" ? reason : `${capitalized(PLAIN.exit[exit])}: ${reason}`;
}

function forPeople({ waitingOn, leasedToOthers }: EpicStatus): EpicStatus["waitingOn"] {
  return waitingOn.filter(
    ({ kind, ticket }) => kind !== "leased" || !leasedToOthers.some((one) => one.ticket === ticket),
  );
}

/** What waits on a person, and the command that settles each. */
export function waitsText(status: EpicStatus): string {
  const { epic } = status;
  const waits = forPeople(status).map((wait) => {
    const { kind, ticket, why, command, choices } = wait;
    const lines = why.split("\n");
    // The cause is at the top, and the error that matters most at the bottom.
    const shown =
      lines.length > WHY_LINES
        ? [lines[0], `… (drover log ${epic} --json has all of it)`, ...lines.slice(2 - WHY_LINES)]
        : lines;
    const ways = choices.length === 0 || kind === "epic-merge" ? [{ command, effect: "" }, ...choices] : choices;
    const steps = ways.flatMap((way, at) => [
      `${at === 0 ? "$" : "or:"} ${way.command}`,
      ...(way.effect ? [`    ${way.effect}`] : []),
    ]);
    const body = [...shown.map((line) => line?.slice(0, 400)), ...steps].map((line) => `    ${line}`);
    return [`  ${ticket ?? epic} · ${waitName(wait)}`, ...body].join("\n");
  });
  return waits.length > 0 ? `Waiting on you:\n${waits.join("\n\n")}` : "";
}
