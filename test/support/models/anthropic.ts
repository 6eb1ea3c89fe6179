import { randomUUID } from "node:crypto";
import { type Answer, type Dialect, sendEvents, sendJson, TURN } from "./script.js";

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** A stand-in for the Messages API. */
export const anthropic: Dialect = {
  path: /^\/v1\/messages$/,

  read(request, { model, messages, tools = [] }) {
    const { content } = messages[0];
    const texts: string[] = typeof content === "string" ? [content] : content.map(({ text = "" }) => text);
    return {
      session: String(request.headers["x-claude-code-session-id"]),
      prompt: texts.find((text) => !text.startsWith("<system-reminder>")) ?? "",
      model,
      tools: tools.map(({ name = "" }) => name),
    };
  },

  answer(move, { model }, response) {
    if ("refuse" in move) {
      const error = { type: ERROR_TYPES[move.refuse] ?? "api_error", message: move.message ?? "Scripted refusal" };
      const limit = move.resetsAt && {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": move.resetsAt.getTime() / 1000,
      };
      return sendJson(response, move.refuse, { type: "error", error }, limit);
    }
    const [block, delta] = contentOf(move);
    const usage = { input_tokens: TURN.inputTokens, output_tokens: TURN.outputTokens };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model, content: [], usage };
    sendEvents(response, [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "say" in move ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ]);
  },
};

function contentOf(move: Exclude<Answer, { refuse: number }>) {
  const call = (name: string, input: object) => [
    { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ];
  if ("write" in move) return call("Write", { file_path: move.write, content: move.text });
  if ("shell" in move) return call("Bash", { command: move.shell });
  if ("result" in move) return call("StructuredOutput", move.result);
  return [
    { type: "text", text: "" },
    { type: "text_delta", text: move.say },
  ];
}
