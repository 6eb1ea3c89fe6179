import { Command } from "commander";
import { expect, test } from "vitest";
import { epicNotes, ticketNotes } from "../../src/adapters/board/comments.js";
import { registerNotes } from "../../src/adapters/board/verdict-comments.js";
import { COMMANDS } from "../../src/cli/commands.js";
import { exitText, statusText } from "../../src/cli/views/status.js";
import { fold } from "../../src/epic/fold/index.js";
import type { Policy } from "../../src/epic/model/policy.js";
import { type Epic, newEpic } from "../../src/epic/model/state.js";
import { choicesFor } from "../../src/epic/views/choices.js";
import { briefOf } from "../../src/epic/views/handoff-note.js";
import { digestOf, findingsOf } from "../../src/epic/views/health.js";
import { summaryOf } from "../../src/epic/views/pull-request-text.js";
import { statusOf } from "../../src/epic/views/status.js";
import { PLAIN } from "../../src/plain-names.js";
import { eventLines } from "../../src/project/log.js";
import { bareCard, particulars } from "../../src/project/watch/cards.js";
import { simulate } from "../simulator/simulate.js";
import { World } from "../simulator/world.js";

const WEEK_MS = 7 * 24 * 3_600_000;

/** A stored value of one lower-case word, such as `blocked`, is ordinary English too. */
const SPELLINGS = Object.values(PLAIN)
  .flatMap(Object.keys)
  .filter((value) => /[-A-Z]/.test(value));
const BANNED = "gates?|seams?|jobs?|canon|register|matur(?:e|es|ed|ing)|baseline|delta|park(?:s|ed)?|demoted";
const JARGON = new RegExp(`(?<![\\w-])(?:${[...SPELLINGS, BANNED].join("|")})(?![\\w-])`);

/** A label that a person put on a ticket is named as they wrote it. */
const THEIR_LABEL = "It is labelled needs-human-spec.";

function linesWithJargon(texts: string[]) {
  const lines = new Set(texts.flatMap((text) => text.split("\n")));
  return [...lines].filter((line) => JARGON.test(line.replace(THEIR_LABEL, "")));
}

/** The epic after each entry of its journal. */
function* momentsOf(world: World) {
  const epic = newEpic("E1");
  for (const { what } of world.happenings)
    if (typeof what !== "string" && what.record?.epic === "E1") yield fold(epic, what.record.entry);
}

async function viewsOf(epic: Epic, policy: Policy, nowMs: number) {
  const known = statusOf(epic, policy);
  const waitingOn = known.waitingOn.map((wait) => ({ ...wait, choices: choicesFor(epic, policy, wait) }));
  const status = { ...known, waitingOn, warnings: [], summary: null };
  const survey = { epics: [epic], liveRuns: new Set([epic.owner?.run ?? ""]), heartbeatAt: undefined, nowMs };
  const cards = await Promise.all(
    status.waitingOn.map(async (wait) => ({
      ...bareCard(epic, policy, wait),
      ...(await particulars(epic, policy, wait, { diff: async () => [] })),
    })),
  );
  const settings = { policy, artifacts: "docs", humanContact: undefined };
  const notes = [
    ...epicNotes(epic),
    ...registerNotes(epic, epic.verdicts, String),
    ...[...epic.tickets.values()].flatMap((ticket) => ticketNotes(epic, ticket, settings)),
  ];
  return [
    statusText(status),
    summaryOf(epic),
    briefOf(epic, policy, "", new Map()),
    digestOf(
      findingsOf(survey, () => policy),
      nowMs,
    ),
    ...cards.flatMap(({ heading, why, tags, effects }) => [
      heading,
      why,
      ...tags,
      ...Object.values(effects).map(String),
    ]),
    // A verdict's comment has the stored words too, in brackets.
    ...notes.map(({ body, shown = body }) => shown.replace(/\((`[A-Z1_]+` ?)+\)|`RULING`/, "")),
  ];
}

test("the check finds stored spellings and banned words, but not flags or keys", () => {
  const bad = ["T1 is ready-to-merge-child", "`GATE1_REFRESH`", "It crossed no seam."];
  expect(linesWithJargon([...bad, "--seam-budget sets seamBudget", "T1 is blocked"])).toEqual(bad);
});

test.each([1, 2, 3, 4, 5, 6])("no view shows jargon at any moment of the world %i", async (seed) => {
  const world = await simulate(seed);
  const texts = [
    ...eventLines("E1", world.events()),
    ...world.processes.flatMap(({ result }) => (result ? exitText(result) : [])),
  ];
  for (const epic of momentsOf(world)) texts.push(...(await viewsOf(epic, world.policy, world.time.now + WEEK_MS)));
  expect(texts.join("\n")).toContain("ready for you to merge");
  expect(linesWithJargon(texts)).toEqual([]);
});

test("no command's help shows jargon", async () => {
  const program = new Command("drover");
  for (const load of new Set(COMMANDS.values())) (await load()).register(program);
  const helpOf = (command: Command): string[] => [command.helpInformation(), ...command.commands.flatMap(helpOf)];
  expect(linesWithJargon(helpOf(program))).toEqual([]);
});

test("a reworded tracker comment keeps the text that the released stamp was taken from", async () => {
  const world = World.withEpic({ T1: [] }, { mode: "sprint" });
  await world.driveUntil("T1 pr-review");
  const settings = { policy: world.policy, artifacts: "docs", humanContact: undefined };
  expect(ticketNotes(world.epic, world.ticket("T1"), settings)).toContainEqual({
    key: "checkpoint",
    body: "# Lane Checkpoint\n\nState: `child-pr-reviewing`",
    shown: "# Lane Checkpoint\n\nState: in review for merge",
  });
});
