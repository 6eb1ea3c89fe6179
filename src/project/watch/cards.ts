import { shortDigest } from "../../digest.js";
import { epicBranch, short, ticketBranch } from "../../epic/model/names.js";
import type { Policy } from "../../epic/model/policy.js";
import { type Epic, known, ticketOf } from "../../epic/model/state.js";
import { canonOf } from "../../epic/rules/canon.js";
import { unresolved } from "../../epic/rules/epic-state.js";
import { graphFaults } from "../../epic/rules/graph.js";
import { isUndecided } from "../../epic/rules/offers.js";
import { leastRuns } from "../../epic/rules/tiers.js";
import { choicesFor, type Occasion } from "../../epic/views/choices.js";
import { summaryOf } from "../../epic/views/pull-request-text.js";
import { messageOf } from "../../errors.js";
import { PLAIN } from "../../plain-names.js";
import type { Card } from "./contract.js";
import type { Evidence } from "./evidence.js";

const HEADINGS: Record<Occasion["kind"], string> = {
  signoff: "Sign the epic off",
  ruling: "Rule on a merge",
  questions: "Answer a question",
  blocked: "Blocked",
  guard: "A guard asks",
  hotfix: "A hotfix",
  hold: "On hold",
  taken: "Being done by hand",
  paused: "Paused",
  leased: "Leased by someone else",
  "needs-worker": "Needs a remote worker",
  review: "Review a pull request",
  capacity: "A model is unavailable",
  budget: "The budget is spent",
  environment: "The environment needs repair",
  "epic-merge": "Merge the epic",
  steer: "Steer it",
};

function digestOf(value: unknown): string {
  return shortDigest(JSON.stringify(value), 24);
}

export function steering(ticket: string): Occasion {
  return { kind: "steer", ticket, why: "", command: "" };
}

/** The part of a card that a click is checked against. It comes from the journal alone, so the append can work it out too. */
export function termsOf(
  epic: Epic,
  policy: Policy,
  occasion: Occasion,
): Pick<Card, "id" | "digest" | "actions" | "effects" | "command"> {
  const { kind, ticket = null, sha = null, why, since = null } = occasion;
  const subject = ticket === null ? undefined : epic.tickets.get(ticket);
  const choices = choicesFor(epic, policy, occasion);
  const effects = Object.fromEntries(choices.map(({ action, effect }) => [action, effect]));
  // The final merge stays one card while the base moves. Any other wait is a new one each time that it begins.
  const about = { "epic-merge": null, steer: subject?.end, blocked: since ?? why }[kind as string] ?? null;
  const id = digestOf([kind, ticket, about ?? (kind === "epic-merge" ? null : [since, sha])]);
  const shown = {
    signoff: kind === "signoff" && partsOf(epic),
    "epic-merge": [sha, since],
    steer: subject?.notes.length,
    guard: [why, subject?.head],
  }[kind as string];
  return {
    id,
    digest: digestOf([id, shown ?? why, effects]),
    actions: choices.map(({ action }) => action),
    effects,
    command: (kind !== "epic-merge" && choices[0]?.command) || occasion.command,
  };
}

function partsOf({ record, tickets }: Epic): [string, string][] {
  return [
    ["the intent", digestOf(record)],
    ...[...tickets].map(([id, ticket]): [string, string] => [id, digestOf(ticket.record)]),
  ];
}

/** A card with no evidence but its cause. */
export function bareCard(epic: Epic, policy: Policy, occasion: Occasion): Card {
  const { kind, ticket = null, sha = null, why, since = null } = occasion;
  const none = { tags: [], fault: null, parts: null, document: null, files: null, diff: null };
  const heading = occasion.nothingToMerge ? "Nothing to merge" : HEADINGS[kind];
  return { kind, ticket, sha, heading, why, since, ...none, ...termsOf(epic, policy, occasion) };
}

/** What a card shows beside its cause. */
export async function particulars(
  epic: Epic,
  policy: Policy,
  wait: Occasion,
  evidence: Evidence,
): Promise<Partial<Card>> {
  const diff = (branch: string, from: string, to: string): Promise<Partial<Card>> =>
    evidence.diff(branch, from, to).then(
      (files) => ({ files, diff: files.flatMap(({ patch, generated }) => (!generated && patch) || []).join("") }),
      (error: unknown) => ({ fault: `The diff cannot be read: ${messageOf(error)}` }),
    );
  switch (wait.kind) {
    case "signoff":
      return ofSignoff(epic, policy);
    case "ruling": {
      const pending = unresolved(epic).find(({ sha }) => sha === wait.sha);
      const { verdict, flags, sha } = known(pending, "the verdict that waits");
      return {
        tags: [PLAIN.verdict[verdict], ...flags.map((flag) => PLAIN.flag[flag]), short(sha)],
        document: { title: "What was signed off", text: baselineOf(epic) },
        ...(await diff(epicBranch(epic), `${sha}^`, sha)),
      };
    }
    case "epic-merge": {
      const { base, sha } = known(epic.finish, "the commit that is ready for the final merge");
      return {
        document: { title: "The summary", text: summaryOf(epic) },
        ...(await diff(epicBranch(epic), base, sha)),
      };
    }
    case "guard": {
      const { id, base, head, offers } = ticketOf(epic, known(wait.ticket, "a ticket that a guard stopped"));
      return base && head && !offers.some(isUndecided) ? diff(ticketBranch(epic, id), base, head) : {};
    }
    default:
      return {};
  }
}

function ofSignoff(epic: Epic, policy: Policy): Partial<Card> {
  const shown = { document: { title: "The intent", text: epic.record.intent }, parts: partsOf(epic) };
  const [broken] = graphFaults(epic);
  if (broken) return { ...shown, fault: `${broken[0]} could never start. ${broken[1]} Correct its blockers first.` };
  const runs = Object.values(leastRuns(epic, policy)).reduce((sum, count) => sum + count);
  const signoff = `Records this intent and the tickets below. They take at least ${runs} agent runs.`;
  return { ...shown, actions: ["signoff"], effects: { signoff } };
}

function baselineOf(epic: Epic): string {
  const approved = canonOf(epic).filter(({ baseline }) => baseline);
  return [epic.record.intent.trim(), ...approved.map(({ id, text }) => `${id}: ${text}`)].join("\n\n");
}
