import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, request as send } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * Stands before a service on loopback. Each new write is passed on, and its reply is lost; the same write again gets
 * its reply. It gives `url` at its own address, and the requests whose replies it lost. `loses` chooses other ones.
 */
export async function losingReplies(url: string, loses?: (request: string) => Promise<boolean>) {
  const { origin } = new URL(url);
  const lost = new Set<string>();
  async function pass(request: IncomingMessage, response: ServerResponse) {
    const { method, headers } = request;
    const body = await buffer(request);
    const [reply] = await once(send(origin + request.url, { method, headers }).end(body), "response");
    const answer = await buffer(reply);
    const name = `${method} ${request.url} ${body}`;
    const isNewWrite = method !== "GET" && !name.includes('{"query":"query ') && !lost.has(name);
    if (!(loses ? await loses(name) : isNewWrite))
      return void response.writeHead(reply.statusCode, reply.headers).end(answer);
    lost.add(name);
    request.socket.destroy();
  }
  // A client that is killed can leave in the middle of a request.
  const server = createServer((request, response) => pass(request, response).catch(() => request.socket.destroy()));
  server.listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: url.replace(origin, `http://127.0.0.1:${(server.address() as AddressInfo).port}`), lost };
}
