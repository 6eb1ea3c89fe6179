import type { AgentOutcome, AgentResult } from "../../agents/contract.js";
import { editsOf, type Tier } from "../../agents/roles.js";
import { type Event, type EventOf, MOST_SPENT } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import type { Step } from "../../epic/model/steps.js";
import { usdLeft } from "../../epic/rules/budget.js";
import { type Ending, setback } from "../../epic/rules/outcomes.js";
import { type Casting, castingOf } from "../../epic/rules/tiers.js";
import { briefingOf } from "../../epic/views/agent-briefing.js";
import type { Briefing } from "../../prompts/briefing.js";
import type { Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import type { StepRun } from "../run/workspaces.js";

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
  const casting = castingOf(journal.epic, policy, stepRun.ticket, request.as ?? stepRun.step, request.tier);
  const told = briefingOf(journal.epic, policy, casting.role, stepRun.ticket);
  const answerOf = (outcome: AgentOutcome): Answer => ({
    setback: (ending) => setback(ending, casting, outcome),
  });

  const worktree = await run.workspaces.at(stepRun, request.at);
  const setup = request.setup === "skipped" ? undefined : await run.workspaces.setUp(stepRun, worktree, request.at);
  const usage = { tokens: 0, usd: 0 };
  if (setup?.kind === "stopped" || setup?.kind === "environment") return answerOf({ ...setup, usage });
  if (setup?.kind === "failed" && request.setup === "required" && !journal.epic.redBase) {
    return answerOf({ kind: "environment", error: `setup fails on the epic branch:\n${setup.output}`, usage });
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
  const result = outcome.kind === "result" ? outcome.result : undefined;
  const spent = spending(run, stepRun.ticket, casting, outcome, await worktree.ownCommits());
  run.recorder.noteSpending(stepRun, check ? spent.map((event) => ({ ...event, check })) : spent);
  if (result?.concerns?.length) run.recorder.remark(stepRun, { concerns: result.concerns });
  return {
    ...answerOf(outcome),
    worktree,
    result,
    done: result?.status === "done" || result?.status === "already-done" ? result : undefined,
  };
}

/** The record of an agent's run. There is none if the agent could not start, and so cost nothing. */
export function spending(
  { config }: Pick<Run, "config">,
  ticket: string | null,
  casting: Casting,
  outcome: AgentOutcome,
  commits: string[] = [],
): EventOf<"spent">[] {
  const { tokens, usd } = outcome.usage;
  if (outcome.kind === "environment" && !tokens && !usd && commits.length === 0) return [];
  const model = config.roles[casting.role].agent.models[casting.tier];
  const answered = outcome.kind === "result" && outcome.result.status !== "capacity";
  const unpriced = answered && usd === null && config.budget.usd !== undefined;
  const amounts = { tokens: Math.min(tokens, MOST_SPENT), usd: Math.min(usd ?? 0, MOST_SPENT) };
  return [
    {
      type: "spent",
      ticket,
      ...casting,
      model,
      ...amounts,
      ...(unpriced && { unpriced }),
      ...(commits.length > 0 && { commits }),
    },
  ];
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
