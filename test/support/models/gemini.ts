import { type Dialect, sendJson, TURN, toolCallFor } from "./script.js";

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
};

/** A stand-in for the Gemini API. */
export const gemini: Dialect = {
  path: /^\/v1beta\/models\/[^/]+:streamGenerateContent$/,

  read(request, { contents, tools = [] }) {
    const texts: string[] = contents.flatMap(({ parts = [] }) => parts.map(({ text = "" }) => text));
    const prompt = texts.find((text) => text.includes("Your result goes in the file")) ?? "";
    return {
      session: prompt,
      prompt,
      model: /models\/([^:]+)/.exec(request.url ?? "")?.[1] ?? "",
      tools: (tools[0]?.functionDeclarations ?? []).map(({ name = "" }) => name),
    };
  },

  answer(move, conversation, response) {
    if ("refuse" in move) {
      const error = { code: move.refuse, message: move.message ?? "Scripted refusal", status: STATUSES[move.refuse] };
      return sendJson(response, move.refuse, { error });
    }
    const part = "say" in move ? { text: move.say } : { functionCall: toolCallFor(move, conversation) };
    const { inputTokens, outputTokens } = TURN;
    const chunk = {
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      usageMetadata: {
        promptTokenCount: inputTokens,
        candidatesTokenCount: outputTokens,
        totalTokenCount: inputTokens + outputTokens,
      },
    };
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(chunk)}\n\n`);
  },
};
