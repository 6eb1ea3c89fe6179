import type { IncomingMessage, ServerResponse } from "node:http";

/** One turn of a scripted model. The CLI's own tools carry out `write` and `shell`, in the worktree. */
export type Move =
  | Answer
  /** Takes the request, and never answers. */
  | { hang: true };

export type Answer =
  | { write: string; text: string }
  | { shell: string }
  | { result: object }
  /** Ends the turn with words, and no structured result. */
  | { say: string }
  /** An HTTP error, given again at each retry. `resetsAt` makes a 429 a subscription's usage limit. */
  | { refuse: number; message?: string; resetsAt?: Date };

/** One run of an agent, as its model sees it. */
export interface Conversation {
  prompt: string;
  /** As the prompt's first line names them. */
  role?: string;
  ticket?: string;
  model: string;
  tools: string[];
  /** The API key or token that it came with. */
  credential: string;
  /** The latest request, which holds what the tools printed. */
  request: string;
}

/** What a provider's API looks like on the wire. */
export interface Dialect {
  path: RegExp;
  // biome-ignore lint/suspicious/noExplicitAny: the CLI's request is read, not checked
  read(request: IncomingMessage, body: any): { session: string } & Pick<Conversation, "prompt" | "model" | "tools">;
  answer(move: Answer, conversation: Conversation, response: ServerResponse): void;
}

/** Every scripted turn reports this usage. */
export const TURN = { inputTokens: 100, outputTokens: 20 };

export function sendEvents(response: ServerResponse, events: { type: string; [field: string]: unknown }[]) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

export function sendJson(response: ServerResponse, status: number, body: object, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export function shellFor(move: { write: string; text: string } | { shell: string }) {
  if ("shell" in move) return move.shell;
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  return `mkdir -p "$(dirname ${quoted(move.write)})" && printf %s ${quoted(move.text)} > ${quoted(move.write)}`;
}

/** A move as a call of an ACP agent's own tool. Its result is a file, at the path that its prompt gives. */
export function toolCallFor(
  move: Exclude<Answer, { say: string } | { refuse: number }>,
  { prompt, tools }: Conversation,
) {
  const isOpenCode = tools.includes("bash");
  if ("shell" in move) {
    return { name: isOpenCode ? "bash" : "run_shell_command", args: { command: move.shell, description: "Scripted" } };
  }
  const path = "write" in move ? move.write : /^Your result goes in the file (.+)$/m.exec(prompt)?.[1];
  const content = "write" in move ? move.text : JSON.stringify(move.result);
  return isOpenCode
    ? { name: "write", args: { filePath: path, content } }
    : { name: "write_file", args: { file_path: path, content } };
}
