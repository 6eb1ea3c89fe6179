import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { drover } from "../support/cli.js";
import { git, scratch, writeFiles } from "../support/repository.js";
import { granted } from "./conformance/suite.js";
import { bareRemote, client } from "./git/remote.js";

/** A checkout with the remotes `origin` and `upstream`. */
function checkout(files: Record<string, string>) {
  const [directory, origin, upstream] = [scratch(), bareRemote(), bareRemote()];
  git(directory, "init");
  git(directory, "config", "user.name", "Ada");
  git(directory, "config", "user.email", "ada@example.com");
  git(directory, "remote", "add", "origin", origin.url);
  git(directory, "remote", "add", "upstream", upstream.url);
  writeFiles(directory, files);
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  onTestFinished(() => warn.mockRestore());
  const idIn = async (create = false) => (await client("git", { directory, create })).storeId();
  return { directory, origin, upstream, warn, idIn };
}

const made = async (address: string) => (await client(address, { create: true })).storeId();

test.each([
  ["remote: upstream", ""],
  ["workRemote: upstream", ""],
  ["workRemote: local", ""],
  ["remote: upstream", "services/api"],
])("with %s in %j, a program's lease keeps the command off the unit", async (line, folder) => {
  const { directory, origin, warn } = checkout({
    [join(folder, "drover.yaml")]: `${line}\n`,
    [join(folder, "src/a")]: "",
  });
  const cwd = join(directory, folder, "src");
  granted(await (await client("git", { directory: cwd, create: true })).acquire({ unit: "T1", agent: "ada" }));

  const rival = await drover(["lease", "acquire", "T1", "--agent", "bob"], {
    cwd,
    env: { DROVER_STATE_DIR: scratch() },
  });
  expect([rival.exitCode, git(origin.directory, "for-each-ref"), warn.mock.calls]).toEqual([3, "", []]);
});

test("a program's commits follow the team's rules", async () => {
  const { origin, idIn } = checkout({ "drover.yaml": "commit: { signoff: true }\n" });
  await idIn(true);
  expect(git(origin.directory, "log", "--format=%B", "drover/claims")).toContain("Signed-off-by: Ada");
});

test("a store that an earlier release made on the default remote stays in use until it is paused", async () => {
  const { origin, upstream, warn, idIn } = checkout({ "drover.yaml": "remote: upstream\n" });
  const earlier = await made(origin.address);
  expect(await idIn(true)).toBe(earlier);
  expect(warn.mock.calls[0][1]).toMatchObject({ detail: expect.stringContaining(`pause --store ${origin.address}`) });

  const store = await client(origin.address);
  await store.configure({ paused: true });
  expect(await idIn(true), "a pause alone makes no second store").toBe(earlier);
  const current = await made(upstream.address);
  expect(await idIn()).toBe(current);
  await store.configure({ paused: false });
  expect(await idIn()).toBe(earlier);
});

test("a fork's copy of the project's store is not used", async () => {
  const { directory, origin, upstream } = checkout({ "drover.yaml": "remote: upstream\n" });
  const project = await client(upstream.address, { create: true });
  git(upstream.directory, "push", origin.directory, "drover/claims");
  granted(await project.acquire({ unit: "T1", agent: "ada" }));
  const program = await client("git", { directory });
  expect(await program.acquire({ unit: "T1", agent: "bob" })).toMatchObject({ outcome: "conflict" });
});

test("a fault in drover.yaml is refused, unless the default remote has a store", async () => {
  const { origin, warn, idIn } = checkout({ "drover.yaml": "remote: nowhere\n" });
  await expect(idIn(true)).rejects.toMatchObject({ code: "usage", message: expect.stringContaining('"nowhere"') });
  const earlier = await made(origin.address);
  expect(await idIn()).toBe(earlier);
  expect(warn.mock.calls[0][0]).toContain('"nowhere"');
});
