// A stand-in for an agent that speaks the Agent Client Protocol. See acp-stand-in.ts for its script.
// Beside the worktree it leaves its first prompt, its model, and every message that it got.
import { exec } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createInterface } from "node:readline";

const script = JSON.parse(process.argv[2].replace(/\$(DROVER_(?:RESULT|ARTIFACT))/g, (_, name) => process.env[name]));
const { moves = [], replies = {}, exitCode = 0 } = script;
const sessionId = "the-session";
const waiting = new Map();
let prompts = 0;

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId, update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

/** A note that a sandbox does not allow is left out. */
function note(name, text) {
  try {
    appendFileSync(`../${name}`, text);
  } catch {}
}

function request(method, params) {
  const id = `request-${waiting.size}`;
  send({ id, method, params: { sessionId, ...params } });
  return new Promise((resolve) => waiting.set(id, resolve));
}

async function ask(toolCall, kinds = ["allow_always", "allow_once", "reject_always", "reject_once"]) {
  const options = kinds.map((kind) => ({ kind, optionId: kind, name: kind }));
  const { result } = await request("session/request_permission", {
    toolCall: { toolCallId: "c", ...toolCall },
    options,
  });
  return result.outcome.optionId ?? result.outcome.outcome;
}

async function write(path, text) {
  if ((await ask({ kind: "edit", locations: [{ path: resolve(path) }] })) !== "allow_once") return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function shell(command) {
  const text = await new Promise((resolve) => exec(command, (_, printed) => resolve(printed)));
  const content = [{ type: "content", content: { type: "text", text } }];
  update({
    sessionUpdate: "tool_call",
    toolCallId: "s",
    kind: "execute",
    title: "A command",
    status: "completed",
    content,
  });
}

function refusal({ refuse, resetsAt }) {
  const wait = resetsAt ? ` Try again in ${Math.ceil((Date.parse(resetsAt) - Date.now()) / 1000)}s.` : "";
  return { error: { code: refuse, message: `Scripted refusal.${wait}` } };
}

async function takeTurn() {
  let played = 0;
  const end = (stopReason) => ({
    result: { stopReason, usage: { inputTokens: 100 * played, outputTokens: 20 * played } },
  });
  for (let move = moves.shift(); move; move = moves.shift()) {
    played++;
    if ("write" in move) await write(move.write, move.text);
    if ("result" in move) await write(process.env.DROVER_RESULT, JSON.stringify(move.result));
    if ("shell" in move) await shell(move.shell);
    if ("ask" in move) say(`<${await ask(move.ask, move.options)}>`);
    if ("request" in move) say(`<${(await request(move.request, move.params)).error?.code}>`);
    if ("update" in move) update(move.update);
    if ("print" in move) console.log(move.print);
    if ("hang" in move) {
      await new Promise((resolve) => {
        process.once("SIGTERM", resolve);
        console.log("Waiting.");
      });
      return end("cancelled");
    }
    if ("exit" in move) process.exit(move.exit);
    if ("refuse" in move) return refusal(move);
    if ("error" in move) return move;
    if ("say" in move) say(move.say);
    if ("say" in move || "stop" in move) return end(move.stop ?? "end_turn");
  }
  return end("end_turn");
}

function reply({ method, params }) {
  if (method === "initialize") return { result: { protocolVersion: 1 } };
  if (method === "session/new") {
    const group = { group: "all", name: "All", options: [{ value: "pinned", name: "The pinned one" }] };
    const model = {
      id: "brain",
      name: "Model",
      category: "model",
      type: "select",
      currentValue: "own",
      options: [group],
    };
    return { result: { sessionId, configOptions: [{ id: "fast", name: "Fast", type: "boolean" }, model] } };
  }
  if (method === "session/set_config_option") {
    if (params.configId === "brain") note("model", params.value);
    return { result: { configOptions: [] } };
  }
  if (prompts++ === 0) note("prompt", params.prompt[0].text);
  return takeTurn();
}

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    note("received", `${line}\n`);
    const message = JSON.parse(line);
    if (message.method) send({ id: message.id, ...(replies[message.method] ?? (await reply(message))) });
    else waiting.get(message.id)?.(message);
  })
  .on("close", () => process.exit(exitCode));
