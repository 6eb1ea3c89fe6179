import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { CredentialsError } from "../../src/errors.js";
import { onStatus, path, RestClient } from "../../src/hosting/rest-client.js";
import { openHostedTracker } from "../../src/trackers/open.js";
import { SERVICES, skippingClock, useEnv } from "../support/hosting/services.js";

type Reply = [status: number, body?: unknown, headers?: Record<string, string>];

async function listening(server: ReturnType<typeof createServer>) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function clientOf(answer: (request: IncomingMessage, count: number) => Reply) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const [status, body, headers] = answer(request, requests.push(`${request.method} ${request.url}`));
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  const root = `http://${await listening(server)}/api`;
  const clock = skippingClock();
  const api = { kind: "linear", root, secret: "LINEAR_API_KEY", hint: "Set it." } as const;
  return { client: new RestClient({ ...api, authorization: async () => "key" }, clock), requests, clock };
}

test("a value stays one segment of a path", () => {
  expect(path`/repos/${"a/b?c#d"}/${7}`).toBe("/repos/a%2Fb%3Fc%23d/7");
  expect(() => path`/repos/${".."}`).toThrow("is not a name");
});

test("a list is read from the configured address, whichever a link names, and never without end", async () => {
  const { client, requests } = await clientOf((_, count) =>
    count === 2 ? [200, null] : [200, [count], { link: '<http://127.0.0.1:1/other?page=2>; rel="next"' }],
  );
  expect(await client.list("/items", z.number(), { state: "open", label: undefined })).toEqual([1]);
  expect(requests).toEqual(["GET /api/items?state=open", "GET /api/items?state=open&page=2"]);
  await expect(client.pages(async () => ({ items: [], next: 1 }))).rejects.toThrow("over 1000 pages");
});

test("a list that changes between its pages is read again", async () => {
  const page = (item: number, total: number, link = ""): Reply => [200, [item], { link, "x-total-count": `${total}` }];
  const next = '</items?page=2>; rel="next"';
  const { client } = await clientOf(
    (_, count) => [page(1, 3, next), page(3, 2), page(2, 2, next), page(3, 2)][count - 1],
  );
  expect(await client.list("/items", z.number())).toEqual([2, 3]);
});

test("a create is sent again only if it made nothing", async () => {
  const { client, requests } = await clientOf((_, count) => (count < 3 ? [502] : [201, "new"]));
  const request = { method: "POST", path: "/items" } as const;
  expect(await client.create(request, z.string(), async () => "found")).toBe("found");
  expect(await client.create(request, z.string(), async () => undefined)).toBe("new");
  expect(await client.ensure(request, z.string(), async () => "found")).toBe("found");
  expect(requests).toHaveLength(3);
});

test("a short limit is waited out, and nothing is sent during a long one", async () => {
  const waits = ["20", undefined, "600"];
  const { client, clock, requests } = await clientOf(() => {
    const wait = waits.shift();
    return wait ? [429, {}, { "retry-after": wait }] : [200, 1];
  });
  await client.get("/a", z.number());
  expect(clock.sleptMs).toBeGreaterThan(15_000);
  for (const name of ["/b", "/c"]) await expect(client.get(name, z.number())).rejects.toThrow("rate limit holds");
  expect(requests).toHaveLength(3);
});

test("each refusal says what to do, and a redirected write has not worked", async () => {
  const { client } = await clientOf(({ url }) => [Number(url?.slice(5)), { message: "No" }, { location: "/api/200" }]);
  const post = (status: number) => client.send({ method: "POST", path: `/${status}` }, z.number());
  await expect(post(401)).rejects.toBeInstanceOf(CredentialsError);
  await expect(post(404)).rejects.toMatchObject({ code: "usage" });
  await expect(post(422)).rejects.toThrow("refused a request: No");
  await expect(post(301)).rejects.toThrow("the address has moved");
  await expect(post(200)).rejects.toThrow("cannot read");
  expect(await post(409).catch(onStatus([409], 0))).toBe(0);
});

test.each(SERVICES)("$name is reached through the proxy, unless NO_PROXY names it", async ({ start }) => {
  const service = await start();
  const { host, port } = new URL(service.url);
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    const onward = connect(Number(port), "127.0.0.1").on("error", () => {});
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  const warn = vi.spyOn(process, "emitWarning");
  const address = await listening(proxy);
  const epics = async (env: object) => {
    useEnv({ ...service.env, http_proxy: address, no_proxy: "", NO_PROXY: "", ...env });
    return (await openHostedTracker(service.tracker as never, "", skippingClock())).epics();
  };

  expect([await epics({ NO_PROXY: "localhost, 127.0.0.1" }), tunnels]).toEqual([[], []]);
  expect([await epics({}), [...new Set(tunnels)]]).toEqual([[], [host]]);
  await expect(epics({ http_proxy: "socks5://ada:hunter2@127.0.0.1" })).rejects.toThrow(/^HTTP_PROXY is not the[^2]*$/);
  expect(warn).not.toHaveBeenCalled();
});
