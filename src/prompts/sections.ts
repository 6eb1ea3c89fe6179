import { stripVTControlCharacters } from "node:util";
import type { Briefing } from "./briefing.js";
import { fenced, fencedEnds, fencedList, fencedStart } from "./fence.js";

/** In characters. A worker has no other copy of the ticket, the intent or a person's answer, so the largest fits whole. */
const LIMITS = { request: 270_000, notes: 105_000, list: 40_000, artifact: 24_000, diff: 48_000, failure: 16_000 };

const ASK = "If the work depends on what is missing, return `questions` and ask for it.";

type Section = [heading: string, ...parts: string[]];

/** The briefing as Markdown. What this step must act on comes last, nearest to the answer. */
export function renderBriefing(briefing: Briefing): string {
  const sections = [
    place,
    epic,
    canon,
    tickets,
    ticket,
    artifacts,
    diff,
    unjudged,
    verify,
    accounts,
    guards,
    notes,
    task,
  ].flatMap((of) => of(briefing));
  return sections.map(([heading, ...parts]) => [`## ${heading}`, ...parts].join("\n\n")).join("\n\n");
}

function place({ folder }: Briefing): Section[] {
  if (!folder) return [];
  const paths =
    "Your own paths, and the `files` of tickets, count from that folder. Diffs, and what the guards and git hooks say, name files from the top of the repository.";
  return [["Where you are", "You start in the folder of one project in a larger repository:", fenced(folder), paths]];
}

function epic({ epic }: Briefing): Section[] {
  return [["The epic's intent", fencedStart(`${epic.id}: ${epic.title}\n\n${epic.intent}`, LIMITS.request, ASK)]];
}

function canon({ canon }: Briefing): Section[] {
  const part = (heading: string, baseline: boolean): Section[] => {
    const newestFirst = canon.filter((decision) => decision.baseline === baseline).reverse();
    const items = newestFirst.map(({ id, text }) => `${id}: ${text}`);
    return listed(heading, items, "The merged code shows these decisions.");
  };
  return [
    ...part("The canon: decisions that people approved (the baseline)", true),
    ...part("The canon: decisions made since, and also in force (the delta)", false),
  ];
}

function tickets({ tickets = [] }: Briefing): Section[] {
  const isOver = (state: string): number => Number(state === "merged" || state === "cancelled");
  const items = tickets
    .toSorted((a, b) => isOver(a.state) - isOver(b.state))
    .map(({ id, title, description, state, blockedBy, files }) => {
      const facts = `state: ${state}; blocked by: ${blockedBy.join(", ") || "none"}; files: ${files.join(", ") || "unknown"}`;
      return `${id}: ${title}\n${facts}\n${description}`;
    });
  return listed(
    "The epic's tickets",
    items,
    "For a ticket's spec and plan, see `git ls-files '*.spec.md' '*.plan.md'`.",
  );
}

function ticket({ ticket }: Briefing): Section[] {
  if (!ticket) return [];
  return [["The ticket", fencedStart(`${ticket.id}: ${ticket.title}\n\n${ticket.description}`, LIMITS.request, ASK)]];
}

function artifacts({ artifacts = [] }: Briefing): Section[] {
  return artifacts.map(({ kind, path, text }) => [
    `The ${kind}, from ${JSON.stringify(path)}`,
    fencedStart(text, LIMITS.artifact, `Read the rest in ${JSON.stringify(path)}.`),
  ]);
}

function diff({ diff }: Briefing): Section[] {
  if (!diff) return [];
  const command = `git diff ${diff.from} ${diff.to}`;
  const rest = `List the files with \`${command} --stat\`, and read each with \`${command} -- PATH\`.`;
  const lead = `\`${command}\` shows all of it. The copy here lists every file, leaves out generated ones, and may cut long ones.`;
  // The list of files at its top takes no room from the patches.
  const list = /^(?:[^\n]* \|[^\n]*\n)*/.exec(diff.text)?.[0] ?? "";
  return [["The change so far", lead, fencedStart(diff.text, LIMITS.diff + list.length, rest)]];
}

function unjudged({ unjudged = [] }: Briefing): Section[] {
  const items = unjudged.map(({ ticket, sha }) => `${ticket ?? "A person's commit"}: git diff ${sha}^1 ${sha}`);
  const lead =
    "These land before this change, and are in your worktree. Others are judging them now, so the canon lacks their decisions. Judge only this change, and how it fits with them.";
  return listed("Earlier merges that have no verdict yet", items, "`git log --first-parent` lists them.").map(
    ([heading, ...parts]) => [heading, lead, ...parts],
  );
}

function verify({ verify, commands = [], protect = [] }: Briefing): Section[] {
  return [
    ["The verify command", "It runs through the shell, from the folder that you start in.", fenced(verify)],
    ...listed(
      "The team's checks, which run in the same way after it",
      commands.map(({ name, run }) => `${name}: ${run}`),
      "`checks` in drover.yaml lists them all.",
    ),
    ...listed(
      "More protected paths, from the top of the repository",
      protect,
      "`protect` in drover.yaml lists them all.",
    ),
  ];
}

function accounts({ reports = [], concerns = [], ignored = [], earlier = [], alreadyDone }: Briefing): Section[] {
  const rest = "Judge by the work itself.";
  const rounds = earlier.flatMap(({ findings, answer }, round) => [
    ...findings.map((finding, index) => `Review ${round + 1}, finding ${index + 1}: ${finding}`),
    `The answer to review ${round + 1}: ${answer || "none was given"}`,
  ]);
  const sections = [
    ...listed("What the authors say of their work", reports, rest),
    ...listed("Concerns that agents raised", concerns, rest),
    ...listed("New source files that an ignore rule keeps out of the change", ignored, rest),
    ...listed("Earlier findings, and their answers", rounds, rest),
  ];
  const claim =
    "The implementer changed nothing, and says that all of the ticket's work is already in this worktree. Check each requirement in the code, and run its tests. Return `done` only if all of it is there: the ticket then ends with no change. Otherwise return `findings`, with what is missing.";
  return alreadyDone ? [...sections, ["There is no change to review", claim]] : sections;
}

function guards({ guardQuestions = [] }: Briefing): Section[] {
  const ask =
    "Rules in code found these in the change. Answer each question from the diff, and make a finding of any that the ticket does not justify.";
  return listed("Questions from the guards", guardQuestions, "Look for more of the same in the diff.").map(
    ([heading, ...parts]) => [heading, ask, ...parts],
  );
}

function notes({ notes = [] }: Briefing): Section[] {
  return listed(
    "Notes, answers, and reasons why it was sent back, the latest first",
    notes.toReversed(),
    ASK,
    LIMITS.notes,
  );
}

function task({ makeups = [], conflicts = [], findings = [], lastFailure, artifactPath }: Briefing): Section[] {
  const owed = makeups.map(({ ticket, sha }) => `${ticket}: git diff ${sha}^1 ${sha}`);
  const numbered = findings.map((finding, index) => `${index + 1}. ${finding}`);
  const sections = [
    ...listed("Merges that are owed a review", owed, "`git log --first-parent --merges` lists every merge."),
    ...listed("Files in conflict", conflicts, "`git grep -l '^<<<<<<< '` lists those with markers."),
    ...listed("Findings of the last review", numbered, "Settle these; the next review will raise what is left."),
  ];
  if (lastFailure) {
    const rest = "If it is the output of a command, run that command to see all of it.";
    sections.push(["The last failure", fencedEnds(stripVTControlCharacters(lastFailure), LIMITS.failure, rest)]);
  }
  if (artifactPath) sections.push(["The file to write", fenced(artifactPath)]);
  return sections;
}

function listed(heading: string, items: string[], rest: string, limit = LIMITS.list): Section[] {
  return items.length > 0 ? [[heading, fencedList(items, limit, rest)]] : [];
}
