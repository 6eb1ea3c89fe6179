import type { AgentOutcome, AgentResult, RunCost } from "../agents/contract.js";
import type { Tier } from "../agents/roles.js";
import { DroverError } from "../errors.js";
import type { Context } from "../project/context.js";
import type { OneOffWorkers } from "../project/one-off-worker.js";
import type { Briefing } from "../prompts/briefing.js";
import { epicTitle, type PlannedTicket } from "./draft-files.js";
import { stage } from "./stage.js";

const TRIES = 2;

export interface Decomposed {
  tickets: PlannedTicket[];
  /** What the agent assumed, and what it left out. */
  summary: string;
  /** The tier that made the draft. */
  tier: Tier;
  usage: RunCost & { runs: number };
}

interface Request {
  epic: string;
  goal: string;
  /** The commit to read. */
  sha: string;
}

/** Asks for a draft, and once more with the fault if it has one. A good one is left in `<oneOff.logs>/<EPIC>`. */
export async function decompose(
  { config, policy, ports }: Context,
  oneOff: OneOffWorkers,
  request: Request,
): Promise<Decomposed> {
  const { epic, goal, sha } = request;
  const briefing: Briefing = {
    role: "decompose",
    epic: { id: epic, title: epicTitle(goal), intent: goal },
    verify: config.verify,
    protect: config.protect,
    canon: [],
  };
  const usage: Decomposed["usage"] = { runs: 0, tokens: 0, usd: null };
  let tier = config.roles.decompose.tier ?? "frontier";

  /** Its place among the role's own agent and the fallbacks. */
  let place = 0;

  async function ask(lastFailure: string | undefined): Promise<AgentOutcome> {
    const worktree = await oneOff.checkOut(sha);
    const [agent, next] = policy.agentsOf("decompose", tier).slice(place);
    const outcome = await oneOff.agent(worktree, { ...briefing, lastFailure }, { role: "decompose", tier, agent });
    usage.runs++;
    usage.tokens += outcome.usage.tokens;
    if (outcome.usage.usd !== null) usage.usd = (usage.usd ?? 0) + outcome.usage.usd;
    if (outcome.kind !== "result" || outcome.result.status !== "capacity") return outcome;
    if (next) {
      ports.report({ type: "note", text: `${agent?.name} is unavailable, so ${next.name} drafts.` });
      place++;
      return ask(lastFailure);
    }
    if (tier !== "frontier") return outcome;
    ports.report({ type: "note", text: "The frontier model is unavailable, so the capable one drafts." });
    tier = "capable";
    return ask(lastFailure);
  }

  let lastFailure: string | undefined;
  for (let tries = 1; ; tries++) {
    const outcome = await ask(lastFailure);
    let fault: string;
    if (outcome.kind === "failed") fault = lastFailure = outcome.error;
    else {
      const { tickets = [], summary } = draftIn(outcome, tier);
      try {
        const planned = await stage(oneOff.logs, { epic, goal, assumptions: summary, tickets });
        return { tickets: planned, summary, tier, usage };
      } catch (error) {
        if (!(error instanceof DroverError)) throw error;
        fault = error.message;
        lastFailure = `Drover refused this draft. ${fault} ${error.hint}\n\n${JSON.stringify(tickets)}`;
      }
    }
    if (tries === TRIES) {
      const hint = `Run it again, or reword the goal. The agent's output is in ${oneOff.logs}`;
      throw new DroverError("failure", `The agent gave no usable draft in ${TRIES} tries. ${fault}`, hint);
    }
    ports.report({ type: "note", text: `${fault} Asking once more.` });
  }
}

/** Throws for what a second try would not mend. */
function draftIn(outcome: Exclude<AgentOutcome, { kind: "failed" }>, tier: Tier): AgentResult {
  if (outcome.kind === "stopped") throw new DroverError("failure", "Stopped before a draft.", "Nothing was written.");
  if (outcome.kind === "environment")
    throw new DroverError("failure", outcome.error, "Put that right, and check with: drover doctor");
  const { status, summary, questions, retryAt } = outcome.result;
  if (status === "done") return outcome.result;
  if (status === "capacity") {
    const message = `The ${tier} model is unavailable. ${summary}`.trim();
    throw new DroverError("unavailable", message, `Run it again ${retryAt ? `after ${retryAt}` : "later"}.`);
  }
  if (status !== "questions")
    throw new DroverError("failure", `The agent cannot plan this. ${summary}`.trim(), "Reword the goal.");
  const asked = (questions.length > 0 ? questions : [summary]).map((question) => `\n  - ${question}`).join("");
  throw new DroverError("usage", `The agent must know more:${asked}`, "Run it again with the answers in the goal.");
}
