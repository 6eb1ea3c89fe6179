import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { commitEvidence, locateEvidence } from "../../src/leases/evidence/commit.js";
import { openLeases } from "../../src/leases/open.js";
import { harm, pathsIn } from "../support/damage.js";
import { git, scratch } from "../support/repository.js";

function world() {
  const [remote, stateDirectory] = [scratch(), scratch()];
  git(remote, "init", "--bare", "--template=");
  const emptyEachFile = () => {
    for (const path of pathsIn(stateDirectory, /./)) if (statSync(path).isFile()) harm(path, "emptied");
  };
  return { remote, stateDirectory, emptyEachFile };
}

test("a claims branch whose cache is emptied changes no answer", async () => {
  const { remote, stateDirectory, emptyEachFile } = world();
  const leases = await openLeases(`aisp+${remote}`, { stateDirectory, create: true });
  expect((await leases.acquire({ unit: "T1", agent: "ada" })).outcome).toBe("granted");
  emptyEachFile();
  expect((await leases.acquire({ unit: "T1", agent: "bob" })).outcome).toBe("conflict");
  expect((await leases.acquire({ unit: "T2", agent: "bob" })).outcome).toBe("granted");
});

test("an export of evidence whose cache is emptied goes on from where it was", async () => {
  const { remote, stateDirectory, emptyEachFile } = world();
  const leases = await openLeases(`git+${remote}`, { stateDirectory, create: true });
  const target = await locateEvidence(`git+${remote}`, { stateDirectory });
  for (const unit of ["T1", "T2"]) {
    await leases.acquire({ unit, agent: unit });
    emptyEachFile();
    expect((await commitEvidence(leases, { ...target, stateDirectory })).events).toBe(1);
  }
});
