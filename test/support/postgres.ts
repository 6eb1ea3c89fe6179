import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import pg from "pg";
import { needs } from "./needs.js";
import { freePort } from "./port.js";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65_534;

const programs = [
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
  ...(process.env.PATH ?? "").split(delimiter),
].find((folder) => existsSync(join(folder, "initdb")));

export const hasPostgres = () => needs("PostgreSQL", programs, "Install it, so that initdb is on the PATH.");

/** A private PostgreSQL server on loopback, with its default, durable settings. */
export async function startPostgres() {
  const data = mkdtempSync(join(tmpdir(), "drover-postgres-"));
  const port = await freePort();
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(data, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    execa(join(programs ?? "", program), ["-D", data, ...args], { cwd: data, ...user });
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
  const start = () => run("pg_ctl", "start", "-w", "-l", join(data, "log"), "-o", options);
  /** Stops without a checkpoint, so that the next start must recover from the write-ahead log. */
  const crash = () => run("pg_ctl", "stop", "-m", "immediate");
  const addressOf = (database: string) => `postgres://drover@127.0.0.1:${port}/${database}`;
  await run("initdb", "--no-sync", "--auth=trust", "--username=drover", "--encoding=UTF8", "--locale=C");
  await start();

  let databases = 0;
  return {
    start,
    crash,
    /** The address of a new, empty database. */
    async database() {
      const name = `leases_${++databases}`;
      await query(addressOf("postgres"), `CREATE DATABASE ${name}`);
      return addressOf(name);
    },
    async remove() {
      await crash();
      rmSync(data, { recursive: true, force: true });
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export async function query(address: string, sql: string) {
  const client = new pg.Client(address);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}
