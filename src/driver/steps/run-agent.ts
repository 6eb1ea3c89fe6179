import type { AgentOutcome, AgentResult } from "../../agents/contract.js";
import { editsOf } from "../../agents/roles.js";
import { type Event, MOST_SPENT } from "../../epic/model/events.js";
import { artifactPath } from "../../epic/model/names.js";
import { ticketOf } from "../../epic/model/state.js";
import type { Step } from "../../epic/model/steps.js";
import { type Ending, setback } from "../../epic/rules/outcomes.js";
import { type Casting, castingOf } from "../../epic/rules/tiers.js";
import { briefingOf } from "../../epic/views/agent-briefing.js";
import type { Briefing } from "../../prompts/briefing.js";
import type { Worktree } from "../ports.js";
import type { Run } from "../run/run.js";
import { posting, setUp, worktreeAt } from "../run/workspaces.js";
import type { Job } from "./finish.js";

interface Request {
  /** The commit to work at. */
  at: string;
  /** The agent's step, where it is not the job's own. */
  as?: Step;
  /** `required` on the epic branch's code. On other code a failure is the agent's to see and mend. */
  setup: "required" | "tried" | "skipped";
  briefing?: Partial<Briefing>;
}

export interface Answer {
  /** There if the agent ran. */
  worktree?: Worktree;
  result?: AgentResult;
  /** There if the status is `done`. */
  done?: AgentResult;
  spent: Event[];
  /** The events for anything that the step does not take for success. */
  setback(ending: Ending): Event[];
}

/** Runs the step's agent, fresh, in the job's worktree. */
export async function askAgent(run: Run, job: Job, request: Request): Promise<Answer> {
  const { ports, config, policy, journal } = run;
  const casting = castingOf(journal.epic, policy, job.ticket, request.as ?? job.step);
  const told = briefingOf(journal.epic, policy, casting.role, job.ticket);
  const answerOf = (outcome: AgentOutcome): Answer => ({
    spent: [],
    setback: (ending) => setback(ending, casting, outcome),
  });

  const worktree = await worktreeAt(run, job, request.at);
  const setup = request.setup === "skipped" ? undefined : await setUp(run, job, worktree, request.at);
  const usage = { tokens: 0, usd: 0 };
  if (setup?.kind === "stopped" || setup?.kind === "environment") return answerOf({ ...setup, usage });
  if (setup?.kind === "failed" && request.setup === "required") {
    return answerOf({ kind: "environment", error: `setup fails on the epic branch:\n${setup.output}`, usage });
  }

  const briefing: Briefing = { ...told, verify: config.verify, ...request.briefing };
  if (briefing.artifactPath && job.ticket)
    await worktree.provide(briefing.artifactPath, ticketOf(journal.epic, job.ticket).draft);
  briefing.artifacts = briefing.ticket && (await artifactsOf(run, worktree, briefing.ticket.id));
  const start = editsOf(casting.role) === "nothing" ? null : request.at;
  const outcome = await ports.workers.agent(briefing, casting, posting(run, job, worktree, start));
  const result = outcome.kind === "result" ? outcome.result : undefined;
  const spent = spending(run, job.ticket, casting, outcome);
  run.unrecorded.set(job.dispatch, spent);
  return {
    ...answerOf(outcome),
    worktree,
    result,
    done: result?.status === "done" ? result : undefined,
    spent,
  };
}

/** The record of an agent's run. There is none if the agent could not start, and so cost nothing. */
export function spending({ config }: Run, ticket: string | null, casting: Casting, outcome: AgentOutcome): Event[] {
  const { tokens, usd } = outcome.usage;
  if (outcome.kind === "environment" && !tokens && !usd) return [];
  const model = config.roles[casting.role].agent.models[casting.tier];
  const answered = outcome.kind === "result" && outcome.result.status !== "capacity";
  const unpriced = answered && usd === null && config.budget.usd !== undefined;
  const amounts = { tokens: Math.min(tokens, MOST_SPENT), usd: Math.min(usd ?? 0, MOST_SPENT) };
  return [{ type: "spent", ticket, ...casting, model, ...amounts, ...(unpriced && { unpriced }) }];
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
