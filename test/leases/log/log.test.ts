import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../../src/clock.js";
import { Git } from "../../../src/git/git.js";
import { type Identity, newIdentity } from "../../../src/leases/identity.js";
import { signValue } from "../../../src/leases/rules/proof.js";
import { recordLine } from "../../../src/leases/stores/git/format.js";
import { signedPart } from "../../../src/leases/stores/log/entry.js";
import { replayLog } from "../../../src/leases/stores/log/replay.js";
import { sequenceRequests } from "../../../src/leases/stores/log/sequence.js";
import { git, scratch } from "../../support/repository.js";
import { eventsOf, granted } from "../conformance/suite.js";
import { bareRemote, client, remoteFrom, tamper } from "../git/remote.js";

const key = "a-key-of-my-own-making";

async function newLog() {
  const { directory, url } = bareRemote();
  const [address, root, stateDirectory] = [`log+${url}`, newIdentity("root"), scratch()];
  const operator = await client(address, { create: true, identity: root, stateDirectory });
  const enrol = async (agent: string, owner: string, fork?: string) => {
    const identity = newIdentity(agent);
    const member = { agent, owner, publicKey: identity.publicKey, tier: "trial", status: "active" } as const;
    await operator.configure({ member, owner: { name: owner, fork } }, "joined");
    return { identity, member, leases: await client(address, { identity }) };
  };
  const sequence = () => sequenceRequests(address, { identity: root, stateDirectory });
  const replay = () => replayLog(address, { stateDirectory: scratch() });
  return { directory, address, root, operator, enrol, sequence, replay };
}

/** Rebuilds the log from the given commit objects, each on top of the last, as one who can push could. */
function rebuild(directory: string, commits: string[], signer?: Identity) {
  let parent = "";
  for (const original of commits) {
    let input = parent ? original.replace(/^parent \w+$/m, `parent ${parent}`) : original;
    if (signer && original === commits.at(-1)) {
      const record = JSON.parse(recordLine(input));
      record.entry.writer = { agent: signer.agent, publicKey: signer.publicKey };
      const signature = signValue(signedPart(input, record), signer.privateKey);
      input = input.replace(recordLine(input), JSON.stringify({ ...record, signature }));
    }
    parent = execFileSync("git", ["-C", directory, "hash-object", "-wt", "commit", "--stdin"], { input })
      .toString()
      .trim();
  }
  git(directory, "branch", "--force", "drover/log", parent);
}

function commitsOf(directory: string) {
  const ids = git(directory, "rev-list", "--reverse", "drover/log").split("\n");
  return ids.map((id) => `${git(directory, "cat-file", "commit", id)}\n`);
}

describe("tampering", () => {
  test("an edited, reordered, replayed or wrongly signed entry is found by old clients, new ones and a replay", async () => {
    const { directory, address, operator, replay } = await newLog();
    const reader = await client(address);
    await reader.list();
    for (const unit of ["A", "B"]) granted(await operator.acquire({ unit, agent: "root" }));
    const [first = "", a = "", b = ""] = commitsOf(directory);
    rebuild(directory, [first, a, b]);
    const leases = (await operator.list()).leases.toSorted((a, b) => (a.leaseId < b.leaseId ? -1 : 1));
    expect(await replay()).toMatchObject({ valid: true, entries: 3, leases });

    const forgeries: [string[], Identity?][] = [
      [[first, a.replaceAll('"A"', '"Z"'), b]],
      [[first, b, a]],
      [[first, a, b, a]],
      [[first, a, b], newIdentity("root")],
    ];
    for (const [commits, signer] of forgeries) {
      rebuild(directory, commits, signer);
      for (const leases of [reader, await client(address)]) {
        await expect(leases.list()).rejects.toMatchObject({ code: "unavailable" });
      }
      expect(await replay()).toMatchObject({ valid: false, fault: expect.stringMatching(/entry \d/) });
    }
  });

  test("a dropped tail is found by a client that has seen it, even once the log has grown past it", async () => {
    const { directory, address, root, operator } = await newLog();
    granted(await operator.acquire({ unit: "A", agent: "root" }));
    git(directory, "branch", "--force", "drover/log", "drover/log~");
    await expect(operator.acquire({ unit: "B", agent: "root" })).rejects.toThrow("entry 2");
    const newcomer = await client(address, { identity: root });
    for (const unit of ["A", "B"]) granted(await newcomer.acquire({ unit, agent: "other" }));
    await expect(operator.list()).rejects.toThrow("rewritten");
  });

  test("a rightful writer who signs what the rules did not decide is found out", async () => {
    const { directory, operator, enrol, replay } = await newLog();
    const ada = await enrol("ada-1", "ada");
    granted(await ada.leases.acquire({ unit: "A", agent: "ada-1" }));
    const commits = commitsOf(directory);
    const last = commits.pop() ?? "";
    rebuild(directory, [...commits, last.replace('"work_unit_id":"A"', '"work_unit_id":"B"')], ada.identity);
    expect(await replay()).toMatchObject({ valid: false, fault: expect.stringContaining("ada-1 signed it") });

    const promoted = git(directory, "show", "drover/log:store.json").replace('"trial"', '"operator"');
    tamper(directory, "drover/log", { "store.json": promoted });
    const tree = git(directory, "rev-parse", "drover/log^{tree}");
    rebuild(directory, [...commits, last.replace(/^tree \w+/, `tree ${tree}`)], ada.identity);
    await expect(operator.list()).rejects.toThrow("not those that its operators signed");
    expect(await replay()).toMatchObject({ valid: false });
  });
});

test("a revoked key, an owner over quota through two agents, a paused store and no key are each denied", async () => {
  const { address, operator, enrol, replay } = await newLog();
  const [one, two] = [await enrol("ada-1", "ada"), await enrol("ada-2", "ada")];
  granted(await one.leases.acquire({ unit: "A", agent: "ada-1" }));
  const reason = async () => ((await two.leases.acquire({ unit: "B", agent: "ada-2" })) as { reason: string }).reason;
  expect(await reason()).toBe("lease-quota");
  await operator.configure({ member: { ...two.member, status: "revoked" } }, "leaked");
  expect(await reason()).toBe("revoked");
  await operator.configure({ paused: true });
  expect(await operator.acquire({ unit: "B", agent: "root" })).toMatchObject({ reason: "paused" });
  expect(await (await client(address)).acquire({ unit: "B", agent: "root" })).toMatchObject({ reason: "unsigned" });
  expect(await replay()).toMatchObject({ valid: true, leases: [{ unit: "A" }] });
});

test("volunteers ask through their forks, and the sequencer decides each request once", async () => {
  const { operator, enrol, sequence, replay } = await newLog();
  const [ada, bob] = [await enrol("ada-1", "ada", bareRemote().url), await enrol("bob-1", "bob", bareRemote().url)];
  await enrol("gone-1", "gone", `${scratch()}/deleted`);
  const asAda = () => ada.leases.acquire({ unit: "T1", agent: "ada-1", key });
  const asBob = () => bob.leases.acquire({ unit: "T1", agent: "bob-1", key: `${key}-2` });
  // A request that is taken back is never decided.
  const regretted = { unit: "T2", key: `${key}-3` };
  expect((await bob.leases.acquire({ ...regretted, agent: "bob-1" })).outcome).toBe("pending");
  await bob.leases.release(regretted);
  for (const ask of [asAda, asBob, asAda]) expect((await ask()).outcome).toBe("pending");

  expect(await sequence()).toMatchObject({
    decided: [
      { agent: "ada-1", outcome: "granted" },
      { agent: "bob-1", outcome: "conflict" },
    ],
    skipped: [{ agent: "gone-1" }],
  });
  expect((await sequence()).decided).toEqual([]);
  expect(await asBob()).toMatchObject({ outcome: "conflict", holders: [granted(await asAda()).lease] });

  const sequenced = async <T>(answer: Promise<T>) => {
    await vi.waitUntil(async () => (await sequence()).decided.length > 0, { timeout: 60_000 });
    return answer;
  };
  expect(await sequenced(ada.leases.renew({ unit: "T1", key }))).toMatchObject({ lease: { generation: 2 } });
  expect(await sequenced(ada.leases.release({ unit: "T1", key }))).toEqual({ outcome: "released" });
  expect((await eventsOf(operator)).map((event) => event.signed_by)).toEqual(["ada-1", "ada-1", "ada-1"]);
  expect(await replay()).toMatchObject({ valid: true, leases: [] });
});

test("a fork that holds junk, or too much, is skipped", async () => {
  const { enrol, sequence } = await newLog();
  const fork = bareRemote();
  await (await enrol("ada-1", "ada", fork.url)).leases.acquire({ unit: "T1", agent: "ada-1" });
  const branch = git(fork.directory, "branch", "--format=%(refname:short)");
  const good = git(fork.directory, "show", `${branch}:requests.json`);
  for (const text of ["junk", good + " ".repeat(200_000), good.replace('"T1"', '"T2"')]) {
    tamper(fork.directory, branch, { "requests.json": text });
    expect(await sequence()).toMatchObject({ decided: [], skipped: [{ agent: "ada-1" }] });
  }
});

test("a log of format 1 still replays", async () => {
  const clock = { ...systemClock, now: () => Date.parse("2026-01-01T00:30:00Z") };
  const replayed = await replayLog(`log+${remoteFrom("lease-log-v1.fast-export").url}`, {
    clock,
    stateDirectory: scratch(),
  });
  expect(replayed).toMatchObject({ valid: true, entries: 4, leases: [{ unit: "held" }] });
});

test("a writer whose push lands unheard is never told that it was denied", async () => {
  const { operator } = await newLog();
  const attempt = Git.prototype.attempt;
  const cutOff = ["push", "fetch"];
  const spy = vi.spyOn(Git.prototype, "attempt").mockImplementation(async function (this: Git, args, options) {
    const result = await attempt.call(this, args, options);
    if (!args.includes(cutOff[0])) return result;
    cutOff.shift();
    return { exitCode: 128, stdout: Buffer.alloc(0), stderr: "fatal: the remote end hung up unexpectedly" };
  });
  onTestFinished(() => spy.mockRestore());

  const request = { unit: "T1", agent: "root", key };
  await expect(operator.acquire(request)).rejects.toMatchObject({
    message: expect.stringContaining("answer was lost"),
  });
  expect(await operator.acquire(request)).toMatchObject({ outcome: "granted", lease: { token: 1 } });
});
