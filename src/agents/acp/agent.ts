import { join } from "node:path";
import type { Supervision } from "../../workers/contract.js";
import { Scrubber } from "../../workers/scrubber.js";
import { supervise } from "../../workers/supervise.js";
import type { Agent, AgentOutcome, Assignment, RunCost } from "../contract.js";
import { type Exchange, exchangeFor } from "../exchange.js";
import { AGENT_KINDS, needsVariable, OWN_CHOICE } from "../kinds.js";
import { failedToStart, outcomeOf } from "../outcome.js";
import { NO_USAGE, type Report } from "../parse-result.js";
import { type Caller, providerError } from "../provider-errors.js";
import { answerJsonSchema } from "../result-schema.js";
import { isAllowed } from "./permissions.js";
import { commandOf, PRESETS, type Preset } from "./presets.js";
import type { Session, SessionEnd } from "./session.js";

type AcpKind = keyof typeof PRESETS;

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
  let retrying: string | undefined;
  const ending = await supervise(
    {
      ...exchange.spec,
      command: commandOf(preset, run, model, exchange.spec.exchange),
      variables: { ...exchange.spec.variables, ...preset.variables },
      needsVariable: (name) => needsVariable(kind, name),
      prompt,
      converse(input, log): void {
        session = new Session(
          {
            cwd: place.cwd,
            model: preset.modelFlag ? OWN_CHOICE : model,
            prompt,
            echoesEdits: preset.echoesEdits,
            allows: (call) => isAllowed(role, call, place),
            reminder: () => reminderOf(exchange),
          },
          input,
          log,
        );
      },
      onLine(line): void {
        retrying = undefined;
        session?.receive(line);
      },
      onErrorLine(line): void {
        retrying = preset.retryNotice?.exec(line)?.[1] ?? retrying;
      },
      hasResult: () => session?.end !== undefined,
    },
    supervision,
  );
  const end = (await session?.close()) ?? { kind: "cut" };
  const { stage = "starting", usage = NO_USAGE } = session ?? {};
  const caller = { name: AGENT_KINDS[kind].name, login: preset.login, model };

  if (end.kind === "cut") {
    const wait =
      ending.kind === "overdue" && retrying && providerError(caller, { message: scrubber.scrub(retrying) }, usage);
    if (wait && wait.kind === "result") return wait;
    const quit = stage !== "prompted" && (ending.kind === "crashed" || ending.kind === "succeeded");
    return quit ? failedToStart(caller.name, ending, usage) : { ...outcomeOf(ending, exchange.read()), usage };
  }
  const told = end.kind === "error" ? { ...end, message: scrubber.scrub(end.message) } : end;
  const report = weigh(exchange.read(), troubleIn(told, stage, caller, usage));
  // Once the session is over, it does not matter how the process takes the end of its input.
  return { ...outcomeOf({ kind: "lingered", tail: "tail" in ending ? ending.tail : "" }, report), usage };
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

/** Undefined if the session ended as it should. */
function troubleIn(
  end: Exclude<SessionEnd, { kind: "cut" }>,
  stage: Session["stage"],
  caller: Caller,
  usage: RunCost,
): Report | undefined {
  const { name, login } = caller;
  if (end.kind === "unfit") return { kind: "environment", error: `${name} ${end.why}`, usage };
  if (end.kind === "ended") {
    if (end.stopReason === "end_turn") return undefined;
    return { kind: "failed", error: `${name} stopped early, with the reason "${end.stopReason}".`, usage };
  }
  const report = providerError(caller, end, usage);
  if (report.kind !== "failed" || (stage === "prompted" && !end.needsLogin)) return report;
  const remedy = end.needsLogin ? login : "Update it, or correct its settings.";
  return { kind: "environment", error: `${name} cannot run. ${remedy} It said: ${end.message}`, usage };
}

/** A result that was written before the trouble counts, unless it is `done` from a turn that then failed. */
function weigh(written: Report | undefined, trouble: Report | undefined): Report | undefined {
  if (written?.kind !== "result") return trouble ?? written;
  return trouble?.kind === "failed" && written.result.status === "done" ? trouble : written;
}
