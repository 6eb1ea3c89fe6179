import { once } from "node:events";
import { renameSync, rmSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { systemClock } from "../../../src/clock.js";
import { verifyEvidence } from "../../../src/leases/evidence/verify.js";
import { type Identity, newIdentity, signCommand } from "../../../src/leases/identity.js";
import { acquireCommand } from "../../../src/leases/requests.js";
import { digest } from "../../../src/leases/rules/digest.js";
import { drover } from "../../support/cli.js";
import { git, scratch } from "../../support/repository.js";
import { spawnService } from "../../support/service.js";
import { proxy } from "../chaos/proxy.js";
import { eventsOf, granted, skewedClock } from "../conformance/suite.js";
import { bareRemote, client } from "../git/remote.js";
import { service } from "./in-process.js";

const request = { unit: "T1", agent: "ada", key: "a-key-of-my-own-making" };
const JSON_TYPE = { "content-type": "application/json" };

async function post(url: string, body: unknown, headers: Record<string, string> = JSON_TYPE) {
  const sending = httpRequest(url, { method: "POST", headers, agent: false }).on("error", () => undefined);
  const [response] = await once(sending.end(typeof body === "string" ? body : JSON.stringify(body)), "response");
  return { status: response.statusCode, ...((await json(response)) as object) };
}

const get = async (url: string) => (await fetch(url)).json();

test("each answer has the status and the shape that the OpenAPI document gives it", async () => {
  const { url } = await service();
  const { paths } = await get(`${url}/openapi.json`);
  const calls = [
    ["acquire", request, 200],
    ["acquire", { ...request, key: "somebody-else's-key" }, 409],
    ["renew", { unit: "T1", key: request.key }, 200],
    ["release", { unit: "T1", key: digest(request.key) }, 403],
    ["configure", { change: { unitCap: 2 } }, 200],
    ["expire", {}, 200],
    ["batch", { requests: [{ op: "acquire", body: request }] }, 200],
  ] as const;
  for (const [op, body, expected] of calls) {
    const { status, ...answer } = await post(`${url}/v1/${op}`, body);
    const { requestBody, responses } = paths[`/v1/${op}`].post;
    expect(status).toBe(expected);
    z.fromJSONSchema(requestBody.content["application/json"].schema).parse(body);
    z.fromJSONSchema(responses[status].content["application/json"].schema).parse(answer);
  }
});

test.each<[string, number, unknown, Record<string, string>?]>([
  ["not JSON", 400, `{"key":"${request.key}"`],
  ["an unknown field", 400, { ...request, ttl: 5 }],
  ["a control character", 400, { ...request, unit: "a\u0000" }],
  ["deep nesting", 400, "[".repeat(100_000) + "]".repeat(100_000)],
  ["too much metadata", 400, { ...request, metadata: { big: "x".repeat(5000) } }],
  ["too large a body", 413, "x".repeat(300_000)],
  ["too large a body, of unstated length", 413, "x".repeat(300_000), { ...JSON_TYPE, "transfer-encoding": "chunked" }],
  ["a form's content type", 415, request, { "content-type": "text/plain" }],
  ["a foreign host name", 421, request, { ...JSON_TYPE, host: "example.com" }],
])("%s is refused with %i, and writes nothing", async (_what, status, body, headers) => {
  const { url } = await service();
  const answer = await post(`${url}/v1/acquire`, body, { connection: "keep-alive", ...(headers ?? JSON_TYPE) });
  expect(answer).toMatchObject({ status, error: { code: "usage" } });
  expect(JSON.stringify(answer)).not.toContain(request.key);
  expect(await get(`${url}/v1/history`)).toEqual({ pages: [], more: false });
});

test("past its rate an address is refused, health still answers, and the client waits its turn", async () => {
  const time = { ms: 0 };
  const { url } = await service({ requestsPerSecond: 2, clock: { ...systemClock, monotonic: () => time.ms } });
  const statuses = [];
  for (const path of ["v1/list", "v1/list", "v1/list", "healthz"])
    statuses.push((await fetch(`${url}/${path}`)).status);
  expect(statuses).toEqual([200, 200, 429, 200]);
  const nextSecondOnRefusal = (reply: Buffer) => {
    if (reply.includes("retry-after")) time.ms += 1000;
    return false;
  };
  granted(await (await client(await proxy([url], nextSecondOnRefusal))).acquire(request));
  expect(time.ms).toBe(1000);
});

test("each request of a batch is checked, decided and counted toward the rate as if it came alone", async () => {
  const { url } = await service({ requestsPerSecond: 4, clock: { ...systemClock, monotonic: () => 0 } });
  const bodies = [request, { ...request, key: "somebody-else's-key" }, null, { ...request, unit: "T2" }, request];
  expect(await post(`${url}/v1/batch`, { requests: bodies.map((body) => ({ op: "acquire", body })) })).toMatchObject({
    responses: [200, 409, 400, 200, 429].map((status) => ({ status })),
  });
});

test("a batch of too many requests is refused whole", async () => {
  const { url } = await service();
  const requests = Array.from({ length: 129 }, () => ({ op: "acquire", body: request }));
  expect(await post(`${url}/v1/batch`, { requests })).toMatchObject({ status: 400 });
  expect(await get(`${url}/v1/history`)).toEqual({ pages: [], more: false });
});

test("calls that wait together share requests, whatever their size, and outlive a lost reply", async () => {
  const { url } = await service();
  let batches = 0;
  const leases = await client(await proxy([url], (reply) => reply.includes('"responses"') && batches++ === 0));
  const units = Array.from({ length: 300 }, (_, index) => `T${index}`);
  const answers = await Promise.all(
    units.map((unit, index) => leases.acquire({ unit, agent: "ada", metadata: { pad: "é".repeat(index * 6) } })),
  );
  expect(answers.map((answer) => granted(answer).lease.unit)).toEqual(units);
  expect(batches).toBeGreaterThan(1);
  expect(await eventsOf(leases)).toHaveLength(units.length);
});

test("metrics count what happened, a unit's name stays text, and a lost store shows", async () => {
  const { clock, advance } = skewedClock();
  const { url, path } = await service({ clock });
  const leases = await client(url);
  const unit = 'a"} 9';
  await leases.acquire({ unit, agent: "ada" });
  await leases.acquire({ unit, agent: "bob" });
  await leases.acquire({ unit: "short", agent: "bob", ttlMs: 60_000 });
  await leases.release({ unit, key: request.key });
  advance(60_000);
  const scrape = async () => (await (await fetch(`${url}/metrics`)).text()).replaceAll("drover_lease_", "").split("\n");
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'requests_total{op="acquire",outcome="granted"} 2',
      'denials_total{reason="not-holder"} 1',
      'recent_conflicts{unit="a\\"} 9"} 1',
      'live_by_agent{agent="ada"} 1',
      "request_seconds_count 4",
      "stale 1",
    ]),
  );
  await leases.expire();
  expect(await scrape()).toEqual(
    expect.arrayContaining(["stale 0", 'events_total{type="expired"} 1', 'events_total{type="acquired"} 2']),
  );
  rmSync(path);
  expect(await post(`${url}/v1/acquire`, request)).toMatchObject({ status: 503 });
  expect(await scrape()).toEqual(expect.arrayContaining(["store_up 0", 'errors_total{status="503"} 1']));
});

test("a long history comes whole through many replies", async () => {
  const { url, path } = await service();
  const direct = await client(`sqlite:${path}`);
  for (let batch = 0; batch < 70; batch++) {
    await Promise.all(
      Array.from({ length: 40 }, (_, index) => direct.acquire({ unit: `${batch}-${index}`, agent: "a" })),
    );
  }
  expect((await get(`${url}/v1/history`)).more).toBe(true);
  expect(await eventsOf(await client(url))).toEqual(await eventsOf(direct));
});

async function withRoster() {
  const [boss, ada] = [newIdentity("boss"), newIdentity("ada")];
  const entry = ({ agent, publicKey }: Identity, tier: "operator" | "trial") =>
    ({ agent, owner: agent, publicKey, tier, status: "active" }) as const;
  const { url } = await service({}, { member: entry(boss, "operator") });
  const operator = await client(url, { identity: boss });
  await operator.configure({ member: entry(ada, "trial") }, "joined");
  return {
    url,
    ada,
    operator,
    revoke: () => operator.configure({ member: { ...entry(ada, "trial"), status: "revoked" } }, "leaked"),
  };
}

test("with a roster, a request must be signed, by its own agent, unaltered and only once", async () => {
  const { url, ada, operator } = await withRoster();
  const storeId = await operator.storeId();
  const signed = (identity = ada, terms = {}) => ({
    ...request,
    proof: signCommand(acquireCommand(request), identity, { storeId, deadline: Date.now() + 60_000, ...terms }).proof,
  });
  const good = signed();
  const bodies = [
    request,
    signed(newIdentity("ada")),
    { ...good, unit: "T2" },
    signed(ada, { storeId: "other" }),
    signed(ada, { deadline: 1 }),
    good,
    good,
  ];
  const answers = [];
  for (const body of bodies) answers.push(await post(`${url}/v1/acquire`, body));
  expect(answers).toMatchObject([
    ...["unsigned", "bad-signature", "bad-signature", "wrong-store", "deadline"].map((reason) => ({
      status: 403,
      reason,
    })),
    { status: 200, outcome: "granted" },
    { status: 403, reason: "replayed" },
  ]);
  expect(await eventsOf(operator)).toMatchObject([{ event_type: "acquired", signed_by: "ada" }]);
});

test("in a batch, a proof covers only its own request, once", async () => {
  const { url, ada, operator } = await withRoster();
  const terms = { storeId: await operator.storeId(), deadline: Date.now() + 60_000 };
  const good = { ...request, proof: signCommand(acquireCommand(request), ada, terms).proof };
  const requests = [good, request, { ...good, unit: "T2" }, good].map((body) => ({ op: "acquire", body }));
  const refusals = ["unsigned", "bad-signature", "replayed"].map((reason) => ({ status: 403, body: { reason } }));
  expect(await post(`${url}/v1/batch`, { requests })).toMatchObject({ responses: [{ status: 200 }, ...refusals] });
});

test("a volunteer's lost reply is signed again, and its quota, rights and revocation hold", async () => {
  const { url, ada, revoke } = await withRoster();
  let grants = 0;
  const volunteer = await client(await proxy([url], (reply) => reply.includes("granted") && grants++ === 0), {
    identity: ada,
  });
  expect([granted(await volunteer.acquire(request)).lease.token, grants]).toEqual([1, 2]);
  expect(await volunteer.acquire({ ...request, unit: "T2" })).toMatchObject({ reason: "lease-quota" });
  await expect(volunteer.configure({ paused: true })).rejects.toThrow("not-operator");
  await revoke();
  expect(await volunteer.renew(request)).toMatchObject({ reason: "revoked" });
});

test("without a roster it binds only to loopback", async () => {
  const { exitCode, stdout, stderr } = await drover(["serve", "--host", "0.0.0.0", "--port", "0"], { cwd: scratch() });
  expect({ exitCode, stdout, stderr }).toEqual({
    exitCode: 2,
    stdout: "",
    stderr: expect.stringContaining("no roster"),
  });
});

test("leases go on while evidence fails; on SIGTERM it answers what is in flight and commits the rest", async () => {
  const { directory, address } = bareRemote();
  const away = join(scratch(), "away");
  renameSync(directory, away);
  const store = `sqlite:${join(scratch(), "leases.db")}`;
  const { url, stop } = await spawnService(["--store", store, "--evidence", address, "--evidence-every", "1s"], {
    DROVER_STATE_DIR: scratch(),
  });
  onTestFinished(async () => void (await stop("SIGKILL")));
  const until = (isSo: () => Promise<boolean>) => vi.waitUntil(isSo, { timeout: 60_000 });
  await until(async () => (await get(`${url}/healthz`)).status === "degraded");
  granted(await (await client(url)).acquire({ unit: "T0", agent: "bob" }));
  expect((await drover(["lease", "stats", "--store", url])).stdout).toContain("Auditability is degraded");
  renameSync(away, directory);
  await until(async () => (await get(`${url}/healthz`)).status === "ok");

  const inFlight = httpRequest(`${url}/v1/acquire`, {
    method: "POST",
    headers: { ...JSON_TYPE, expect: "100-continue" },
  });
  await once(inFlight, "continue");
  const stopped = stop();
  await until(() =>
    fetch(`${url}/healthz`).then(
      () => false,
      () => true,
    ),
  );
  const [response] = await once(inFlight.end(JSON.stringify(request)), "response");
  expect(await json(response)).toMatchObject({ outcome: "granted" });
  expect((await stopped).exitCode).toBe(0);
  const checkout = scratch();
  git(checkout, "clone", "--branch", "drover/evidence", directory, ".");
  expect(await verifyEvidence(checkout)).toMatchObject({ ok: true, events: 2 });
});
