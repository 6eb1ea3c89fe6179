import type { AgentOutcome, AgentResult } from "../../agents/contract.js";
import { editsOf, type Tier } from "../../agents/roles.js";
import type { Event } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { known, ticketOf } from "../../epic/model/state.js";
import type { Step } from "../../epic/model/steps.js";
import { usdLeft } from "../../epic/rules/budget.js";
import { type Choosing, firstFree, limitOn, nameOf, sparesOf } from "../../epic/rules/fallback.js";
import { type Ending, setback } from "../../epic/rules/outcomes.js";
import { spending } from "../../epic/rules/spending.js";
import { castingOf } from "../../epic/rules/tiers.js";
import { briefingOf } from "../../epic/views/agent-briefing.js";
import type { Briefing } from "../../prompts/briefing.js";
import type { Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";
import { probeSetAside } from "./probe-model.js";

interface Request {
  /** The commit to work at. */
  at: string;
  /** The step whose role and tier the agent gets, if that is not the step that is running. */
  as?: Step;
  /** The tier that one of the team's checks names. */
  tier?: Tier | undefined;
  /** `required` on the epic branch's code. On other code a failure is the agent's to see and mend. */
  setup: "required" | "tried" | "skipped";
  briefing?: Partial<Briefing>;
}

interface Answer {
  /** Set if the agent ran. */
  worktree?: Worktree;
  result?: AgentResult;
  /** Set if the status is `done` or `already-done`. */
  done?: AgentResult;
  /** The events for anything that the step does not take for success. */
  setback(ending: Ending): Event[];
}

/** Runs the step's agent, fresh, in the step's worktree. */
export async function askAgent(run: Run, stepRun: StepRun, request: Request): Promise<Answer> {
  const { ports, config, policy, journal } = run;
  const { ticket, step } = stepRun;
  const { role, tier, steppedUp = false } = castingOf(journal.epic, policy, ticket, request.as ?? step, request.tier);
  const told = briefingOf(journal.epic, policy, role, ticket);
  const lineup = policy.agentsOf(role, tier);
  const choosing = (): Choosing => ({ lineup, by: run.recorder.author, ticket, step, nowMs: ports.clock.now() });
  await probeSetAside(run, stepRun, role, request.at, choosing());
  const agent = firstFree(journal.epic, choosing()) ?? known(lineup[0], `an agent for ${role}`);
  const casting = { role, tier, steppedUp, agent };
  const isReturning = lineup.length > 1 && limitOn(journal.epic, agent, run.recorder.author) !== undefined;
  const answerOf = (outcome: AgentOutcome): Answer => {
    const now = choosing();
    return { setback: (ending) => setback(ending, casting, outcome, sparesOf(ending.epic, now, agent)) };
  };

  const worktree = await run.workspaces.at(stepRun, request.at);
  const setup = request.setup === "skipped" ? undefined : await run.workspaces.setUp(stepRun, worktree, request.at);
  const usage = { tokens: 0, usd: 0 };
  if (setup?.kind === "stopped" || setup?.kind === "environment") return answerOf({ ...setup, usage });
  if (setup?.kind === "failed" && request.setup === "required" && !journal.epic.redBase) {
    const error = `setup fails on the epic branch:\n${setup.output}`;
    const base = ticket === null ? undefined : journal.epic.baseHeld?.sha;
    const blame = await run.workspaces.blameForSetup(stepRun, request.at, base);
    if (blame === "stopped") return answerOf({ kind: "stopped", usage });
    if (blame === "environment") return answerOf({ kind: "environment", error, usage });
    // Only an agent can mend it, and the epic's last verify sees that one does.
    ports.report({ type: "note", text: `${ticket} goes on, since the epic's code is at fault. ${error}` });
  }

  const briefing: Briefing = { ...told, verify: config.verify, ...request.briefing };
  if (briefing.artifactPath && stepRun.ticket)
    await worktree.provide(briefing.artifactPath, ticketOf(journal.epic, stepRun.ticket).draft);
  briefing.artifacts = briefing.ticket && (await artifactsOf(run, worktree, briefing.ticket.id));
  const start = editsOf(casting.role) === "nothing" ? null : request.at;
  const check = briefing.check?.name;
  const bounds = { base: journal.epic.heads[0], usdLeft: usdLeft(journal.epic, policy) };
  const posting = { ...run.workspaces.posting(stepRun, worktree, start), ...bounds, check };
  const outcome = await ports.workers.agent(briefing, casting, posting);
  const signed = lineup.length > 1 && { agent: nameOf(agent) };
  const result = outcome.kind === "result" ? { ...outcome.result, ...signed } : undefined;
  const spent = spending(policy, ticket, casting, outcome, await worktree.ownCommits());
  const isBack = isReturning && result !== undefined && result.status !== "capacity";
  run.recorder.noteSpending(stepRun, [
    ...spent.map((event) => ({ ...event, ...(check && { check }) })),
    ...(isBack ? [{ type: "agent-restored", ticket, agent } as const] : []),
  ]);
  if (signed) run.recorder.remark(stepRun, { ...signed, ...(agent !== lineup[0] && { byFallback: true }) });
  if (result?.concerns?.length) run.recorder.remark(stepRun, { concerns: result.concerns });
  return {
    ...answerOf(outcome),
    worktree,
    result,
    done: result?.status === "done" || result?.status === "already-done" ? result : undefined,
  };
}

async function artifactsOf(run: Run, worktree: Worktree, ticket: string): Promise<Briefing["artifacts"]> {
  const artifacts = [];
  for (const kind of ["spec", "plan"] as const) {
    const path = artifactPath(run.config.artifacts, run.journal.epic, ticket, kind);
    const text = await worktree.read(path);
    if (text) artifacts.push({ kind, path, text });
  }
  return artifacts;
}
