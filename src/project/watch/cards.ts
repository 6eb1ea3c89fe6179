import { shortDigest } from "../../digest.js";
import { short } from "../../epic/model/names.js";
import type { Policy } from "../../epic/model/policy.js";
import { type Epic, known, subjectOf, ticketOf, type Verdict } from "../../epic/model/state.js";
import { canonOf } from "../../epic/rules/canon.js";
import { unresolved } from "../../epic/rules/epic-state.js";
import { isUndecided } from "../../epic/rules/offers.js";
import { leastRuns } from "../../epic/rules/tiers.js";
import { summaryOf } from "../../epic/views/pull-request-text.js";
import type { Status } from "../../epic/views/status.js";
import { PLAIN } from "../../plain-names.js";
import type { Card } from "./contract.js";

type Wait = Status["waitingOn"][number];

type ReadDiff = (from: string, to: string) => Promise<string>;

const HEADINGS: Record<Wait["kind"], string> = {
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
  review: "Review a pull request",
  capacity: "A model is unavailable",
  budget: "The budget is spent",
  environment: "The environment needs repair",
  "epic-merge": "Merge the epic",
};

export async function cardOf(epic: Epic, policy: Policy, wait: Wait, readDiff: ReadDiff): Promise<Card> {
  const { kind, ticket = null, sha = null, why, since = null, command } = wait;
  const signed = kind === "signoff" && [epic.record, [...epic.tickets.values()].map(({ id, record }) => [id, record])];
  return {
    // A ticket can be blocked for several reasons at once, and only a halt has a time.
    id: digestOf([kind, ticket, kind === "ruling" && sha, kind === "blocked" && !since && why]),
    digest: digestOf([wait, signed]),
    kind,
    ticket,
    sha,
    heading: HEADINGS[kind],
    why,
    since,
    command,
    tags: [],
    document: null,
    diff: null,
    actions: [],
    effects: {},
    ...(await particulars(epic, policy, wait, readDiff)),
  };
}

function digestOf(value: unknown): string {
  return shortDigest(JSON.stringify(value), 24);
}

async function particulars(epic: Epic, policy: Policy, wait: Wait, readDiff: ReadDiff): Promise<Partial<Card>> {
  switch (wait.kind) {
    case "signoff": {
      const runs = Object.values(leastRuns(epic, policy)).reduce((sum, count) => sum + count);
      const signoff = `Records this intent and the tickets below. They take at least ${runs} agent runs.`;
      return {
        document: { title: "The intent", text: epic.record.intent },
        actions: ["signoff"],
        effects: { signoff },
      };
    }
    case "ruling": {
      const pending = unresolved(epic).find(({ sha }) => sha === wait.sha);
      const entry = known(pending, "the verdict that waits");
      return {
        tags: [PLAIN.verdict[entry.verdict], ...entry.flags.map((flag) => PLAIN.flag[flag]), short(entry.sha)],
        document: { title: "What was signed off", text: baselineOf(epic) },
        diff: await readDiff(`${entry.sha}^`, entry.sha),
        actions: ["approve", "reject", "redirect"],
        effects: rulingEffects(entry),
      };
    }
    case "epic-merge": {
      const { base, sha } = known(epic.finish, "the commit that is ready for the final merge");
      const revise = "Makes a corrective ticket.";
      const document = { title: "The summary", text: summaryOf(epic) };
      return { document, diff: await readDiff(base, sha), actions: ["revise"], effects: { revise } };
    }
    case "blocked": {
      const { halt, objections } = subjectOf(epic, wait.ticket ?? null);
      if (halt?.why !== wait.why) return { actions: [] };
      if (!objections.some(({ action }) => action === "refuse")) return { actions: ["unblock"] };
      return {
        actions: ["unblock", "allow"],
        effects: { allow: "Lets through what the guard refused, even a secret." },
      };
    }
    case "guard": {
      const { base, head, offers } = ticketOf(epic, known(wait.ticket, "a ticket that a guard stopped"));
      const effects = {
        allow: "Lets exactly this through.",
        unblock: "Sends the work back to its author, to do without it.",
      };
      const diff = base && head && !offers.some(isUndecided) ? await readDiff(base, head) : null;
      return { diff, actions: ["allow", "unblock"], effects };
    }
    case "questions":
      return { actions: ["answer"] };
    case "hold": {
      const lift = subjectOf(epic, wait.ticket ?? null).halt
        ? "This also clears its block or its open question."
        : undefined;
      return { actions: ["lift"], effects: { lift } };
    }
    case "paused":
      return { actions: ["resume"] };
    default:
      return {};
  }
}

function baselineOf(epic: Epic): string {
  const approved = canonOf(epic).filter(({ baseline }) => baseline);
  return [epic.record.intent.trim(), ...approved.map(({ id, text }) => `${id}: ${text}`)].join("\n\n");
}

function rulingEffects({ flags }: Verdict): Card["effects"] {
  const amends = flags.includes("GATE1_AMENDMENT");
  return {
    approve: amends
      ? "The verdict stands, and its decisions count as signed off."
      : "The decisions count as signed off.",
    reject: amends
      ? "A corrective ticket undoes the contradiction."
      : "The decisions are withdrawn, and their unmerged tickets get new specs.",
    redirect: "Rejects it, with a corrective ticket of this scope.",
  };
}
