// The lease service and the database stores. It needs PostgreSQL and etcd.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hasPostgres, startPostgres } from "../test/support/postgres.js";
import { afterHistory, wholeProcess } from "./leases-service/latency.js";
import { soak } from "./leases-service/soak.js";
import { throughput } from "./leases-service/throughput.js";

export async function run() {
  if (!hasPostgres()) return;
  const folder = mkdtempSync(join(tmpdir(), "drover-bench-"));
  const postgres = await startPostgres();
  try {
    await throughput(folder, postgres);
    await afterHistory(folder, postgres);
    await wholeProcess(folder);
    await soak(folder);
  } finally {
    await postgres.remove();
    rmSync(folder, { recursive: true, force: true });
  }
}
