import { expect, test } from "vitest";
import { newIdentity } from "../../../src/leases/identity.js";
import { sequenceRequests } from "../../../src/leases/stores/log/sequence.js";
import { git, scratch } from "../../support/repository.js";
import { eventsOf, granted } from "../conformance/suite.js";
import { client } from "./remote.js";

function emptyRemote() {
  const directory = scratch();
  git(directory, "init", "--bare", "--object-format=sha256");
  return `file://${directory}`;
}

test.each(["git", "aisp"])(
  "a %s store is made in an empty SHA-256 repository, and a new client reads it",
  async (kind) => {
    const address = `${kind}+${emptyRemote()}`;
    const { lease } = granted(await (await client(address, { create: true })).acquire({ unit: "T1", agent: "ada" }));
    const other = await client(address);
    expect(await other.acquire({ unit: "T1", agent: "bob" })).toMatchObject({
      outcome: "conflict",
      holders: [{ leaseId: lease.leaseId }],
    });
    expect(await eventsOf(other)).toHaveLength(1);
  },
);

test("a signed log and a volunteer's mailbox work with SHA-256, and a dropped entry is still noticed", async () => {
  const [url, root, ada] = [emptyRemote(), newIdentity("root"), newIdentity("ada-1")];
  const [address, options] = [`log+${url}`, { identity: root, stateDirectory: scratch() }];
  const operator = await client(address, { ...options, create: true });
  const member = { agent: "ada-1", owner: "ada", publicKey: ada.publicKey, tier: "trial", status: "active" } as const;
  await operator.configure({ member, owner: { name: "ada", fork: emptyRemote() } }, "joined");
  await (await client(address, { identity: ada })).acquire({ unit: "T1", agent: "ada-1" });
  expect(await sequenceRequests(address, options)).toMatchObject({ decided: [{ unit: "T1", outcome: "granted" }] });

  git(new URL(url).pathname, "branch", "--force", "drover/log", "drover/log~");
  await expect(operator.list()).rejects.toThrow("has been dropped");
});
