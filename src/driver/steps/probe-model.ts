import type { Event } from "../../epic/model/events.js";
import { briefingOf } from "../../epic/views/agent-briefing.js";
import type { Run } from "../run/run.js";
import { baseTip } from "./preflight.js";
import { spending } from "./run-agent.js";

type Probed = { restored: Event[] } | { restored?: undefined; why: string; retryAt: string | null };

/** Sends the smallest request to the model that parked the epic, but not before its limit is known to reset. */
export async function probe(run: Run, signal: AbortSignal): Promise<Probed> {
  const { ports, policy, config, journal, manifest } = run;
  const { capacity } = journal.epic;
  if (!capacity) return { restored: [] };
  const { role, tier, retryAt } = capacity;
  if (retryAt && Date.parse(retryAt) > ports.clock.now())
    return { why: `The ${tier} model is unavailable until ${retryAt}.`, retryAt };

  // The base's tip is always there to check out. The epic's head is not, after a rewrite.
  const base = baseTip(journal.epic, await journal.refresh());
  await run.commits.fetch();
  const stepRun = { ticket: null, step: "probe" as const, dispatch: ports.id(), signal };
  manifest.setClaim(null);
  const worktree = await run.workspaces.at(stepRun, base);
  const briefing = { ...briefingOf(journal.epic, policy, "probe", null), verify: config.verify };
  const outcome = await ports.workers.agent(briefing, { role, tier }, run.workspaces.posting(stepRun, worktree));
  manifest.setWorker(stepRun.dispatch, null);

  const result = outcome.kind === "result" ? outcome.result : undefined;
  const spent = spending(run, null, { role, tier }, outcome);
  if (result?.status === "done") return { restored: [...spent, { type: "capacity-restored" }] };
  // A refused request is usually free. One that cost something is recorded, so that the budget counts it.
  if (outcome.usage.tokens || outcome.usage.usd)
    await journal.append({ kind: "observer", name: ports.host.name }, () => spent);
  const detail = "error" in outcome ? outcome.error : (result?.summary ?? "");
  return { why: `The ${tier} model is still unavailable. ${detail}`.trim(), retryAt: result?.retryAt ?? null };
}
