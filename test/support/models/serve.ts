import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Conversation, type Dialect, type Move, sendJson } from "./script.js";

/** Called once for each run of the agent. Its moves are played in order, one a request. */
export type Script = (conversation: Conversation) => Move[];

/** A scripted stand-in for a model, on loopback. Named as the HTTPS proxy, it also keeps a CLI from other hosts. */
export async function serveModel(dialect: Dialect, script: Script) {
  const conversations: Conversation[] = [];
  const sessions = new Map<string, { conversation: Conversation; moves: Move[] }>();

  const server = createServer(async (incoming, response) => {
    const request = await text(incoming).catch(() => "");
    if (!request || !dialect.path.test(incoming.url?.split("?")[0] ?? "")) return sendJson(response, 404, {});
    const { session, ...seen } = dialect.read(incoming, JSON.parse(request));
    let state = sessions.get(session);
    if (!state) {
      const { headers } = incoming;
      const key = headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization;
      const credential = String(key).replace("Bearer ", "");
      const [, role, ticket] = /^# Role: (\S+) · Ticket: (\S+)/.exec(seen.prompt) ?? [];
      const conversation = { ...seen, role, ticket, credential, request };
      state = { conversation, moves: [...script(conversation)] };
      sessions.set(session, state);
      conversations.push(conversation);
    }
    state.conversation.request = request;
    const move = state.moves[0] ?? { say: "The script has ended." };
    if ("hang" in move) return;
    if (!("refuse" in move)) state.moves.shift();
    dialect.answer(move, state.conversation, response);
  });
  const outsideCalls: string[] = [];
  server.on("connect", ({ url = "" }, socket) => {
    outsideCalls.push(url);
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    conversations,
    /** The hosts that it was asked for as a proxy. It reaches none of them. */
    outsideCalls,
    close: () => void server.close().closeAllConnections(),
  };
}
