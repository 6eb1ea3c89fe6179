import { join } from "node:path";
import type { Assignment } from "../../src/agents/contract.js";
import { openAgent } from "../../src/agents/open.js";
import type { Supervision } from "../../src/workers/contract.js";
import { acpStandIn } from "../support/acp-stand-in.js";
import { scriptedCli } from "../support/agent-clis.js";
import { type Move, shellFor, TURN } from "../support/models/script.js";
import { git } from "../support/repository.js";
import { supervised, withOnlyVariables } from "../support/supervision.js";

export const models = { frontier: "f", capable: "c", standard: "s", fast: "q" };
export const MODEL = {
  claude: "claude-sonnet-4-5",
  codex: "gpt-5.5",
  gemini: "gemini-3.5-flash-lite",
  qwen: "pinned",
  opencode: "scripted/pinned",
  acp: "pinned",
  command: "any-model",
};
export const done = { result: { status: "done" } };

interface Options {
  variables?: Record<string, string | undefined>;
  supervision?: Partial<Supervision>;
  auth?: "subscription" | "api-key";
  run?: string[];
  network?: boolean;
}

/** An agent of any kind whose model plays `moves`. */
export async function rig(kind: keyof typeof MODEL, moves: Move[], options: Options = {}) {
  const supervision = supervised(options.supervision);
  git(supervision.worktree, "init");
  const cli = kind === "command" || kind === "acp" ? undefined : await scriptedCli(kind, () => moves);
  withOnlyVariables({ ...(cli?.env ?? { PATH: process.env.PATH }), ...options.variables });
  const run =
    options.run ?? cli?.agent.run ?? (kind === "acp" ? acpStandIn({ moves }) : ["sh", "-c", asCommand(moves)]);
  const agent = openAgent({ kind, run, models, auth: options.auth, network: options.network });
  const assignment = { epic: "E1", ticket: "T1", tier: "standard", model: MODEL[kind], prompt: "Go." } as const;
  const conversation = () => cli?.conversations[0];
  return {
    ...supervision,
    payer: agent.payer,
    home: cli?.home ?? join(supervision.directory, "no home"),
    closeModel: () => cli?.close(),
    outsideCalls: cli?.outsideCalls,
    conversation,
    seen: () => conversation() ?? { prompt: supervision.read("../prompt"), model: supervision.read("../model").trim() },
    run: (changes: Partial<Assignment> = {}) =>
      agent.run({ ...assignment, role: "implement", ...changes }, supervision),
  };
}

/** The same moves, made by a shell script. */
function asCommand(moves: Move[]) {
  const usage = { inputTokens: TURN.inputTokens * moves.length, outputTokens: TURN.outputTokens * moves.length };
  const answer = (result: object) =>
    `${shellFor({ write: "../r", text: JSON.stringify(result) })}; mv ../r "$DROVER_RESULT"`;
  const lines = moves.map((move) => {
    if ("result" in move) return answer({ ...move.result, usage });
    if ("hang" in move) return "sleep 300";
    if ("say" in move) return `echo '${move.say}'`;
    if (!("refuse" in move)) return shellFor(move);
    return move.refuse === 429 ? answer({ status: "capacity", retryAt: move.resetsAt }) : "exit 1";
  });
  return ['cat > ../prompt; echo "$DROVER_MODEL" > ../model', ...lines].join("\n");
}
