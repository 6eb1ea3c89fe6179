import { chmodSync, existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../../src/git/git.js";
import { drover } from "../../support/cli.js";
import { git, scratch, writeFiles } from "../../support/repository.js";
import { eventsOf, granted } from "../conformance/suite.js";
import { bareRemote, client, tamper } from "./remote.js";

const request = { unit: "T1", agent: "ada", key: "a-key-of-my-own-making" };
const unavailable = (words: string) => ({ code: "unavailable", message: expect.stringContaining(words) });

async function warmStore(options = {}) {
  const remote = bareRemote();
  const stateDirectory = scratch();
  const leases = await client(remote.address, { create: true, stateDirectory, ...options });
  granted(await leases.acquire(request));
  return { ...remote, stateDirectory, leases };
}

function hook(directory: string, name: string, script: string) {
  writeFiles(directory, { [`hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(directory, "hooks", name), 0o755);
}

test("a remote that is gone answers nothing, not even what the cache knows; and serves again once it is back", async () => {
  const { directory, leases } = await warmStore();
  const away = join(scratch(), "away");
  renameSync(directory, away);
  for (const ask of [() => leases.acquire(request), () => leases.acquire({ unit: "T2", agent: "a" }), leases.list]) {
    await expect(ask()).rejects.toMatchObject(unavailable("Cannot"));
  }
  renameSync(away, directory);
  expect((await leases.list()).leases).toHaveLength(1);
});

test("a remote that never answers is given up on, and its password is not shown", async () => {
  const silent = createServer((socket) => socket.on("error", () => undefined).resume());
  await new Promise<void>((resolve) => silent.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void silent.close());
  const address = `git+http://me:hunter2@127.0.0.1:${(silent.address() as AddressInfo).port}/r.git`;
  const error = await (await client(address, { timeoutMs: 300 })).acquire(request).catch((thrown) => thrown);
  expect(error).toMatchObject(unavailable("no answer within 300 ms"));
  expect(error.message).not.toContain("hunter2");
});

test("a store that is deleted is not made again, even by a client that was allowed to make it", async () => {
  const { directory, leases } = await warmStore();
  git(directory, "branch", "-D", "drover/claims");
  await expect(leases.acquire({ unit: "T2", agent: "ada" })).rejects.toMatchObject(unavailable("no lease store"));
  expect(git(directory, "branch")).toBe("");
});

test.each([
  ["store.json", "{", "store.json in shard 0 is damaged"],
  ["store.json", '{"version":2}', "newer format 2"],
  ["head.json", '{"shard":0}', "head.json in shard 0 is damaged"],
  ["units", '[{"unit":"T1"}]', "is damaged"],
])("a store whose %s holds %s is refused", async (file, text, why) => {
  const { directory, address, leases } = await warmStore();
  const path = git(directory, "ls-tree", "-r", "--name-only", "drover/claims", file);
  tamper(directory, "drover/claims", { [path]: text });
  const tip = git(directory, "rev-parse", "drover/claims");
  for (const each of [leases, await client(address)]) {
    await expect(each.acquire({ unit: "T1", agent: "bob" })).rejects.toMatchObject(unavailable(why));
  }
  expect(git(directory, "rev-parse", "drover/claims")).toBe(tip);
});

test("a branch that is someone else's is never taken for a store or a shard", async () => {
  const { directory, address, leases } = await warmStore();
  const theirs = git(directory, "commit-tree", git(directory, "mktree"), "-m", "Not ours");
  git(directory, "branch", "drover/claims-1", theirs);
  await expect(leases.configure({ shards: 2 })).rejects.toMatchObject(unavailable("someone else's"));
  await expect(client(`${address}#drover/claims-1`, { create: true })).rejects.toMatchObject(unavailable("not one of"));
  expect(git(directory, "rev-parse", "drover/claims-1")).toBe(theirs);
});

test("a store that has lost a shard is refused, not taken to be empty there", async () => {
  const { directory, address, leases } = await warmStore();
  await leases.configure({ shards: 2 });
  git(directory, "branch", "-D", "drover/claims-1");
  for (const each of [leases, await client(address)]) {
    await expect(each.list()).rejects.toMatchObject(unavailable("a shard is missing"));
  }
});

test("a push that the remote declines grants nothing, and says why", async () => {
  const { directory, leases } = await warmStore();
  hook(directory, "pre-receive", "echo protected branch >&2; exit 1");
  await expect(leases.acquire({ unit: "T2", agent: "ada" })).rejects.toMatchObject(unavailable("protected branch"));
});

test("a push that lands but is never confirmed is one grant", async () => {
  const { leases } = await warmStore();
  const attempt = Git.prototype.attempt;
  const spy = vi.spyOn(Git.prototype, "attempt").mockImplementation(async function (this: Git, args, options) {
    const result = await attempt.call(this, args, options);
    return args[0] === "push" ? { exitCode: -1, stdout: Buffer.alloc(0), stderr: "no answer" } : result;
  });
  onTestFinished(() => spy.mockRestore());
  granted(await leases.acquire({ unit: "T2", agent: "ada" }));
  expect((await eventsOf(leases)).map((event) => event.work_unit_id)).toEqual(["T1", "T2"]);
});

test.each([
  ["removed", (path: string) => rmSync(path)],
  ["emptied", (path: string) => writeFileSync(path, "")],
  ["left with a lock beside it", (path: string) => writeFileSync(`${path}.lock`, "")],
])("a cache in which each object or note is %s changes no answer", async (_how, damage) => {
  for (const part of [/objects/, /^(?!.*objects)/]) {
    const { address, stateDirectory } = await warmStore();
    for (const name of readdirSync(stateDirectory, { recursive: true, encoding: "utf8" })) {
      const path = join(stateDirectory, name);
      if (!part.test(name) || !statSync(path).isFile()) continue;
      chmodSync(path, 0o600);
      damage(path);
    }
    const leases = await client(address, { stateDirectory });
    expect((await leases.acquire({ unit: "T1", agent: "bob" })).outcome).toBe("conflict");
    granted(await leases.acquire({ unit: "T2", agent: "bob" }));
  }
});

test("a store that was repaired by hand keeps its history, in order", async () => {
  const { directory, leases } = await warmStore();
  tamper(directory, "drover/claims", { "README.md": "Leases live here." });
  granted(await leases.acquire({ unit: "T2", agent: "ada" }));
  expect((await eventsOf(leases)).map((event) => event.work_unit_id)).toEqual(["T1", "T2"]);
});

test("a client killed in mid-push leaves a cache that settles the same request", async () => {
  const { directory, address, stateDirectory, leases } = await warmStore();
  const signals = scratch();
  hook(directory, "pre-receive", `touch ${signals}/held; until [ -e ${signals}/go ]; do sleep 0.05; done`);
  const words = ["lease", "acquire", "T2", "--agent", "ada", "--key", request.key, "--store", address];
  const killed = drover(words, { env: { DROVER_STATE_DIR: stateDirectory } });
  await vi.waitUntil(() => existsSync(join(signals, "held")), { timeout: 60_000 });
  killed.kill("SIGKILL");
  await killed;
  writeFileSync(join(signals, "go"), "");
  expect(await drover(words, { env: { DROVER_STATE_DIR: stateDirectory } })).toMatchObject({ exitCode: 0 });
  expect((await eventsOf(leases)).map((event) => event.work_unit_id)).toEqual(["T1", "T2"]);
});

test("a reader is told if the history under its cursor was rewritten", async () => {
  const { directory, leases } = await warmStore();
  let after: string | undefined;
  for await (const page of leases.history()) after = page.cursor;
  git(directory, "branch", "--force", "drover/claims", "drover/claims~");
  granted(await leases.acquire({ unit: "T2", agent: "ada" }));
  await expect(leases.history({ after })[Symbol.asyncIterator]().next()).rejects.toMatchObject(
    unavailable("rewritten"),
  );
});
