import type { AgentOutcome } from "../agents/contract.js";
import { type LinedUp, lineupOf } from "../agents/lineup.js";
import { openAgent } from "../agents/open.js";
import { TIERS, type Tier } from "../agents/roles.js";
import type { Config } from "../config/config.js";
import { AGENT_STEPS, type AgentStep, isCheckStep } from "../epic/model/steps.js";
import type { Casting } from "../epic/rules/tiers.js";
import { configuredCasting } from "../epic/rules/tiers.js";
import type { Site } from "./build.js";
import { type Finding, failed, passed, unchecked } from "./check.js";

const DECOMPOSE: AgentStep = { role: "decompose", tier: "frontier", fallback: "soft" };

/** One probe for each model of each agent that a role may be given. `epic` is what the probe is told it is for. */
export async function* checkModels(
  config: Config,
  { oneOff, worktree }: Site,
  epic: string,
  root: string,
): AsyncIterable<Finding> {
  const briefing = {
    role: "probe" as const,
    epic: { id: epic, title: "", intent: "" },
    verify: config.verify,
    canon: [],
  };
  const outcomes = new Map<string, AgentOutcome>();
  const reported = new Set<string>();
  for (const { role, tier } of castingsOf(config)) {
    for (const linedUp of lineupOf(config, role, root)) {
      const { id, name, agent } = linedUp;
      const model = agent.models[tier];
      const key = JSON.stringify({ ...agent, models: model });
      if (reported.has(tier + key)) continue;
      reported.add(tier + key);
      const casting = { role, tier, agent: { id, name, model } };
      const outcome = outcomes.get(key) ?? (await oneOff.agent(worktree, briefing, casting));
      outcomes.set(key, outcome);
      yield findingOf(outcome, linedUp, tier, config);
    }
  }
}

function castingsOf({ roles, checks = [], stepUp }: Config): Casting[] {
  const steps = [...Object.entries(AGENT_STEPS), ["decompose", DECOMPOSE] as const];
  const castings = steps.flatMap(([step, usual]): Casting[] => {
    const { role, tier } = configuredCasting(roles, step, usual);
    if (isCheckStep(step)) return checks.flatMap((check) => (check.prompt ? { role, tier: check.tier ?? tier } : []));
    // A plan may raise the standard tier, and a fallback lowers the frontier one.
    const mayBeCapable = tier === "standard" || (tier === "frontier" && usual.fallback);
    return [{ role, tier }, ...(mayBeCapable ? [{ role, tier: "capable" as const }] : [])];
  });
  const above = ({ role, tier }: Casting): Casting[] =>
    TIERS.slice(0, TIERS.indexOf(tier)).map((one) => ({ role, tier: one }));
  return [...castings, ...(stepUp ? castings.flatMap(above) : [])].sort(
    (a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier),
  );
}

function findingOf(outcome: AgentOutcome, { agent, name: which }: LinedUp, tier: Tier, { budget }: Config): Finding {
  const name = `${tier} (${which}, ${agent.models[tier]})`;
  const another = `set "models.${tier}" in drover.yaml to a model that your account has.`;
  if (outcome.kind === "stopped") return unchecked(`${name} was stopped.`);
  if (outcome.kind === "environment")
    return failed(`${name}: ${outcome.error}`, 'Install the agent and log in, or correct "agent" in drover.yaml.');
  if (outcome.kind === "failed") return failed(`${name}: ${outcome.error}`, `Run the agent by hand, or ${another}`);

  const { status, summary, retryAt } = outcome.result;
  if (status === "capacity")
    return failed(
      `${name} is unavailable. ${summary}`.trim(),
      `Wait${retryAt ? ` until ${retryAt}` : ""}, or ${another}`,
    );
  if (status !== "done")
    return failed(
      `${name} answered "${status}". ${summary}`.trim(),
      'Have the agent answer the role probe with "done".',
    );
  if (budget.usd !== undefined && outcome.usage.usd === null) {
    const fix = "Have it report usage.usd, or use budget.tokens or budget.runs.";
    return failed(`${name} reports no cost, so budget.usd cannot be kept.`, fix);
  }
  return passed(`${name} answers. Who pays: ${openAgent(agent).payer}.`);
}
