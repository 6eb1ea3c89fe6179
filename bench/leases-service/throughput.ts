import { connect } from "node:http2";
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

const apartAt = (url: string) => many(async (index) => droverClient(await openLeases(url), `agent-${index}`));

/**
 * Each client has one call in flight, and every server syncs before it answers. Clients that are "apart" share nothing:
 * each has a connection of its own, and each call is one message on its WebSocket, or one request by plain HTTP. Those
 * "together" share one `openLeases`, which sends waiting calls in batches, or one HTTP/2 connection to etcd.
 */
export async function throughput(folder: string, postgres: Postgres) {
  if (!ETCD) throw new Error("The baseline needs etcd: micromamba create -y -p .ci/tools/etcd -c conda-forge etcd");
  const contenders: { name: string; clients: Client[] }[] = [];
  const servers: { stop(): Promise<unknown> }[] = [];
  try {
    const etcd = await startEtcd(ETCD, join(folder, "etcd"));
    servers.push(etcd);
    const session = connect(etcd.url);
    contenders.push(
      { name: "etcd, apart", clients: await many((index) => etcdClient(connect(etcd.url), index + 1)) },
      { name: "etcd, together", clients: await many((index) => etcdClient(session, CLIENTS + index + 1)) },
    );
    const newStores = {
      SQLite: async () => `sqlite:${join(folder, `load-${servers.length}.db`)}`,
      PostgreSQL: postgres.database,
    };
    for (const [name, newStore] of Object.entries(newStores)) {
      const serve = async (...args: string[]) => {
        const service = await spawnService(["--store", await newStore(), ...args]);
        servers.push(service);
        return service.url;
      };
      const [url, plainUrl] = [await serve(), await serve("--no-websocket")];
      const shared = await openLeases(url);
      contenders.push(
        { name: `${name}, apart`, clients: await apartAt(url) },
        { name: `${name}, plain HTTP, apart`, clients: await apartAt(plainUrl) },
        { name: `${name}, together`, clients: await many(async (index) => droverClient(shared, `agent-${index}`)) },
      );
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
  const etcdRate = (name: string, round: number) => {
    const [apart, together] = results.map((rounds) => rounds[round].perSecond);
    return name.endsWith("apart") ? apart : Math.max(apart, together);
  };
  const rows = results.map((rounds, index) => [
    contenders[index].name,
    {
      "cycles/s": Math.round(median(rounds.map((each) => each.perSecond))),
      "× etcd": +median(rounds.map((each, round) => each.perSecond / etcdRate(contenders[index].name, round))).toFixed(
        2,
      ),
      "p50 ms": +median(rounds.map((each) => each.p50)).toFixed(1),
      "p99 ms": +median(rounds.map((each) => each.p99)).toFixed(1),
      unfinished: rounds.reduce((sum, each) => sum + each.unfinished, 0),
      "slowest's share": +Math.min(...rounds.map((each) => each.slowestShare)).toFixed(2),
    },
  ]);
  console.log(`Acquire-and-release cycles by ${CLIENTS} clients; medians of ${ROUNDS} interleaved rounds.`);
  console.log("Apart: a connection for each client and a message for each call, against etcd apart.");
  console.log("Plain HTTP: the same with `drover serve --no-websocket`, so that each call is an HTTP request.");
  console.log("Together: the clients share one library client, which batches, against the faster of etcd's rows.");
  console.log("Targets: 3× etcd on SQLite, 2× on PostgreSQL.");
  console.table(Object.fromEntries(rows));
}
