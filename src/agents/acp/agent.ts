import { join } from "node:path";
import type { Supervision } from "../../workers/contract.js";
import { Scrubber } from "../../workers/scrubber.js";
import { supervise } from "../../workers/supervise.js";
import type { Agent, AgentOutcome, Assignment } from "../contract.js";
import { type Exchange, exchangeFor } from "../exchange.js";
import { AGENT_KINDS, needsVariable, OWN_CHOICE } from "../kinds.js";
import { NO_USAGE } from "../parse-result.js";
import { answerJsonSchema } from "../result-schema.js";
import { outcomeOfSession } from "./outcome.js";
import { isAllowed } from "./permissions.js";
import { commandOf, PRESETS, type Preset } from "./presets.js";
import type { Session, Summary } from "./session.js";

type AcpKind = keyof typeof PRESETS;

const UNSTARTED: Summary = { end: { kind: "cut" }, wasPrompted: false, usage: NO_USAGE };

/** An agent that speaks the Agent Client Protocol. The protocol has no structured output, so the result is a file. */
export function acpAgent({ kind, run = [kind] }: { kind: AcpKind; run?: string[] | undefined }): Agent {
  return {
    payer: `whichever account ${kind === "acp" ? `"${run[0]}"` : AGENT_KINDS[kind].name} uses`,
    run: (assignment, supervision) => runAgent(kind, run, assignment, supervision),
  };
}

async function runAgent(
  kind: AcpKind,
  run: string[],
  assignment: Assignment,
  supervision: Supervision,
): Promise<AgentOutcome> {
  const { Session } = await import("./session.js");
  const { role, model, artifactPath } = assignment;
  const { worktree, folder = "" } = supervision;
  const preset: Preset = PRESETS[kind];
  const schema = JSON.stringify(answerJsonSchema(role));
  const exchange = exchangeFor(assignment, supervision, schema);
  const scrubber = new Scrubber(process.env, supervision.secrets);
  const place = { worktree, cwd: join(worktree, folder), resultPath: exchange.resultPath, artifactPath };
  const prompt = `${scrubber.scrub(assignment.prompt)}\n\n${whereToAnswer(exchange, schema)}\n`;

  let session: Session | undefined;
  const ending = await supervise(
    {
      ...exchange.spec,
      command: commandOf(preset, run, model, exchange.spec.exchange),
      variables: { ...exchange.spec.variables, ...preset.variables?.(process.env) },
      needsVariable: (name) => needsVariable(kind, name),
      prompt,
      converse(input, log): void {
        session = new Session(
          {
            cwd: place.cwd,
            model: preset.modelFlag ? OWN_CHOICE : model,
            prompt,
            scrubber,
            echoesEdits: preset.echoesEdits,
            allows: (call) => isAllowed(role, call, place),
            reminder: () => reminderOf(exchange),
          },
          input,
          log,
        );
      },
      onLine: (line) => session?.receive(line),
      onErrorLine(line): void {
        const words = preset.retryNotice?.exec(line)?.[1];
        if (words) session?.noteRetry(words);
      },
      hasResult: () => session?.isOver === true,
    },
    supervision,
  );
  const caller = { name: AGENT_KINDS[kind].name, login: preset.login, model };
  const summary = (await session?.close()) ?? UNSTARTED;
  return { ...outcomeOfSession(caller, ending, summary, exchange.read()), usage: summary.usage };
}

/** An agent's tools may not expand variables, or read outside the worktree, so the prompt spells both out. */
function whereToAnswer({ resultPath }: Exchange, schema: string): string {
  return [
    `Your result goes in the file ${resultPath}`,
    "Write it as your last act, even if your role may edit no other file. It is one JSON object that fits this schema:",
    schema,
  ].join("\n");
}

function reminderOf({ read, resultPath }: Exchange): string | undefined {
  const report = read();
  if (report?.kind === "result") return undefined;
  return `${report?.error ?? "There is no result yet."} When your step is over, write its result to the file ${resultPath}`;
}
