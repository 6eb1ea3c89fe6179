import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../support/port.js";
import { hasPostgres, type Postgres, query, startPostgres } from "../../support/postgres.js";
import { seededRandom } from "../../support/random.js";
import { scratch } from "../../support/repository.js";
import { spawnService } from "../../support/service.js";
import { client } from "../git/remote.js";
import { service } from "../service/in-process.js";
import { FLEET_SETTINGS, startFleet } from "./fleet.js";
import { proxy } from "./proxy.js";

const clientsOf = (address: string, options = {}) =>
  Promise.all(Array.from({ length: 8 }, () => client(address, options)));

async function serving(store: string, port = 0) {
  const running = await spawnService(["--store", store, "--port", String(port)]);
  onTestFinished(async () => void (await running.stop("SIGKILL")));
  return running;
}

/** Says yes to a fifth of the replies that match, and counts them. */
function dropper(pattern: RegExp) {
  const random = seededRandom("drops");
  const drops = {
    count: 0,
    decide: (reply: Buffer) => pattern.test(reply.toString()) && random() < 0.2 && ++drops.count > 0,
  };
  return drops;
}

test("the promises hold while the service is killed with -9, again and again", async () => {
  const store = `sqlite:${join(scratch(), "leases.db")}`;
  const witness = await client(store, { create: FLEET_SETTINGS });
  const port = await freePort();
  let running = await serving(store, port);
  const fleet = startFleet(await clientsOf(running.url));
  for (let deaths = 0; deaths < 3; deaths++) {
    await fleet.afterGrants(30);
    await running.stop("SIGKILL");
    running = await serving(store, port);
  }
  await fleet.afterGrants(30);
  await fleet.expectPromisesKept(witness);
});

test("the promises hold when the service's replies are dropped", async () => {
  const { url } = await service({ websocket: false }, FLEET_SETTINGS);
  const drops = dropper(/"(granted|renewed|released)"/);
  const fleet = startFleet(await clientsOf(await proxy([url], drops.decide)));
  await fleet.until(() => drops.count >= 40);
  await fleet.expectPromisesKept(await client(url));
});

test("the promises hold when the replies to batches are dropped", async () => {
  const { url } = await service({}, FLEET_SETTINGS);
  const drops = dropper(/"responses"/);
  const shared = await client(await proxy([url], drops.decide));
  const fleet = startFleet(Array.from({ length: 8 }, () => shared));
  await fleet.until(() => drops.count >= 10);
  await fleet.expectPromisesKept(await client(url));
});

describe.runIf(hasPostgres())("on PostgreSQL", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    return postgres.remove;
  });

  test("the promises hold through a crash and restart of the database, and health says when it is down", async () => {
    const store = await postgres.database();
    const { url } = await serving(store);
    const witness = await client(url);
    await witness.configure(FLEET_SETTINGS);
    const fleet = startFleet(await clientsOf(url));
    await fleet.afterGrants(40);
    await postgres.crash();
    const whileDown = (await fetch(`${url}/healthz`)).status;
    await postgres.start();
    await fleet.afterGrants(40);
    expect([whileDown, (await fetch(`${url}/healthz`)).status]).toEqual([503, 200]);
    await fleet.expectPromisesKept(witness);
  });

  test("the promises hold when two replicas start on an empty database, and one of them dies", async () => {
    const store = await postgres.database();
    const [first, second] = await Promise.all([serving(store), serving(store)]);
    const witness = await client(second.url);
    await witness.configure(FLEET_SETTINGS);
    const fleet = startFleet(await clientsOf(await proxy([first.url, second.url])));
    await fleet.afterGrants(60);
    expect(await (await fetch(`${first.url}/metrics`)).text()).toContain('op="acquire",outcome="granted"');
    await first.stop("SIGKILL");
    await fleet.afterGrants(40);
    await fleet.expectPromisesKept(witness);
  });

  test("a replica that freezes while it has the lock holds the others up only for a while", async () => {
    const store = await postgres.database();
    const { url, pid } = await serving(store);
    const witness = await client(store);
    await witness.configure(FLEET_SETTINGS);
    // A request sent again because it timed out could overtake the first send, which the model does not allow for.
    const fleet = startFleet(await clientsOf(url, { timeoutMs: 200_000 }));
    const freezesWithLock = async () => {
      process.kill(pid, "SIGCONT");
      await fleet.afterGrants(1);
      process.kill(pid, "SIGSTOP");
      return (await query(store, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted")).length > 0;
    };
    await vi.waitUntil(freezesWithLock, { timeout: 60_000 });
    const claim = {
      op: "acquire",
      unit: "meanwhile",
      agent: "other",
      key: "the-key-of-the-witness",
      ttlMs: 600_000,
    } as const;
    expect((await fleet.history.send(witness, claim)).outcome).toBe("granted");
    process.kill(pid, "SIGCONT");
    await fleet.afterGrants(20);
    await fleet.expectPromisesKept(witness);
  });

  test("the promises hold when the database's reply to a commit is dropped", async () => {
    const store = await postgres.database();
    const witness = await client(store, { create: FLEET_SETTINGS });
    const drops = dropper(/COMMIT/);
    const fleet = startFleet(await clientsOf(await proxy([store], drops.decide)));
    await fleet.afterGrants(40);
    await fleet.until(() => drops.count >= 20);
    await fleet.expectPromisesKept(witness);
  });
});
