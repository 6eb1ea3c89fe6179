import type { Writable } from "node:stream";
import { type AnyMessage, type ClientContext, client, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { z } from "zod";
import type { Scrubber } from "../../workers/scrubber.js";
import type { RunCost } from "../contract.js";
import { jsonIn } from "../json.js";
import { OWN_CHOICE } from "../kinds.js";
import { answerFrom } from "./permissions.js";
import { type ToolCall, tokenCount, Updates } from "./updates.js";

const AUTH_REQUIRED = -32000;
const STATUS_IN_WORDS = /(?:^|\b(?:HTTP|error|code):? )([45]\d\d)\b/i;
/** Some agents end their turn at a refusal, and are told to go on. */
const MOST_RESUMPTIONS = 3;
const GO_ON = "An action was refused: your role may not make that change. Finish your step without it.";

interface Request {
  cwd: string;
  model: string;
  prompt: string;
  scrubber: Scrubber;
  echoesEdits?: boolean | undefined;
  allows(call: ToolCall): boolean;
  /** What to say if the turn has left no good result. */
  reminder(): string | undefined;
}

export type SessionEnd =
  | { kind: "ended"; stopReason: string }
  /** The agent answered with an error. `status` is its provider's, if it gave that. */
  | { kind: "error"; message: string; status: number | undefined; needsLogin: boolean }
  /** It cannot work with Drover as it is set up. `why` continues a sentence about it. */
  | { kind: "unfit"; why: string }
  /** Its process ended first. */
  | { kind: "cut" };

/** What came of a session. Its texts are masked. */
export interface Summary {
  end: SessionEnd;
  wasPrompted: boolean;
  /** The provider's error, if the agent was last waiting to try again. */
  retrying?: string | undefined;
  usage: RunCost;
}

const envelope = z.looseObject({ jsonrpc: z.literal("2.0"), method: z.string().optional() });
const initialized = z.object({ protocolVersion: z.number() });
const choice = z.object({ value: z.string(), name: z.string().optional() });
const selector = z.object({
  id: z.string(),
  category: z.literal("model"),
  options: z.array(z.union([choice, z.object({ options: z.array(choice) }).transform(({ options }) => options)])),
});
const opened = z.object({
  sessionId: z.string(),
  configOptions: z.array(selector.optional().catch(undefined)).catch([]),
});
const turnEnd = z.object({ stopReason: z.string(), usage: tokenCount });
/** The protocol leaves an error's data free. These are the usual places for a provider's words and its HTTP status. */
const errorData = z
  .looseObject({ status: z.number().optional().catch(undefined), statusCode: z.number().optional().catch(undefined) })
  .catch({})
  .transform(({ status, statusCode, details, message, error, errorKind }) => ({
    status: status ?? statusCode,
    details: [details, message, error, errorKind].filter((words) => typeof words === "string").join(" "),
  }));

/** One session with an agent's process, from `initialize` to the end of its last turn. */
export class Session {
  isOver = false;
  private readonly updates: Updates;
  private readonly over: Promise<SessionEnd>;
  private incoming: ReadableStreamDefaultController<AnyMessage> | undefined;
  private tokens = 0;
  private wasPrompted = false;
  private wasRefused = false;

  constructor(
    private readonly request: Request,
    input: Writable,
    log: (text: string) => void,
  ) {
    this.updates = new Updates(log);
    const readable = new ReadableStream<AnyMessage>({
      start: (controller) => {
        this.incoming = controller;
      },
      cancel: () => {
        this.incoming = undefined;
      },
    });
    const writable = new WritableStream<AnyMessage>({
      write: (message) => void input.write(`${JSON.stringify(message)}\n`),
    });
    this.over = client({ name: "drover" })
      .onRequest("session/request_permission", ({ params }) => {
        const call = this.updates.callOf(params.toolCall);
        const allowed = request.allows(call);
        this.wasRefused = !allowed;
        if (!allowed) this.updates.note(`[refused] ${call.title ?? call.paths.join(", ")}`);
        return { outcome: answerFrom(params.options, allowed) };
      })
      .onRequest("fs/write_text_file", ({ method }) => {
        if (!request.echoesEdits) throw RequestError.methodNotFound(method);
      })
      .connectWith({ readable, writable }, (agent) => this.converse(agent))
      .catch((error) => endOf(error, request.scrubber))
      .finally(() => {
        this.isOver = true;
        input.end();
      });
  }

  /** Takes a line of the agent's standard output. Updates are read at once, so that none is lost as the session ends. */
  receive(line: string): void {
    const message = envelope.safeParse(jsonIn(line)).data;
    if (!message) this.updates.note(line);
    else if (message.method === "session/update") this.updates.add(message.params);
    else this.incoming?.enqueue(message as AnyMessage);
  }

  noteRetry(words: string): void {
    this.updates.retrying = this.request.scrubber.scrub(words);
  }

  /** For when the process has ended. */
  async close(): Promise<Summary> {
    this.incoming?.close();
    const end = await this.over;
    const { tokens, usd, retrying } = this.updates;
    return { end, wasPrompted: this.wasPrompted, retrying, usage: { tokens: this.tokens || tokens, usd } };
  }

  private async converse(agent: ClientContext): Promise<SessionEnd> {
    const { cwd, model } = this.request;
    // It is offered no files and no terminal: those would act outside its sandbox.
    const greeting = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} };
    const { protocolVersion } = initialized.parse(await agent.request("initialize", greeting));
    if (protocolVersion !== PROTOCOL_VERSION) {
      return { kind: "unfit", why: `speaks version ${protocolVersion} of the protocol, and not ${PROTOCOL_VERSION}.` };
    }

    const { sessionId, configOptions } = opened.parse(await agent.request("session/new", { cwd, mcpServers: [] }));
    if (model !== OWN_CHOICE) {
      const option = configOptions.find(Boolean);
      const choices = option?.options.flat() ?? [];
      const chosen = choices.find(({ value }) => value === model) ?? choices.find(({ name }) => name === model);
      if (!option || !chosen) return { kind: "unfit", why: lacksModel(model, choices) };
      await agent.request("session/set_config_option", { sessionId, configId: option.id, value: chosen.value });
    }

    this.wasPrompted = true;
    return { kind: "ended", stopReason: await this.takeTurns(agent, sessionId) };
  }

  /** Gives the prompt, and asks once more if no result comes. Resolves with why the last turn stopped. */
  private async takeTurns(agent: ClientContext, sessionId: string): Promise<string> {
    let text = this.request.prompt;
    let resumptions = 0;
    let reminded = false;
    for (;;) {
      this.wasRefused = false;
      const answer = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
      const { stopReason, usage } = turnEnd.parse(answer);
      this.tokens += usage;
      const resumes = this.wasRefused && resumptions++ < MOST_RESUMPTIONS;
      const reminder = this.request.reminder();
      if (!reminder || !(resumes || (stopReason === "end_turn" && !reminded))) return stopReason;
      reminded ||= !resumes;
      text = resumes ? `${GO_ON} ${reminder}` : reminder;
      this.updates.note(`[drover] ${text}`);
    }
  }
}

function lacksModel(model: string, choices: { value: string }[]): string {
  const some = choices.slice(0, 20).map(({ value }) => value);
  const offer = some.length > 0 ? `Its models include ${some.join(", ")}.` : "It offers no choice of model.";
  return `has no model "${model}". ${offer} Correct "models" in drover.yaml, where "${OWN_CHOICE}" lets it choose.`;
}

function endOf(error: unknown, scrubber: Scrubber): SessionEnd {
  if (error instanceof z.ZodError) return { kind: "unfit", why: "gave an answer that the protocol does not allow." };
  if (!(error instanceof RequestError)) return { kind: "cut" };
  const { code, message, data } = error;
  const { details, status } = errorData.parse(typeof data === "string" ? { details: data } : data);
  const words = details ? `${message}: ${details}` : message;
  const codes = [code, status, Number(STATUS_IN_WORDS.exec(words)?.[1])];
  return {
    kind: "error",
    message: scrubber.scrub(words),
    status: codes.find((one = 0) => one >= 400 && one < 600),
    needsLogin: code === AUTH_REQUIRED,
  };
}
