import { randomUUID } from "node:crypto";
import { type Dialect, sendJson, TURN, toolCallFor } from "./script.js";

type Message = { content?: string | { text?: string }[] | null };

/** A stand-in for the Chat Completions API, which many providers have copied. */
export const chat: Dialect = {
  path: /^\/v1\/chat\/completions$/,

  read(_request, { model, messages, tools = [] }) {
    const texts: string[] = messages.flatMap(({ content }: Message) =>
      typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text),
    );
    const prompt = texts.find((text) => text.includes("Your result goes in the file")) ?? "";
    return {
      session: prompt,
      prompt,
      model,
      tools: tools.map((tool: { function: { name: string } }) => tool.function.name),
    };
  },

  answer(move, conversation, response) {
    if ("refuse" in move) {
      const error = { message: move.message ?? "Scripted refusal" };
      const waitMs = move.resetsAt ? move.resetsAt.getTime() - Date.now() : 1;
      return sendJson(response, move.refuse, { error }, { "retry-after-ms": waitMs });
    }
    const call = "say" in move ? undefined : toolCallFor(move, conversation);
    const called = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const delta =
      "say" in move
        ? { content: move.say }
        : { tool_calls: [{ index: 0, id: `call_${randomUUID()}`, type: "function", function: called }] };
    const { inputTokens, outputTokens } = TURN;
    const usage = {
      prompt_tokens: inputTokens,
      completion_tokens: outputTokens,
      total_tokens: inputTokens + outputTokens,
    };
    const head = { id: `chatcmpl-${randomUUID()}`, object: "chat.completion.chunk", model: conversation.model };
    const chunks = [
      { ...head, choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
      { ...head, choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }], usage },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
  },
};
