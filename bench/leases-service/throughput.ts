import { join } from "node:path";
import { type Leases, openLeases } from "../../dist/leases/index.js";
import type { Postgres } from "../../test/support/postgres.js";
import { spawnService } from "../../test/support/service.js";
import { ETCD, etcdClient, startEtcd } from "./etcd.js";
import { type Client, median, underLoad } from "./load.js";

const CLIENTS = 256;
const ROUNDS = 3;
const ROUND_MS = 4000;
const WARM_UP_MS = 2000;

export function droverClient(leases: Leases, agent: string): Client {
  return {
    async cycle(unit) {
      const got = await leases.acquire({ unit, agent });
      if (got.outcome !== "granted") throw new Error(got.outcome);
      const { outcome } = await leases.release({ unit, key: got.key });
      if (outcome !== "released") throw new Error(outcome);
    },
    close: () => leases.close(),
  };
}

const many = (open: (index: number) => Promise<Client>) =>
  Promise.all(Array.from({ length: CLIENTS }, (_, index) => open(index)));

/** Each client has a connection of its own and one request in flight. Every server syncs before it answers. */
export async function throughput(folder: string, postgres: Postgres) {
  if (!ETCD) throw new Error("The baseline needs etcd: micromamba create -y -p .ci/tools/etcd -c conda-forge etcd");
  const contenders: { name: string; clients: Client[] }[] = [];
  const servers: { stop(): Promise<unknown> }[] = [];
  try {
    const etcd = await startEtcd(ETCD, join(folder, "etcd"));
    servers.push(etcd);
    contenders.push({ name: "etcd", clients: await many((index) => etcdClient(etcd.url, index + 1)) });
    const stores = { SQLite: `sqlite:${join(folder, "load.db")}`, PostgreSQL: await postgres.database() };
    for (const [name, store] of Object.entries(stores)) {
      const service = await spawnService(["--store", store]);
      servers.push(service);
      const clients = await many(async (index) => droverClient(await openLeases(service.url), `agent-${index}`));
      contenders.push({ name: `service on ${name}`, clients });
    }
    await compare(contenders);
  } finally {
    for (const { clients } of contenders) for (const client of clients) await client.close();
    for (const server of servers) await server.stop();
  }
}

async function compare(contenders: { name: string; clients: Client[] }[]) {
  const results = contenders.map((): Awaited<ReturnType<typeof underLoad>>[] => []);
  for (const { clients } of contenders) await underLoad(clients, WARM_UP_MS);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { clients }] of contenders.entries()) results[index].push(await underLoad(clients, ROUND_MS));
  }
  const rows = results.map((rounds, index) => [
    contenders[index].name,
    {
      "cycles/s": Math.round(median(rounds.map((each) => each.perSecond))),
      "× etcd": +median(rounds.map((each, round) => each.perSecond / results[0][round].perSecond)).toFixed(2),
      "p50 ms": +median(rounds.map((each) => each.p50)).toFixed(1),
      "p99 ms": +median(rounds.map((each) => each.p99)).toFixed(1),
      unfinished: rounds.reduce((sum, each) => sum + each.unfinished, 0),
      "slowest's share": +Math.min(...rounds.map((each) => each.slowestShare)).toFixed(2),
    },
  ]);
  console.log(`Acquire-and-release cycles by ${CLIENTS} clients; medians of ${ROUNDS} interleaved rounds.`);
  console.log("Targets: 3× etcd on SQLite, 2× on PostgreSQL.");
  console.table(Object.fromEntries(rows));
}
