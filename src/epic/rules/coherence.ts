import type { AgentResult } from "../../agents/contract.js";
import { DroverError } from "../../errors.js";
import type { Event } from "../model/events.js";
import { short } from "../model/names.js";
import type { Policy } from "../model/policy.js";
import { type Epic, known, unfinished, type Verdict } from "../model/state.js";
import { canonOf, revertedMerges } from "./canon.js";
import { corrective } from "./correctives.js";
import { blockersOf } from "./ticket-state.js";

type Judgement = Omit<Verdict, "at" | "seq" | "ruling">;

/** A verdict on a merge, and all of its effects. */
export function judged(epic: Epic, policy: Policy, merge: Epic["unjudged"][number], result: AgentResult): Event[] {
  const verdict = {
    sha: merge.sha,
    verdict: known(result.verdict, "a verdict"),
    flags: [...new Set(result.flags)],
    summary: result.summary,
    findings: result.findings,
    decisions: result.decisions ?? [],
    affects: result.affects ?? [],
    ...(result.agent && { agent: result.agent }),
  };
  if (verdict.flags.includes("GATE1_AMENDMENT")) return [{ type: "verdict", ...verdict, delta: [] }];
  const effects = route(epic, policy, { ...verdict, ticket: merge.ticket, delta: [] }, false);
  const added = effects.filter((event) => event.type === "decided");
  const kept = canonOf(epic).filter(({ id, baseline }) => !baseline && !added.some((d) => d.supersedes.includes(id)));
  const delta = verdict.flags.length > 0 ? [...kept, ...added].map(({ id, affects }) => ({ id, affects })) : [];
  return [{ type: "verdict", ...verdict, delta }, ...effects];
}

function route(epic: Epic, policy: Policy, entry: Judgement, approved: boolean): Event[] {
  if (entry.verdict === "MATERIAL_DRIFT") return correct(epic, policy, entry, "drift", "");
  const diverges = entry.verdict === "LEGITIMATE_DIVERGENCE";
  const inForce = new Set(canonOf(epic).map(({ id }) => id));
  const decided = entry.decisions.map(
    ({ text, supersedes, affects }, index): Event => ({
      type: "decided",
      id: `D${epic.decisions.length + index + 1}`,
      text,
      supersedes: diverges || approved ? supersedes.filter((id) => inForce.has(id)) : [],
      affects: affects.length > 0 ? affects : entry.affects,
      baseline: approved,
    }),
  );
  const reason = [`${short(entry.sha)} changed a decision.`, entry.summary, ...entry.decisions.map(({ text }) => text)];
  return diverges ? [...decided, ...sendBack(epic, entry.affects, reason.filter(Boolean).join("\n"))] : decided;
}

function sendBack(epic: Epic, ids: string[], reason: string): Event[] {
  const affected = unfinished(epic).filter(({ id }) => ids.includes(id));
  return affected.map(({ id }) => ({ type: "sent-back", ticket: id, reason, demoted: false }));
}

function correct(epic: Epic, policy: Policy, entry: Judgement, cause: "drift" | "ruling", scope: string): Event[] {
  const { sha, ticket, affects } = entry;
  const blocked = unfinished(epic).filter((t) => affects.includes(t.id) || (ticket && blockersOf(t).includes(ticket)));
  const origin = ticket ? `${ticket} (${short(sha)})` : short(sha);
  const lead = cause === "drift" ? `${origin} drifted from the epic's decisions.` : `A person ruled against ${origin}.`;
  const findings = entry.findings.map((finding) => `- ${finding}`).join("\n");
  const events = corrective(epic, policy, sha, {
    cause,
    title: `Correct ${origin}`,
    description: [lead, scope && `Scope: ${scope}`, entry.summary, findings].filter(Boolean).join("\n\n"),
    blocks: blocked.map(({ id }) => id),
    // A person's ruling starts a new chain.
    depth: cause === "drift" && ticket ? (epic.tickets.get(ticket)?.corrective?.depth ?? 0) + 1 : 1,
  });
  // It would mend work that a person has already ordered out.
  const [created] = events;
  const isMoot = ticket && created?.type === "corrective-created" && revertedMerges(epic).has(sha);
  return isMoot ? [...events, { type: "held", ticket: created.ticket, builtOn: ticket }] : events;
}

/** A ruling (`approve`, `reject` or `redirect:SCOPE`) and all of its effects. The same one again has none. */
export function ruled(epic: Epic, policy: Policy, sha: string, words: string): Event[] {
  const [, word = "", scope = ""] = /^(approve$|reject$|redirect(?=:\s*\S)):?\s*(.*)$/is.exec(words.trim()) ?? [];
  if (!word) throw new DroverError("usage", `"${words}" is not a ruling.`, "Say approve, reject or redirect:SCOPE.");
  const ruling = scope ? `redirect:${scope}` : word.toLowerCase();
  const entry = epic.verdicts.findLast((verdict) => verdict.sha === sha && verdict.flags.length > 0);
  if (!entry) {
    throw new DroverError("usage", `${short(sha)} does not wait for a ruling.`, "`drover status` lists what does.");
  }
  if (entry.ruling === ruling) return [];
  if (entry.ruling !== null) {
    const hint = "A ruling is final. Ask for a change with `drover revise`.";
    throw new DroverError("usage", `${short(sha)} was already ruled: ${entry.ruling}.`, hint);
  }
  return [{ type: "ruled", sha, ruling }, ...effectsOf(epic, policy, entry, ruling === "approve", scope)];
}

function effectsOf(epic: Epic, policy: Policy, entry: Verdict, approved: boolean, scope: string): Event[] {
  if (entry.flags.includes("GATE1_AMENDMENT")) {
    if (approved) return route(epic, policy, entry, true);
    return correct(epic, policy, entry, "ruling", scope || "undo what contradicts the signed-off intent");
  }
  const ids = entry.delta.map(({ id }) => id);
  if (approved) return [{ type: "baselined", ids }];
  const affects = [...entry.affects, ...entry.delta.flatMap((decision) => decision.affects)];
  return [
    { type: "withdrawn", ids, restored: replacedBy(epic, ids) },
    ...sendBack(epic, affects, `A person withdrew the decisions ${ids.join(", ")}.`),
    ...(scope ? correct(epic, policy, { ...entry, affects }, "ruling", scope) : []),
  ];
}

/** The baseline's decisions that these replaced, directly or through others of the delta. */
function replacedBy(epic: Epic, ids: string[]): string[] {
  const reached = new Set(ids);
  for (const decision of epic.decisions.toReversed()) {
    if (reached.has(decision.id) && !decision.baseline) for (const id of decision.supersedes) reached.add(id);
  }
  return epic.decisions.filter(({ id, baseline }) => baseline && reached.has(id)).map(({ id }) => id);
}
