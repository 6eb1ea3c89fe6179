import type { Role } from "../../agents/roles.js";
import type { AgentRef, Event } from "../../epic/model/events.js";
import { type Epic, known, type Limit } from "../../epic/model/state.js";
import { isActive, isReadyToMerge } from "../../epic/rules/epic-state.js";
import { type Choosing, dueProbe, earliest, isProbeDue, limitOn } from "../../epic/rules/fallback.js";
import { isCurrent } from "../../epic/rules/outcomes.js";
import { spending } from "../../epic/rules/spending.js";
import type { Casting } from "../../epic/rules/tiers.js";
import { briefingOf } from "../../epic/views/agent-briefing.js";
import { commandLine } from "../../words.js";
import type { Run } from "../run/run.js";
import type { Site, StepRun } from "../run/workspaces.js";
import { baseTip } from "./preflight.js";

type Probed = { restored: Event[] } | { restored?: undefined; why: string; retryAt: string | null };

interface Reply {
  /** A refused request is usually free. One that cost something is recorded, so that the budget counts it. */
  spent: Event[];
  /** Set unless the agent answered. */
  refusal?: { why: string; retryAt: string | null };
}

/** The smallest request that shows whether an agent has capacity. */
async function send(run: Run, site: Site, sha: string, casting: Casting & { agent: AgentRef }): Promise<Reply> {
  const { ports, policy, config, journal } = run;
  const worktree = await run.workspaces.at(site, sha);
  const briefing = { ...briefingOf(journal.epic, policy, "probe", null), verify: config.verify };
  const outcome = await ports.workers.agent(briefing, casting, run.workspaces.posting(site, worktree));
  run.manifest.setWorker(site.dispatch, null);

  const result = outcome.kind === "result" ? outcome.result : undefined;
  const spent = spending(policy, site.ticket, casting, outcome);
  if (result?.status === "done") return { spent };
  const why = "error" in outcome ? outcome.error : (result?.summary ?? "");
  const wasFree = !outcome.usage.tokens && !outcome.usage.usd;
  return { spent: wasFree ? [] : spent, refusal: { why, retryAt: result?.retryAt ?? null } };
}

/** Before a step goes to a fallback: probes each better agent that is due for it, and records what it said. */
export async function probeSetAside(
  run: Run,
  stepRun: StepRun,
  role: Role,
  sha: string,
  choosing: Choosing,
): Promise<void> {
  const { journal, policy, ports, recorder } = run;
  const { ticket } = stepRun;
  for (let limit = dueProbe(journal.epic, choosing); limit; limit = dueProbe(journal.epic, choosing)) {
    const { tier, agent: refused } = limit;
    const agent = policy.agentsOf(role, tier).find(({ id }) => id === refused.id) ?? refused;
    const { spent, refusal } = await send(run, { ...stepRun, dispatch: ports.id() }, sha, { role, tier, agent });
    if (stepRun.signal.aborted) return;
    const news: Event = refusal
      ? { type: "agent-limited", ticket, step: null, tier, agent, ...refusal }
      : { type: "agent-restored", ticket, agent };
    const events = [...spent, news];
    const mayWrite = (epic: Epic): boolean => isCurrent(epic, stepRun) && !recorder.isOutrun(epic, events);
    if (!(await recorder.append((epic) => (mayWrite(epic) ? events : [])))) return;
  }
}

/**
 * For a parked epic: probes the agent that was refused or, with fallbacks, each one in turn. None is asked before its
 * limit is known to reset.
 */
export async function probe(run: Run, signal: AbortSignal): Promise<Probed> {
  const { ports, policy, journal } = run;
  const { capacity } = journal.epic;
  if (!capacity) return { restored: [] };
  // The ticket that was refused has been cancelled. Left in place, its park would keep the epic from being verified again.
  if (isReadyToMerge(journal.epic)) return { restored: [{ type: "capacity-restored" }] };
  if (!isActive(journal.epic)) return { restored: [] };
  const { role, tier } = capacity;
  const observer = { kind: "observer", name: ports.host.name } as const;
  const lineup = policy.agentsOf(role, tier);
  const hasFallback = lineup.length > 1;
  // The first release did not record which agent it was.
  const { id } = capacity.agent ?? known(lineup[0], `an agent for ${role}`);
  const refused = lineup.find((agent) => agent.id === id) ?? known(capacity.agent, "the agent that was refused");
  const limitOf = (agent: AgentRef): Pick<Limit, "retryAt" | "at"> | undefined =>
    (hasFallback ? limitOn(journal.epic, agent, observer) : undefined) ?? (agent === refused ? capacity : undefined);
  const agents = hasFallback ? lineup : [refused];
  const isAhead = (time: string | null | undefined): boolean => !!time && Date.parse(time) > ports.clock.now();
  const resets = (): (string | null | undefined)[] => agents.map((agent) => limitOf(agent)?.retryAt);
  const restored = (agent: AgentRef, spent: Event[]): Probed => {
    const { retryAt, why } = capacity;
    // A park from before the fallbacks were set has no limit on record.
    const isUnrecorded = hasFallback && agent !== refused && !limitOn(journal.epic, refused, observer);
    const events: Event[] = [...spent];
    if (isUnrecorded)
      events.push({ type: "agent-limited", ticket: null, step: null, tier, agent: refused, retryAt, why });
    if (limitOn(journal.epic, agent, observer)) events.push({ type: "agent-restored", ticket: null, agent });
    return { restored: [...events, { type: "capacity-restored" }] };
  };

  let last: Reply["refusal"];
  for (const agent of agents) {
    const limit = limitOf(agent);
    if (!limit) return restored(agent, []);
    const isDue = limit.retryAt ? !isAhead(limit.retryAt) : isProbeDue(limit, ports.clock.now());
    // A drive that waits for another agent's reset comes here at each poll, so it sends only the probes that are due.
    if (!isDue && resets().some(Boolean)) continue;

    // The base's tip is always there to check out. The epic's head is not, after a rewrite.
    const base = baseTip(journal.epic, await journal.refresh());
    await run.commits.fetch();
    run.manifest.setClaim(null);
    const site = { ticket: null, step: "probe" as const, dispatch: ports.id(), signal };
    const { spent, refusal } = await send(run, site, base, { role, tier, agent });
    if (!refusal) return restored(agent, spent);
    const isNews = hasFallback && !signal.aborted && (isDue || refusal.retryAt);
    const news: Event[] = isNews ? [{ type: "agent-limited", ticket: null, step: null, tier, agent, ...refusal }] : [];
    await journal.append(observer, () => [...spent, ...news]);
    last = refusal;
  }
  const retryAt = earliest([...resets(), last?.retryAt].filter(isAhead));
  const state = last ? `is still unavailable. ${last.why}`.trim() : `is unavailable until ${retryAt}.`;
  const way = `drover.yaml no longer names the agent that was refused (${refused.name}). To go on with the one that it names: ${commandLine("drover", "unblock", journal.epic.id)}`;
  return { why: `The ${tier} model ${state}${hasFallback || lineup.includes(refused) ? "" : ` ${way}`}`, retryAt };
}
