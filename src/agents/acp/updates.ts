import { z } from "zod";

/** What an agent has said of one use of a tool. */
export interface ToolCall {
  kind?: string | undefined;
  title?: string | undefined;
  paths: string[];
}

const text = z.string().optional().catch(undefined);
const block = z.object({ text }).catch({});

const count = z.number().nonnegative().catch(0);

export const tokenCount = z
  .object({ totalTokens: count, inputTokens: count, outputTokens: count })
  .transform(({ totalTokens, inputTokens, outputTokens }) => totalTokens || inputTokens + outputTokens)
  .catch(0);

const toolCallFields = z.object({
  toolCallId: z.string(),
  kind: text,
  title: text,
  status: text,
  locations: z.array(z.object({ path: text })).catch([]),
  content: z.array(z.object({ path: text, content: block })).catch([]),
  rawInput: z.object({ path: text, file_path: text, filePath: text }).catch({}),
});

const notification = z.object({
  update: z.union([
    z.object({
      sessionUpdate: z.enum(["agent_message_chunk", "agent_thought_chunk"]),
      content: block,
      // Where Qwen Code gives the tokens of each request.
      _meta: z.object({ usage: tokenCount }).catch({ usage: 0 }),
    }),
    toolCallFields.extend({ sessionUpdate: z.enum(["tool_call", "tool_call_update"]) }),
    z.object({
      sessionUpdate: z.literal("usage_update"),
      cost: z.object({ amount: z.number().nonnegative(), currency: z.literal("USD") }),
    }),
  ]),
});

/** Follows a session's updates, and writes them to the log as plain text. It passes over those that it has no use for. */
export class Updates {
  /** For the whole session so far. */
  usd: number | null = null;
  tokens = 0;
  /** An error of the provider's, until the model is heard from again. */
  retrying: string | undefined;
  private readonly calls = new Map<string, ToolCall>();
  private speaker: string | undefined;

  constructor(private readonly log: (text: string) => void) {}

  add(params: unknown): void {
    const update = notification.safeParse(params).data?.update;
    if (!update) return;
    if (!["usage_update", "tool_call_update"].includes(update.sessionUpdate)) this.retrying = undefined;
    if ("cost" in update) this.usd = update.cost.amount;
    else if ("toolCallId" in update) this.addCall(update);
    else {
      this.tokens += update._meta.usage;
      if (update.content.text) this.say(update.sessionUpdate, update.content.text);
    }
  }

  /** The call that a request for permission is about. The request need hold only what is new. */
  callOf(fields: unknown): ToolCall {
    return this.merged(toolCallFields.parse(fields));
  }

  note(line: string): void {
    this.say(undefined, `${line}\n`);
  }

  private addCall(fields: z.infer<typeof toolCallFields>): void {
    const before = this.calls.get(fields.toolCallId)?.title;
    const { kind = "tool", title = "" } = this.merged(fields);
    if (fields.status !== "completed" && fields.status !== "failed") {
      if (title !== before) this.note(`[${kind}] ${title}`);
      return;
    }
    this.calls.delete(fields.toolCallId);
    const printed = fields.content.flatMap(({ content }) => content.text ?? []);
    this.note([`[${kind} ${fields.status}] ${title}`, ...printed].join("\n"));
  }

  private merged({ toolCallId, kind, title, locations, content, rawInput }: z.infer<typeof toolCallFields>): ToolCall {
    const known = this.calls.get(toolCallId);
    const named = [...[...locations, ...content].map(({ path }) => path), ...Object.values(rawInput)];
    const paths = named.some(Boolean) ? named.flatMap((path) => path || []) : (known?.paths ?? []);
    const call = { kind: kind ?? known?.kind, title: title ?? known?.title, paths };
    this.calls.set(toolCallId, call);
    return call;
  }

  /** The pieces of one message are joined, so that a secret which spans two of them is masked. */
  private say(speaker: string | undefined, words: string): void {
    this.log(this.speaker && this.speaker !== speaker ? `\n${words}` : words);
    this.speaker = speaker;
  }
}
