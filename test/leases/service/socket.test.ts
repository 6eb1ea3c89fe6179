import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import type { AddressInfo, Socket as TcpSocket } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { execa } from "execa";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type ClientOptions, WebSocket, WebSocketServer } from "ws";
import { z } from "zod";
import { systemClock } from "../../../src/clock.js";
import { newIdentity, signCommand } from "../../../src/leases/identity.js";
import type { Leases } from "../../../src/leases/index.js";
import { acquireCommand } from "../../../src/leases/requests.js";
import type { Store } from "../../../src/leases/store.js";
import { Socket } from "../../../src/leases/stores/http/socket.js";
import { freePort } from "../../support/port.js";
import { seededRandom } from "../../support/random.js";
import { scratch } from "../../support/repository.js";
import { spawnService } from "../../support/service.js";
import { FLEET_SETTINGS, startFleet } from "../chaos/fleet.js";
import { proxy } from "../chaos/proxy.js";
import { conformance, eventsOf, granted } from "../conformance/suite.js";
import { client } from "../git/remote.js";
import { service } from "./in-process.js";

const request = { unit: "T1", agent: "ada", key: "a-key-of-my-own-making" };
const acquire = (id: number, body: unknown = request) => JSON.stringify({ id, op: "acquire", body });

/** Counts the requests that the library sends on WebSockets from now on. */
function countSends() {
  const { mock } = vi.spyOn(Socket.prototype, "send");
  const before = mock.calls.length;
  return () => mock.calls.length - before;
}

/** A request that changes nothing. */
const poke = (leases: Leases) => leases.release({ unit: "nothing", key: "a-key-that-holds-nothing" });

async function keepBusyUntilOnSocket(leases: Leases) {
  for (const sends = countSends(); sends() === 0; ) await poke(leases);
  return leases;
}

const metricsOf = async (url: string) =>
  (await (await fetch(`${url}/metrics`)).text()).replaceAll("drover_lease_", "").split("\n");

/** A WebSocket as another program would open it. */
async function plainSocket(url: string, options: ClientOptions = {}) {
  const socket = new WebSocket(`${url}/v1/socket`, options).on("error", () => undefined);
  onTestFinished(() => socket.terminate());
  const responses: { id: number | null; status: number; body: unknown }[] = [];
  socket.on("message", (message) => responses.push(JSON.parse(String(message))));
  const closed = new Promise<number>((resolve) => socket.on("close", resolve));
  const [[handshake]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  async function ask(message: string | Buffer) {
    socket.send(message);
    await once(socket, "message");
    return responses.at(-1);
  }
  return { socket, connection: handshake.socket as TcpSocket, responses, ask, closed };
}

async function refusalOf(url: string, options: ClientOptions = {}) {
  const socket = new WebSocket(`${url}/v1/socket`, options).on("error", () => undefined);
  const [, response] = await once(socket, "unexpected-response");
  const body = (await json(response)) as object;
  socket.terminate();
  return { status: response.statusCode, ...body };
}

/** Holds back the store's answers until `release`. */
function hold(store: Store) {
  const { submit } = store;
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  onTestFinished(release);
  const spy = vi.spyOn(store, "submit").mockImplementation((command) => released.then(() => submit(command)));
  const taken = () => spy.mock.calls.length;
  async function untilTaken(count: number) {
    while (taken() < count) await setImmediate();
  }
  return { release, taken, untilTaken };
}

function fakeTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

conformance("the service's WebSocket", {
  address: async () => (await service()).url,
  usesClientClock: false,
  prepare: keepBusyUntilOnSocket,
});

describe("the service", () => {
  test("answers each message as its route would, in the shape that OpenAPI gives, and counts it", async () => {
    const { url, path } = await service();
    const { ask } = await plainSocket(url);
    const { get: described } = (await (await fetch(`${url}/openapi.json`)).json()).paths["/v1/socket"];
    z.fromJSONSchema(described["x-request"]).parse(JSON.parse(acquire(1)));
    const exchanges = [
      [acquire(7), { id: 7, status: 200, body: { outcome: "granted" } }],
      [acquire(8, { ...request, key: "somebody-else's-key" }), { id: 8, status: 409 }],
      [acquire(9, { ...request, ttl: 5 }), { id: 9, status: 400 }],
      ['{"id":10,"op":"configure","body":{"change":{"paused":true}}}', { id: 10, status: 400 }],
      ['{"id":"0,\\"status\\":200","op":"acquire","body":{}}', { id: null, status: 400 }],
      [acquire(11).slice(0, -1), { id: null, status: 400 }],
      ["null", { id: null, status: 400 }],
      [Buffer.from(acquire(13)), { id: null, status: 400 }],
    ] as const;
    for (const [message, expected] of exchanges) {
      const response = await ask(message);
      expect(z.fromJSONSchema(described["x-response"]).parse(response)).toMatchObject(expected);
      expect(JSON.stringify(response)).not.toContain(request.key);
    }
    expect(await eventsOf(await client(url))).toHaveLength(1);
    rmSync(path);
    expect(await ask(acquire(12))).toMatchObject({ id: 12, status: 503 });
    expect(await metricsOf(url)).toEqual(
      expect.arrayContaining([
        "websockets 1",
        'requests_total{op="acquire",outcome="granted"} 1',
        "request_seconds_count 2",
        'errors_total{status="400"} 6',
        'errors_total{status="503"} 1',
      ]),
    );
  });

  test("closes a socket whose message is too large", async () => {
    const { url } = await service();
    const { socket, closed } = await plainSocket(url);
    socket.send(acquire(1) + " ".repeat(256 * 1024));
    expect(await closed).toBe(1009);
    expect(await metricsOf(url)).toContain('errors_total{status="413"} 1');
    expect(await eventsOf(await client(url))).toEqual([]);
  });

  test("opens none for a web page, a foreign host name or a bad handshake, or when told not to", async () => {
    const [{ url }, without] = [await service(), await service({ websocket: false })];
    expect([
      await refusalOf(url, { origin: "https://example.com" }),
      await refusalOf(url, { headers: { host: "example.com" } }),
      await refusalOf(url, { finishRequest: (handshake) => handshake.setHeader("sec-websocket-key", "?").end() }),
      await refusalOf(without.url),
    ]).toMatchObject([403, 421, 400, 404].map((status) => ({ status, error: { code: "usage" } })));
    expect(await metricsOf(url)).toEqual(
      expect.arrayContaining([403, 421, 400].map((status) => `errors_total{status="${status}"} 1`)),
    );
  });

  test("still answers an ordinary request that offers to upgrade to HTTP/2", async () => {
    const { url } = await service();
    const headers = { "content-type": "application/json", connection: "Upgrade", upgrade: "h2c" };
    const sending = httpRequest(`${url}/v1/acquire`, { method: "POST", headers, agent: false });
    const [response] = await once(sending.end(JSON.stringify(request)), "response");
    expect(await json(response)).toMatchObject({ outcome: "granted" });
  });

  test("counts the handshake and each message, even a bad one, toward the same rate as the routes", async () => {
    const { url } = await service({ requestsPerSecond: 3, clock: { ...systemClock, monotonic: () => 0 } });
    const { ask } = await plainSocket(url);
    expect([await ask(acquire(1)), await ask("?"), await ask(acquire(2))]).toMatchObject([
      { id: 1, status: 200 },
      { status: 400 },
      { id: 2, status: 429 },
    ]);
    expect([(await fetch(`${url}/v1/list`)).status, (await refusalOf(url)).status]).toEqual([429, 429]);
  });

  test("wants a signature on each message, good once, and a revocation reaches a socket that is open", async () => {
    const [boss, ada] = [newIdentity("boss"), newIdentity("ada")];
    const member = { agent: "ada", owner: "ada", publicKey: ada.publicKey, tier: "trial", status: "active" } as const;
    const first = { ...member, agent: "boss", owner: "boss", publicKey: boss.publicKey, tier: "operator" } as const;
    const { url } = await service({}, { member: first });
    const operator = await client(url, { identity: boss });
    await operator.configure({ member }, "joined");
    const terms = { storeId: await operator.storeId(), deadline: Date.now() + 60_000 };
    const good = { ...request, proof: signCommand(acquireCommand(request), ada, terms).proof };
    const { ask } = await plainSocket(url);
    const answers = [];
    for (const body of [good, request, { ...good, unit: "T2" }, good]) answers.push(await ask(acquire(1, body)));
    const refusals = ["unsigned", "bad-signature", "replayed"].map((reason) => ({ status: 403, body: { reason } }));
    expect(answers).toMatchObject([{ status: 200 }, ...refusals]);

    const volunteer = await keepBusyUntilOnSocket(await client(url, { identity: ada }));
    const sends = countSends();
    expect((await volunteer.renew(request)).outcome).toBe("renewed");
    await operator.configure({ member: { ...member, status: "revoked" } }, "leaked");
    expect([await volunteer.renew(request), sends()]).toMatchObject([{ reason: "revoked" }, 2]);
  });

  test("stops reading from a client that is far ahead of its answers, and then answers all", async () => {
    const { url, store } = await service();
    const { socket, responses } = await plainSocket(url);
    const { release, taken, untilTaken } = hold(store);
    for (let id = 0; id < 1000; id++) socket.send(acquire(id) + " ".repeat(4000));
    await untilTaken(128);
    for (let turn = 0; turn < 200; turn++) await setImmediate();
    expect(taken()).toBeLessThan(200);
    release();
    while (responses.length < 1000) await once(socket, "message");
    expect(new Set(responses.flatMap(({ id, status }) => (status === 200 ? [id] : []))).size).toBe(1000);
  });

  test("closes a socket whose message takes over 10 s to arrive, and any socket after 65 s", async () => {
    const { url } = await service();
    fakeTimers();
    const [slow, idle] = [await plainSocket(url), await plainSocket(url)];
    const timers = vi.getTimerCount();
    slow.socket.send("{", { fin: false });
    while (vi.getTimerCount() === timers) await setImmediate();
    vi.advanceTimersByTime(10_000);
    expect(await slow.closed).toBe(1001);
    vi.advanceTimersByTime(54_000);
    expect(await idle.ask(acquire(1))).toMatchObject({ status: 200 });
    vi.advanceTimersByTime(1000);
    expect(await idle.closed).toBe(1001);
  });

  test("as it stops, answers what is in flight, decides nothing more, and closes every socket", async () => {
    const { url, path, store, drain } = await service();
    const [busy, idle] = [await plainSocket(url), await plainSocket(url)];
    const { release, untilTaken } = hold(store);
    busy.socket.send(acquire(1));
    await untilTaken(1);
    const drained = drain();
    busy.socket.send(acquire(2, { ...request, unit: "T2" }));
    busy.socket.ping();
    await once(busy.socket, "pong");
    release();
    expect(await Promise.all([busy.closed, idle.closed, drained])).toEqual([1001, 1001, undefined]);
    expect(busy.responses).toMatchObject([{ id: 1, status: 200 }]);
    expect(await eventsOf(await client(`sqlite:${path}`))).toMatchObject([{ work_unit_id: "T1" }]);
  });

  test("as it stops, waits no more than 20 s for a socket's answers", async () => {
    const { url, store, drain } = await service();
    const { socket, closed } = await plainSocket(url);
    const { untilTaken } = hold(store);
    socket.send(acquire(1));
    await untilTaken(1);
    fakeTimers();
    const drained = drain();
    vi.advanceTimersByTime(20_000);
    expect(await Promise.all([closed, drained])).toEqual([1006, undefined]);
  });
});

describe("the library", () => {
  /** A stand-in for a reverse proxy, which passes on ordinary requests and treats upgrades in a way of its own. */
  async function gateway(target: string, onUpgrade: (upgrade: () => Promise<WebSocket>, raw: TcpSocket) => unknown) {
    const upgrades: { path?: string; authorization?: string }[] = [];
    const sockets = new WebSocketServer({ noServer: true });
    const server = createServer((near, response) => {
      const { method, headers, url = "" } = near;
      const far = httpRequest(target + url.replace("/prefix", ""), { method, headers }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
      );
      near.pipe(far);
    }).on("upgrade", (near, raw: TcpSocket, head) => {
      upgrades.push({ path: near.url, authorization: near.headers.authorization });
      raw.on("error", () => undefined);
      onUpgrade(() => new Promise((resolve) => sockets.handleUpgrade(near, raw, head, resolve)), raw);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    return { url: `http://me:secret@127.0.0.1:${(server.address() as AddressInfo).port}/prefix`, upgrades };
  }

  function steppedClock() {
    const time = { ms: 0 };
    return { time, clock: { ...systemClock, monotonic: () => time.ms } };
  }

  test("opens no socket for a few requests, or for many that are far apart", async () => {
    const { url, upgrades } = await gateway((await service()).url, (_upgrade, raw) => raw.destroy());
    const { time, clock } = steppedClock();
    const leases = await client(url, { clock });
    for (let bursts = 0; bursts < 4; bursts++, time.ms += 6000) {
      for (let requests = 0; requests < 7; requests++) await poke(leases);
    }
    expect(upgrades).toEqual([]);
  });

  test.each<[string, Parameters<typeof gateway>[1]]>([
    ["refuses", (_upgrade, raw) => raw.end("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")],
    ["cuts off", (_upgrade, raw) => raw.destroy()],
    ["never answers", () => undefined],
    ["takes, and then swallows", (upgrade) => upgrade()],
    [
      "takes, and then garbles",
      async (upgrade) =>
        (await upgrade()).on("message", function () {
          this.send("<html>");
        }),
    ],
  ])("goes on by HTTP, and does not keep asking, when a proxy %s the socket", async (_what, onUpgrade) => {
    const { url, upgrades } = await gateway((await service()).url, onUpgrade);
    const leases = await client(url, { clock: steppedClock().clock, timeoutMs: 6000 });
    while (upgrades.length === 0) await poke(leases);
    for (let unit = 0; unit < 20; unit++) granted(await leases.acquire({ unit: `T${unit}`, agent: "ada" }));
    expect(upgrades).toEqual([{ path: "/prefix/v1/socket", authorization: `Basic ${btoa("me:secret")}` }]);
  });

  test("tries again some time after a refusal, and replaces a socket before the service would close it", async () => {
    const [without, { url }] = [await service({ websocket: false }), await service()];
    const replies: string[] = [];
    const count = (status: number) => replies.filter((reply) => reply.startsWith(`HTTP/1.1 ${status}`)).length;
    const { time, clock } = steppedClock();
    const replicas = [url, without.url, url, url];
    const leases = await client(await proxy(replicas, (reply) => replies.push(String(reply)) < 0), { clock });
    while (count(404) === 0) await poke(leases);
    for (let requests = 0; requests < 3; requests++) await poke(leases);
    time.ms += 1000;
    await keepBusyUntilOnSocket(leases);
    time.ms += 50_000;
    await keepBusyUntilOnSocket(leases);
    expect([count(404), count(101)]).toEqual([1, 2]);
  });

  test("settles a reply that is lost on the socket, and opens another", async () => {
    const { url } = await service();
    let grants = 0;
    const lossy = await proxy([url], (reply) => reply.includes("granted") && grants++ === 0);
    const leases = await keepBusyUntilOnSocket(await client(lossy));
    const sends = countSends();
    expect([granted(await leases.acquire(request)).lease.token, grants, sends()]).toEqual([1, 2, 1]);
    await keepBusyUntilOnSocket(leases);
    expect(await eventsOf(leases)).toHaveLength(1);
  });

  test("waits its turn when a message is refused for the rate", async () => {
    // While time runs, each request comes in a second of its own.
    const time = { ms: 0, runs: true };
    const monotonic = () => (time.ms += time.runs ? 1000 : 0);
    const { url } = await service({ requestsPerSecond: 1, clock: { ...systemClock, monotonic } });
    const runOnRefusal = (reply: Buffer) => {
      time.runs ||= reply.includes('"status":429');
      return false;
    };
    const leases = await keepBusyUntilOnSocket(await client(await proxy([url], runOnRefusal)));
    time.runs = false;
    while (!time.runs) expect((await poke(leases)).outcome).toBe("denied");
    expect(await metricsOf(url)).toContain('errors_total{status="429"} 1');
  });

  test("lets its process end while a socket is idle, but not while a request waits on it", async () => {
    const { url } = await service();
    const script = `
      const leases = await (await import(process.argv[1])).openLeases("${url}");
      const isOnSocket = async () => (await (await fetch("${url}/metrics")).text()).includes("websockets 1");
      for (let unit = 0; !(await isOnSocket()); unit++) await leases.acquire({ unit: "T" + unit, agent: "ada" });
      console.log((await leases.acquire({ unit: "last", agent: "ada" })).outcome);`;
    // The service would otherwise close the socket in the end, and so let the process go.
    fakeTimers();
    const library = new URL("../../../dist/leases/index.js", import.meta.url).href;
    const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", script, library]);
    expect(stdout).toBe("granted");
  });
});

describe("the promises hold", () => {
  const busyClients = (url: string) =>
    Promise.all(Array.from({ length: 8 }, async () => keepBusyUntilOnSocket(await client(url))));

  test("when replies on sockets are dropped", async () => {
    const { url } = await service({}, FLEET_SETTINGS);
    const random = seededRandom("drops");
    let drops = 0;
    const isChange = /\{"id":\d+,"status":200/;
    const lossy = await proxy([url], (reply) => isChange.test(String(reply)) && random() < 0.2 && ++drops > 0);
    const fleet = startFleet(await busyClients(lossy));
    await fleet.until(() => drops >= 24);
    await fleet.expectPromisesKept(await client(url));
  });

  test("when the service is killed, and then stopped, under open sockets", async () => {
    const store = `sqlite:${join(scratch(), "leases.db")}`;
    const witness = await client(store, { create: FLEET_SETTINGS });
    const args = ["--store", store, "--port", String(await freePort())];
    let running = await spawnService(args);
    onTestFinished(async () => void (await running.stop("SIGKILL")));
    const fleet = startFleet(await busyClients(running.url));
    const exitCodes = [];
    for (const signal of ["SIGKILL", "SIGTERM"] as const) {
      const sends = countSends();
      await fleet.until(() => sends() >= 100);
      exitCodes.push((await running.stop(signal)).exitCode);
      running = await spawnService(args);
    }
    await fleet.afterGrants(30);
    await fleet.expectPromisesKept(witness);
    expect(exitCodes).toEqual([undefined, 0]);
  });
});
