import { DroverError } from "../../errors.js";
import { commandLine } from "../../words.js";
import type { Choice, ChoiceAction } from "../model/choice.js";
import type { Event } from "../model/events.js";
import { short } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, subjectOf } from "../model/state.js";
import { ruled } from "../rules/coherence.js";
import { type Command, commanded } from "../rules/commands.js";
import { effectOf } from "./effects.js";
import type { Wait } from "./waits.js";

/** What a person can decide about: a wait, or (`steer`) a ticket that asks nothing of them. */
export type Occasion = Omit<Wait, "kind" | "key"> & { kind: Wait["kind"] | "steer" };

type Order = Command | { command: "rule-coherence"; sha: string; ruling: string };

const SOME_TEXT = "…";

/** The order behind each button, with the person's text in it. Each settles this occasion and no other. */
export function ordersFor(epic: Epic, occasion: Occasion, text: string): Partial<Record<ChoiceAction, Order>> {
  const { kind, ticket, sha = "", why } = occasion;
  const id = ticket ?? "";
  const unblock: Order = { command: "unblock", ticket, note: text.trim(), only: "block" };
  const allow: Order = { command: "allow", ticket: id };
  const rule = (ruling: string): Order => ({ command: "rule-coherence", sha, ruling });
  switch (kind) {
    case "ruling":
      return { approve: rule("approve"), reject: rule("reject"), redirect: rule(`redirect:${text}`) };
    case "epic-merge":
      return { revise: { command: "revise", text } };
    case "blocked": {
      const { halt, objections } = subjectOf(epic, ticket ?? null);
      // A fault of the graph is mended in the tickets.
      if (halt?.why !== why) return {};
      return objections.some(({ action }) => action === "refuse") ? { unblock, allow } : { unblock };
    }
    case "guard":
      return { allow, unblock };
    case "questions":
      return { answer: { command: "answer", ticket: id, text } };
    case "hold":
      return { lift: { command: "unblock", ticket, only: "hold" } };
    case "paused":
      return { resume: { command: "resume" } };
    case "steer": {
      const tell = { command: "tell", ticket: id, text } as const;
      return { tell, "tell-now": { ...tell, now: true }, revert: { command: "revert", ticket: id } };
    }
    default:
      return {};
  }
}

export function eventsOf(epic: Epic, policy: Policy, order: Order): Event[] {
  if (order.command === "rule-coherence") return ruled(epic, policy, order.sha, order.ruling);
  return commanded(epic, policy, order, new Map());
}

/** Each order is tried on the epic, so what is said of it is what it would do. One that the rule refuses is left out. */
export function choicesFor(epic: Epic, policy: Policy, occasion: Occasion): Choice[] {
  const effectOfOrder = (order: Order): string => {
    try {
      return effectOf(epic, eventsOf(epic, policy, order));
    } catch (error) {
      if (error instanceof DroverError) return "";
      throw error;
    }
  };
  return Object.entries(ordersFor(epic, occasion, SOME_TEXT)).flatMap(([action, order]) => {
    const effect = effectOfOrder(order);
    const plain = order.command === "unblock" ? { ...order, only: undefined } : order;
    const shortest = plain === order || effectOfOrder(plain) === effect ? plain : order;
    return effect ? { action: action as ChoiceAction, command: lineOf(epic, shortest), effect } : [];
  });
}

function lineOf({ id }: Epic, order: Order): string {
  if (order.command === "rule-coherence")
    return `${commandLine("drover", order.command, short(order.sha))} ${order.ruling.replace(SOME_TEXT, "SCOPE")}`;
  return [
    commandLine("drover", order.command, id, ...("ticket" in order && order.ticket ? [order.ticket] : [])),
    "text" in order && `"${SOME_TEXT}"`,
    "only" in order && order.only && `--only ${order.only}`,
    "now" in order && "--now",
  ]
    .filter(Boolean)
    .join(" ");
}
