// etcd as a baseline, at its best: native gRPC with no client library in the way, one lease a
// client, and its default durability. The field numbers are those of etcd's api/etcdserverpb/rpc.proto.
import { existsSync } from "node:fs";
import type { ClientHttp2Session } from "node:http2";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { freePort } from "../../test/support/port.js";

const INSTALLED = fileURLToPath(new URL("../../.ci/tools/etcd/bin", import.meta.url));

export const ETCD = [INSTALLED, ...(process.env.PATH ?? "").split(delimiter)]
  .map((folder) => join(folder, "etcd"))
  .find(existsSync);

export async function startEtcd(program: string, data: string) {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const flags = {
    "data-dir": data,
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    "log-level": "error",
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const server = execa(program, args, { reject: false, stdio: "ignore" });
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null) throw new Error("etcd did not start.");
    await setTimeout(100);
  }
  return {
    url,
    async stop() {
      server.kill();
      await server;
    },
  };
}

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
const int = (field: number, value: number) => Buffer.from([field << 3, ...varint(value)]);
const bytes = (field: number, ...parts: Buffer[]) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([(field << 3) | 2, ...varint(body.length)]), body]);
};

function call(session: ClientHttp2Session, method: string, ...fields: Buffer[]) {
  const frame = Buffer.concat([Buffer.alloc(5), ...fields]);
  frame.writeUInt32BE(frame.length - 5, 1);
  const headers = { ":method": "POST", ":path": `/etcdserverpb.${method}`, "content-type": "application/grpc" };
  return new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    session
      .request({ ...headers, te: "trailers" })
      .on("data", (chunk) => chunks.push(chunk))
      .on("end", () => (chunks.length ? resolve(Buffer.concat(chunks).subarray(5)) : reject(new Error(method))))
      .on("error", reject)
      .end(frame);
  });
}

/** In the replies to both calls, a header comes first, and field 2 is 1 when the call did its work. */
function expectDone(reply: Buffer) {
  const next = 2 + (reply[1] ?? 0);
  if (reply[next] !== 2 << 3 || reply[next + 1] !== 1) throw new Error("etcd refused a free unit.");
}

export async function etcdClient(session: ClientHttp2Session, leaseId: number) {
  await call(session, "Lease/LeaseGrant", int(1, 3600), int(2, leaseId));
  const holder = Buffer.from(`agent-${leaseId}`);
  return {
    /** Puts the key if it was never created, then deletes it. */
    async cycle(unit: string) {
      const key = bytes(1, Buffer.from(unit));
      const isAbsent = bytes(1, int(2, 1), bytes(3, Buffer.from(unit)), int(5, 0));
      const put = bytes(2, bytes(2, key, bytes(2, holder), int(3, leaseId)));
      expectDone(await call(session, "KV/Txn", isAbsent, put));
      expectDone(await call(session, "KV/DeleteRange", key));
    },
    close: async () => session.close(),
  };
}
