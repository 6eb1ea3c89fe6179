import { once } from "node:events";
import { createServer, request as send } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * Stands before a service on loopback. Each new write is passed on, and its reply is lost; the same write again gets
 * its reply. It gives `url` at its own address, and the requests whose replies it lost.
 */
export async function losingReplies(url: string) {
  const { origin } = new URL(url);
  const lost = new Set<string>();
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = await buffer(request);
    const [reply] = await once(send(origin + request.url, { method, headers }).end(body), "response");
    const answer = await buffer(reply);
    const name = `${method} ${request.url} ${body}`;
    if (method === "GET" || name.includes('{"query":"query ') || lost.has(name))
      return void response.writeHead(reply.statusCode, reply.headers).end(answer);
    lost.add(name);
    request.socket.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: url.replace(origin, `http://127.0.0.1:${(server.address() as AddressInfo).port}`), lost };
}
