import type { AgentOutcome, AgentResult } from "../../src/agents/contract.js";
import { isoTime } from "../../src/clock.js";
import type { Step } from "../../src/epic/model/steps.js";
import type { Casting } from "../../src/epic/rules/tiers.js";
import type { Briefing } from "../../src/prompts/briefing.js";
import { mended, resolved, WORKFLOW, withLines } from "./code.js";
import type { Tree } from "./git.js";
import { SIMULATED } from "./process.js";
import { mergeDispatchOf } from "./queue-referee.js";
import type { World } from "./world.js";

/** The names of the world's own agent, and of its first fallback. */
export const [MAIN, SPARE] = ["command", "command (fallback 1)"];

export interface AgentRun extends Casting {
  /** The ticket whose step it is. */
  ticket: string | null;
  step: Step | "probe";
  /** Such as `T1 implement`, `T1 coherence` or `assess`. */
  name: string;
  host: string;
  briefing: Briefing;
  /** What it found in its worktree. */
  files: Tree;
}

/** How an agent departs from doing its job well. */
export interface Reply extends Partial<AgentResult> {
  /** Lines that it adds to files, besides its work. */
  adds?: Record<string, string>;
  /** It does none of its work. */
  idle?: boolean;
  /** It ends with no result. */
  ends?: "failed" | "environment";
  takesMs?: number;
  tokens?: number;
  usd?: number | null;
}

/** Stand-ins for models. Each does its job well, unless a script or the `temper` says otherwise. */
export class Agents {
  readonly runs: AgentRun[] = [];
  temper: (run: AgentRun) => Reply = () => ({});
  /** The agents that have ever been out of capacity. */
  readonly refused = new Set<string | undefined>();
  private readonly scripts = new Map<string, () => Reply | undefined>();
  private readonly limits = new Map<string, { until: number; announced: boolean }>();

  constructor(private readonly world: World) {}

  /** The next replies of the runs with this name, or of this step for any ticket. */
  script(name: string, ...replies: Reply[]): void {
    this.scripts.set(name, () => replies.shift());
  }

  always(name: string, reply: Reply): void {
    this.scripts.set(name, () => reply);
  }

  /** A tier's model, or the agent of this name, is unavailable for a time. If that is `announced`, it says until when. */
  limit(what: string, forMs: number, announced = false): void {
    this.limits.set(what, { until: this.world.time.now + forMs, announced });
  }

  begin(briefing: Briefing, casting: Casting, dispatch: string, host: string, files: Tree): AgentRun {
    const { referee } = this.world;
    const started = mergeDispatchOf(dispatch) ? ({ ticket: null, step: "coherence" } as const) : undefined;
    const { ticket = null, step = "probe" } =
      started ?? referee.dispatches.get(dispatch) ?? referee.forks.privateSteps.get(dispatch) ?? {};
    const name = briefing.ticket ? `${briefing.ticket.id} ${step}` : step;
    const run = { ...casting, ticket, step, name, host, briefing, files } as const;
    this.runs.push(run);
    return run;
  }

  answer(run: AgentRun): { outcome: AgentOutcome; files: Tree; takesMs: number } {
    const reply =
      this.refusal(run.agent?.name) ??
      this.refusal(run.tier) ??
      this.scripts.get(run.name)?.() ??
      this.scripts.get(run.step)?.() ??
      this.temper(run);
    const {
      adds,
      idle,
      ends,
      takesMs = this.world.random.between(1000, 8000),
      tokens = 1000,
      usd = 0.25,
      ...said
    } = reply;
    const worked = idle || ends === "environment" || said.status === "capacity" ? run.files : this.work(run);
    const usage = { tokens, usd };
    if (said.status === "capacity") this.refused.add(run.agent?.name);
    const usual = { status: "done", summary: "", findings: [], questions: [], ...USUAL[run.role] } as AgentResult;
    const outcome: AgentOutcome = ends
      ? { kind: ends, error: `The agent ${ends === "failed" ? "crashed" : "is logged out"} ${SIMULATED}.`, usage }
      : { kind: "result", result: { ...usual, ...said }, usage };
    return { outcome, takesMs, files: adds ? withLines(worked, adds) : worked };
  }

  private refusal(what = ""): Reply | undefined {
    const limit = this.limits.get(what);
    if (!limit || limit.until <= this.world.time.now) return undefined;
    return {
      status: "capacity",
      takesMs: 500,
      tokens: 0,
      usd: 0,
      ...(limit.announced && { retryAt: isoTime(limit.until) }),
    };
  }

  /** For a revert: the files without the lines that the reverted ticket added. */
  private withoutReverted(epic: string, ticket: string | null, files: Tree): Tree {
    const ledger = this.world.referee.ledger(epic);
    const { reverts } = ledger.ticket(ticket);
    const sha = reverts && ledger.lastMergeOf(reverts);
    if (!sha) return files;
    const { tree, parents } = this.world.git.get(sha);
    const isAdded = (path: string, line: string) =>
      tree[path]?.includes(line) && !parents[0].tree[path]?.includes(line);
    const kept = (path: string) => files[path].split(/^/m).filter((line) => !isAdded(path, line));
    return Object.fromEntries(Object.keys(files).map((path) => [path, kept(path).join("")]));
  }

  private work({ ticket, briefing, files }: AgentRun): Tree {
    const { role } = briefing;
    const line = `${role} ${this.runs.length}\n`;
    if (briefing.artifactPath) return withLines(files, { [briefing.artifactPath]: line });
    if (role === "resolve") return this.withoutReverted(briefing.epic.id, ticket, resolved(files));
    if (role === "test") return withLines(files, { [`test/${ticket}.ts`]: line });
    if (role !== "implement" && role !== "fix") return files;
    const [path = `src/${ticket}.ts`] = this.world.referee.filesOf(briefing.epic.id, ticket ?? "");
    const isSentBack = briefing.findings?.some((finding) => finding.includes("protected guard"));
    if (isSentBack)
      return withoutWorkflowEdit(
        withLines(files, { [path.replace("**", "a.ts")]: line }),
        this.world.git.get(briefing.diff?.from as string).tree,
      );
    const isCorrective = !this.world.people.tracked(briefing.epic.id).tickets.some(({ id }) => id === ticket);
    return withLines(role === "fix" || isCorrective ? mended(files) : files, { [path.replace("**", "a.ts")]: line });
  }
}

const USUAL: Partial<Record<Casting["role"], Partial<AgentResult>>> = {
  assess: { mode: "sprint" },
  coherence: { verdict: "ALIGNED" },
};

function withoutWorkflowEdit({ [WORKFLOW]: _, ...files }: Tree, base: Tree): Tree {
  return WORKFLOW in base ? { ...files, [WORKFLOW]: base[WORKFLOW] } : files;
}
