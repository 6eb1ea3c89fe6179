import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ownShardFirst } from "../../src/leases/forks/shard.js";
import { BIN, drover } from "../support/cli.js";
import { git, scratch } from "../support/repository.js";
import { bareRemote, client } from "./git/remote.js";

async function shell() {
  const { address } = bareRemote();
  const cwd = scratch();
  const env = { DROVER_STORE: address, DROVER_STATE_DIR: scratch() };
  const lease = (words: string, ...more: string[]) => drover(["lease", ...words.split(" "), ...more], { cwd, env });
  const json = async (words: string, ...more: string[]) => {
    const { stdout, exitCode } = await drover(["--json", "lease", ...words.split(" "), ...more], { cwd, env });
    return { ...JSON.parse(stdout), exit: exitCode };
  };
  return { cwd, env, lease, json, leases: await client(address, { create: true }) };
}

test("a script holds a lease through a key file, which the release removes", async () => {
  const { cwd, json } = await shell();
  const got = await json("acquire --agent ada --key-file k --meta pr=a=b --", "-T 1");
  expect(got).toMatchObject({ exit: 0, outcome: "granted", lease: { unit: "-T 1", metadata: { pr: "a=b" } } });
  expect(readFileSync(join(cwd, "k"), "utf8").trim()).toBe(got.key);
  expect(statSync(join(cwd, "k")).mode & 0o777).toBe(0o600);
  expect(await json("acquire --agent bob --", "-T 1")).toEqual({ exit: 3, outcome: "conflict", holders: [got.lease] });
  writeFileSync(join(cwd, "k"), `\ufeff${got.key}\r\n`);
  expect(await json("renew --key-file k --ttl 5m --", "-T 1")).toMatchObject({ exit: 0, lease: { generation: 2 } });
  expect(await json("release --key-file k --", "-T 1")).toEqual({ exit: 0, outcome: "released" });
  expect(existsSync(join(cwd, "k"))).toBe(false);
  expect(await json("stats")).toMatchObject({ attempts: 4, conflicts: 1, contended: [{ unit: "-T 1", conflicts: 1 }] });
});

test("bad usage exits 2 and writes nothing", async () => {
  const { cwd, json, leases } = await shell();
  const empty = bareRemote();
  const bad = [
    "acquire T --agent a --ttl 90",
    `acquire ${"x".repeat(201)} --agent a --key-file k`,
    "release T --force",
    "roster quota ada --live-leases 2 --reason early",
    "roster add ada-1 --owner ada --fork https://ada:secret@localhost/r.git --reason joined",
  ];
  for (const words of [...bad, "init --unit-cap 2", `init --unit-cap 2 --store aisp+${empty.url}`]) {
    expect(await json(words)).toMatchObject({ exit: 2, error: { code: "usage" } });
  }
  for (const store of ["sqlite:new.db", empty.address]) {
    const args = ["serve", "--host", "0.0.0.0", "--port", "0", "--store", store];
    const refused = await drover(args, { cwd, env: { DROVER_STATE_DIR: scratch() } });
    expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no roster") });
  }
  expect(readdirSync(cwd)).toEqual([]);
  expect(git(empty.directory, "branch")).toBe("");
  expect(await leases.settings()).toMatchObject({ revision: 1 });
});

test("in a repository, only init makes the store, on the remote that drover.yaml names", async () => {
  const [cwd, remote] = [scratch(), bareRemote()];
  git(cwd, "init");
  git(cwd, "remote", "add", "upstream", remote.url);
  git(cwd, "remote", "add", "origin", bareRemote().url);
  writeFileSync(join(cwd, "drover.yaml"), "remote: upstream\n");
  const lease = (words: string) =>
    drover(["lease", ...words.split(" ")], { cwd, env: { DROVER_STATE_DIR: scratch() } });
  const refused = await lease("acquire T1 --agent ada --print key");
  expect(refused).toMatchObject({ exitCode: 4, stdout: "", stderr: expect.stringContaining("drover lease init") });
  expect(JSON.parse((await lease("init --shards 2 --json")).stdout)).toMatchObject({ shards: 2, agentCap: null });
  expect(git(remote.directory, "branch", "--format=%(refname:short)")).toBe("drover/claims\ndrover/claims-1");

  await lease("init --store sqlite:l.db");
  await lease("acquire T1 --agent ada --store sqlite:l.db");
  await lease("export --commit --store sqlite:l.db");
  const service = drover(["serve", "--store", "git#served", "--port", "0"], {
    cwd,
    env: { DROVER_STATE_DIR: scratch() },
  });
  await once(service.stdout, "data");
  service.kill();
  await service;
  expect(git(remote.directory, "branch", "--format=%(refname:short)")).toMatch(/\ndrover\/evidence\nserved$/);
});

test("run gives the command its lease, passes its exit code on, and releases or keeps the unit", async () => {
  const { lease, leases } = await shell();
  const failed = await lease("run T1 --agent ada -- sh -c", 'echo "$DROVER_UNIT $DROVER_FENCE"; exit 7');
  expect(failed).toMatchObject({ exitCode: 7, stdout: "T1 1" });
  expect(await lease("run T1 --agent ada -- no-such-program")).toMatchObject({ exitCode: 127 });
  expect(await leases.list()).toEqual({ leases: [] });
  expect(await lease("run T1 --agent ada --keep-on-success 10m -- true")).toMatchObject({ exitCode: 0 });
  expect(await lease("run T1 --agent bob --conflict-exit-code 75 -- echo ran")).toMatchObject({
    exitCode: 75,
    stdout: "",
  });
});

test("run stops a command whose lease is lost, though it ignores SIGTERM and has children", async () => {
  const { cwd, lease, leases } = await shell();
  const running = lease("run T1 --agent ada --ttl 6s -- sh -c", "trap '' TERM; sleep 600 & touch started; wait");
  await vi.waitUntil(() => existsSync(join(cwd, "started")), { timeout: 60_000 });
  const [held] = (await leases.inspect("T1")).leases;
  await leases.forceRelease({ unit: "T1", leaseId: held?.leaseId ?? "", reason: "a test" });
  // This resolves only once the child, which holds the output open, is gone too.
  expect(await running).toMatchObject({ exitCode: 3, stderr: expect.stringContaining("was lost") });
});

test("next takes the first free unit of the agent's own shard, and a repeat takes no second one", async () => {
  const { cwd, json, leases } = await shell();
  const units = ["#1", "T2", "T3", "T4"];
  const [first = "", second, ...rest] = ownShardFirst(units, "ada", 2);
  writeFileSync(join(cwd, "list"), `\ufeff${units.join(" \r\n\r\n")}\r\n`);
  await leases.acquire({ unit: first, agent: "bob" });
  const next = "next --agent ada --from list --choice-shards 2";
  expect(await json(`${next} --key-file k`)).toMatchObject({ exit: 0, lease: { unit: second } });
  expect(await json(`${next} --key-file k`)).toMatchObject({ exit: 0, lease: { unit: second } });
  for (const unit of rest) await leases.acquire({ unit, agent: "bob" });
  expect(await json(next)).toEqual({ exit: 3, outcome: "none-free" });
});

test("an operator edits the roster, with a reason in the history", async () => {
  const { json, leases } = await shell();
  const { publicKey } = await json("keygen --agent ada-1 --out key.json");
  expect(await json("keygen --agent ada-1 --out key.json")).toMatchObject({ exit: 2 });
  await json(`roster add ada-1 --owner ada --public-key ${publicKey} --reason joined`);
  for (const unit of ["A", "B", "C"]) {
    const request = { unit, agent: "ada-1", key: "a-key-of-my-own-making", reason: "merged" };
    await leases.acquire(request);
    await leases.release(request);
  }
  expect(await json("roster list")).toMatchObject({ members: [{ tier: "trial", publicKey }], promote: ["ada-1"] });
  await json("roster quota ada --live-leases 0 --reason holiday");
  expect(await leases.acquire({ unit: "D", agent: "ada-1" })).toMatchObject({ reason: "lease-quota" });
  await json("roster revoke ada-1 --reason leaked");
  expect(await json("acquire D --agent ada-1")).toMatchObject({ exit: 3, reason: "revoked" });
  const reasons = [];
  for await (const event of leases.events()) if (event.event_type === "configured") reasons.push(event.reason);
  expect(reasons).toEqual(["joined", "holiday", "leaked"]);
});

test("the store none grants everything, and says that it is not exclusive", async () => {
  const leases = await client("none");
  for (const agent of ["ada", "bob"]) {
    expect(await leases.acquire({ unit: "T1", agent })).toMatchObject({ lease: { agent, exclusive: false } });
  }
});

test("an empty key file is given a key, and a file that holds something else is refused and kept", async () => {
  const { cwd, json } = await shell();
  writeFileSync(join(cwd, "empty"), "");
  const got = await json("acquire T1 --agent ada --key-file empty");
  expect(readFileSync(join(cwd, "empty"), "utf8")).toBe(`${got.key}\n`);
  expect(statSync(join(cwd, "empty")).mode & 0o777).toBe(0o600);

  await json("keygen --agent ada --out identity");
  writeFileSync(join(cwd, "list"), "the-first-of-the-units\nthe-second\n");
  writeFileSync(join(cwd, "large"), "x".repeat(9000));
  const causes = { identity: "is an agent's identity", list: "list does not hold a key", large: "over 8 KiB" };
  for (const [file, cause] of Object.entries(causes)) {
    const refused = await json(`run T2 --agent ada --key-file ${file} -- true`);
    expect(refused).toMatchObject({ exit: 2, error: { message: expect.stringContaining(cause) } });
    expect(existsSync(join(cwd, file))).toBe(true);
  }
});

test("commands under one lease do not share the leases that they take, and can still renew the outer one", async () => {
  const { lease } = await shell();
  const inner = `"${process.execPath}" "${BIN}" lease`;
  const take = `${inner} acquire inner --agent ada >/dev/null; echo $?`;
  const script = `${take}; ${take}; ${inner} renew outer >/dev/null; echo $?`;
  expect(await lease("run outer --agent ada -- sh -c", script)).toMatchObject({ stdout: "0\n3\n0" });
});

test("a loop over next moves on from a unit that it kept, and a time that cannot be kept runs nothing", async () => {
  const { cwd, lease } = await shell();
  writeFileSync(join(cwd, "list"), "T1\nT2\n");
  const next = (keep: string) =>
    lease(
      `next --agent ada --from list --choice-shards 1 --key-file k --keep-on-success ${keep} -- printenv DROVER_UNIT`,
    );
  expect(await next("48h")).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("1s to 1d") });
  expect([(await next("1h")).stdout, (await next("1h")).stdout]).toEqual(["T1", "T2"]);
});
