import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createWebServer } from "node:http";
import { type AddressInfo, createServer, type Server } from "node:net";
import { join } from "node:path";
import Sqlite from "libsql";
import pg from "pg";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { OpenOptions } from "../../../src/leases/index.js";
import { drover } from "../../support/cli.js";
import { freePort } from "../../support/port.js";
import { hasPostgres, type Postgres, query, startPostgres } from "../../support/postgres.js";
import { scratch } from "../../support/repository.js";
import { eventsOf, granted, skewedClock } from "../conformance/suite.js";
import { client } from "../git/remote.js";

const request = { unit: "T1", agent: "ada", key: "a-key-of-my-own-making" };
const unavailable = (words: string) => ({ code: "unavailable", message: expect.stringContaining(words) });
const acquireAt = async (address: string, options?: OpenOptions) => (await client(address, options)).acquire(request);
const fixture = (name: string) => readFileSync(new URL(`../../fixtures/${name}`, import.meta.url), "utf8");

interface Database {
  /** The address of a database with nothing in it. */
  empty(): Promise<string>;
  run(address: string, sql: string): Promise<unknown>;
  /** Takes the writers' lock, until the test ends. */
  lock(address: string): Promise<unknown>;
  fixture: string;
}

function failsClosed({ empty, run, lock, fixture: name }: Database) {
  test("a store is made only when asked for", async () => {
    await expect(acquireAt(await empty())).rejects.toMatchObject(unavailable("no lease store"));
  });

  test.each([
    ["has format 2", "UPDATE drover_head SET format = 2"],
    ["has format 2", "UPDATE drover_head SET format = 2; DROP TABLE drover_marks"],
    ["drover_head has 0 rows", "DELETE FROM drover_head"],
    ["its settings were edited", "UPDATE drover_head SET settings = '{}'"],
    ["drover_grants", "DROP TABLE drover_grants"],
    ["drover_", "DROP TABLE drover_head"],
  ])("a newer or damaged store is refused, also by a client that is open or may create: %s", async (words, damage) => {
    const address = await empty();
    const open = await client(address, { create: true });
    await open.settings();
    await run(address, damage);
    await expect(open.acquire(request)).rejects.toMatchObject(unavailable(words));
    await expect(acquireAt(address, { create: true })).rejects.toMatchObject(unavailable(words));
  });

  test("a batch in which one write fails is not granted, and leaves nothing behind", async () => {
    const address = await empty();
    const leases = await client(address, { create: true });
    await run(address, "INSERT INTO drover_history VALUES (1, 0, '[]')");
    await expect(leases.acquire(request)).rejects.toMatchObject(unavailable("drover_history"));
    expect((await leases.list()).leases).toEqual([]);
  });

  test("a cap that another client sets holds from the next request", async () => {
    const address = await empty();
    const leases = await client(address, { create: true });
    granted(await leases.acquire(request));
    await (await client(address)).configure({ agentCap: 1 });
    expect(await leases.acquire({ unit: "T2", agent: "ada" })).toMatchObject({ reason: "agent-cap" });
  });

  test("a history with a gap is not exported", async () => {
    const address = await empty();
    const leases = await client(address, { create: true });
    for (const unit of ["A", "B"]) await leases.acquire({ unit, agent: "ada" });
    await run(address, "DELETE FROM drover_history WHERE position = 1");
    await expect(eventsOf(leases)).rejects.toMatchObject(unavailable("gap"));
  });

  test("a store that stays locked is given up on", async () => {
    const address = await empty();
    await client(address, { create: true });
    await lock(address);
    await expect(acquireAt(address, { timeoutMs: 300 })).rejects.toMatchObject({ code: "unavailable" });
  });

  test("a store of format 1 keeps its leases, keys, tokens and history", async () => {
    const address = await empty();
    await run(address, fixture(name));
    const leases = await client(address);
    expect((await leases.settings()).agentCap).toBe(3);
    expect((await eventsOf(leases)).map((event) => event.event_type)).toEqual(["acquired", "acquired", "released"]);
    expect(granted(await leases.acquire(request)).lease).toMatchObject({ token: 1, metadata: { host: "a" } });
    expect(await leases.acquire({ ...request, unit: "T2" })).toMatchObject({ reason: "released" });
    expect(granted(await leases.acquire({ unit: "T3", agent: "bob" })).lease.token).toBe(3);
  });

  test("conflicts are counted, and any metadata comes back as it went in", async () => {
    const leases = await client(await empty(), { create: true });
    const metadata = { "\u0000": "\ud800 $1 ' \\u0000" };
    await leases.acquire({ ...request, metadata });
    await Promise.all([1, 2].map(() => leases.acquire({ unit: "T1", agent: "bob" })));
    expect((await leases.inspect("T1")).leases[0].metadata).toEqual(metadata);
    const contended = [{ unit: "T1", conflicts: 2 }];
    expect(await leases.stats()).toMatchObject({ attempts: 3, conflicts: 2, contended, events: { acquired: 1 } });
    expect((await leases.stats({ since: new Date(Date.now() + 120_000) })).attempts).toBe(0);
  });
}

describe("SQLite", () => {
  const empty = async () => `sqlite:${join(scratch(), "leases.db")}`;
  const pathOf = (address: string) => address.slice("sqlite:".length);
  const run = async (address: string, sql: string) => {
    const connection = new Sqlite(pathOf(address));
    onTestFinished(() => void connection.close());
    connection.exec(sql);
    return connection;
  };
  failsClosed({ empty, run, lock: (address) => run(address, "BEGIN IMMEDIATE"), fixture: "lease-sqlite-v1.sql" });

  test("a file that is missing or is no database exits 4, and is left as it was", async () => {
    const [missing, garbage] = [await empty(), await empty()];
    writeFileSync(pathOf(garbage), "not a database ".repeat(100));
    const commands = [
      ["acquire", "T1", "--agent", "ada", "--store", missing],
      ["init", "--store", garbage],
    ];
    expect(await Promise.all(commands.map((args) => drover(["lease", ...args])))).toMatchObject([
      { exitCode: 4 },
      { exitCode: 4 },
    ]);
    expect(existsSync(pathOf(missing))).toBe(false);
    expect(readFileSync(pathOf(garbage), "utf8")).toBe("not a database ".repeat(100));
  });

  test("a file that is deleted under a client grants nothing more", async () => {
    const address = await empty();
    const leases = await client(address, { create: true });
    rmSync(pathOf(address));
    await expect(leases.acquire(request)).rejects.toMatchObject(unavailable("no lease store"));
  });

  test("a released key is forgotten once its lease would have expired", async () => {
    const address = await empty();
    const { clock, advance } = skewedClock();
    const leases = await client(address, { create: true, clock });
    await leases.acquire(request);
    await leases.release(request);
    advance(7_200_001);
    granted(await leases.acquire(request));
    expect((await run(address, "SELECT 1")).prepare("SELECT * FROM drover_marks").all()).toEqual([]);
  });
});

describe.runIf(hasPostgres())("PostgreSQL", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    return postgres.remove;
  });
  async function lock(address: string) {
    const holder = new pg.Client(address);
    await holder.connect();
    onTestFinished(() => holder.end());
    await holder.query("BEGIN; LOCK drover_grants");
  }
  failsClosed({ empty: () => postgres.database(), run: query, lock, fixture: "lease-postgres-v1.sql" });

  test("it goes by the database's clock", async () => {
    const address = await postgres.database();
    granted(await acquireAt(address, { create: true }));
    const { clock, advance } = skewedClock();
    advance(86_400_000);
    expect((await (await client(address, { clock })).acquire({ unit: "T1", agent: "bob" })).outcome).toBe("conflict");
  });
});

async function portOf(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

test.each(["postgres", "http"])(
  "a %s server that is absent or silent grants nothing, and no password is shown",
  async (scheme) => {
    const silent = createServer((socket) => socket.on("error", () => undefined).resume());
    for (const port of [await freePort(), await portOf(silent)]) {
      const address = `${scheme}://me:hunter2@127.0.0.1:${port}/db?password=hunter2`;
      const error = await acquireAt(address, { timeoutMs: 300 }).catch((thrown) => thrown);
      expect(error).toMatchObject(unavailable(`127.0.0.1:${port}`));
      expect(error.message).not.toContain("hunter2");
    }
  },
);

test.each(["<html>Welcome</html>", '{"outcome":"granted"}'])(
  "a server that answers %s is no lease service",
  async (text) => {
    const port = await portOf(createWebServer((_request, response) => response.end(text)));
    await expect(acquireAt(`http://127.0.0.1:${port}`)).rejects.toMatchObject(
      unavailable("did not answer as a lease service"),
    );
  },
);

test("calls that pile up behind a silent service are refused unsent", async () => {
  const port = await portOf(createServer((socket) => socket.on("error", () => undefined).resume()));
  const leases = await client(`http://127.0.0.1:${port}`, { timeoutMs: 1000 });
  const errors = await Promise.all(Array.from({ length: 300 }, () => leases.list().catch((error) => error)));
  expect(errors.at(-1)).toMatchObject(unavailable("was not sent"));
});
