import { randomUUID } from "node:crypto";
import { type Answer, type Dialect, sendEvents, sendJson, shellFor, TURN } from "./script.js";

/** A stand-in for the Responses API. */
export const openai: Dialect = {
  path: /^\/v1\/responses$/,

  read(_request, { model, input, tools = [], prompt_cache_key }) {
    return {
      session: prompt_cache_key,
      prompt: input.findLast(({ role = "" }) => role === "user").content[0].text,
      model,
      tools: tools.map(({ name = "", type = "" }) => name || type),
    };
  },

  answer(move, _conversation, response) {
    if ("refuse" in move) {
      const limit = move.resetsAt && { type: "usage_limit_reached", resets_at: move.resetsAt.getTime() / 1000 };
      return sendJson(response, move.refuse, { error: { message: move.message ?? "Scripted refusal", ...limit } });
    }
    const id = `resp_${randomUUID()}`;
    const { inputTokens, outputTokens } = TURN;
    const usage = { input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
    sendEvents(response, [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", output_index: 0, item: itemOf(move) },
      { type: "response.completed", response: { id, usage } },
    ]);
  },
};

function itemOf(move: Exclude<Answer, { refuse: number }>) {
  if ("write" in move || "shell" in move) {
    const call = { cmd: shellFor(move), login: false };
    return { type: "function_call", call_id: randomUUID(), name: "exec_command", arguments: JSON.stringify(call) };
  }
  const text = "say" in move ? move.say : JSON.stringify(move.result);
  return { type: "message", id: `msg_${randomUUID()}`, role: "assistant", content: [{ type: "output_text", text }] };
}
