// The store makes and reads git's objects itself. Git is the judge of both.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { remoteAt } from "../../../src/git/checkout.js";
import { Branches } from "../../../src/leases/stores/git/branches.js";
import { Cache } from "../../../src/leases/stores/git/cache.js";
import { seededRandom } from "../../support/random.js";
import { git, scratch } from "../../support/repository.js";

/** Git sorts a folder `a` between the files `a.b` and `a0`, and goes by bytes, not by characters. */
const FOLDERS = ["", "a/", "a/a/", "a/a-/", "é/", "a b/"];
const FILES = ["a.b", "a0", "a-b", "Z", "≜", "😀", "～", '"q"'];

function repository(hash: string) {
  const directory = scratch();
  git(directory, "init", "--bare", "--template=", `--object-format=${hash}`);
  const cache = new Cache(scratch());
  const open = () => new Branches({ remote: remoteAt(directory), branch: "ours" }, cache, 60_000);
  return { directory, cache, open };
}

test.each(["sha1", "sha256"])("random changes make the trees that git makes of them, with %s", async (hash) => {
  const { directory, cache, open } = repository(hash);
  const random = seededRandom(hash);
  const pick = <T>(list: T[]) => list[Math.floor(random() * list.length)] as T;
  const paths = FOLDERS.flatMap((folder) => FILES.map((file) => folder + file));
  const expected = new Map<string, string | undefined>();
  let branches = open();
  let parent: string | undefined;
  let stream = "";
  // A few files are kept loose and many in a pack. The last commit leaves no file at all.
  for (const [step, count] of [3, 60, 1, 8, 60, 2, 20, 0].entries()) {
    const text = () => (random() < 0.3 ? undefined : `${random()}é`.repeat(pick([0, 1, 7, 1000])));
    const changes = count ? Array.from({ length: count }, () => [pick(paths), text()] as const) : [];
    const files = new Map(count ? changes : paths.map((path) => [path, undefined]));
    for (const [path, each] of files) expected.set(path, each);
    const swaps = await branches.write([{ shard: 0, parent, files, message: `Step ${step}`, timeMs: 0 }]);
    expect(await branches.push(swaps)).toEqual({ outcome: "landed" });
    const commit = swaps[0]?.to ?? "";
    parent = commit;
    // One that has just started has only the disk to go by.
    if (step % 2) branches = open();
    const texts = await branches.readFiles(paths.map((path) => ({ commit, path })));
    expect(texts).toEqual(paths.map((path) => expected.get(path)));

    stream += "commit refs/heads/theirs\ncommitter A <a@example.com> 0 +0000\ndata 0\n";
    for (const [path, each] of files) {
      const quoted = JSON.stringify(path);
      stream +=
        each === undefined ? `D ${quoted}\n` : `M 644 inline ${quoted}\ndata ${Buffer.byteLength(each)}\n${each}\n`;
    }
  }
  execFileSync("git", ["-C", directory, "fast-import", "--quiet"], { input: stream });
  expect(git(directory, "log", "--format=%T", "ours")).toBe(git(directory, "log", "--format=%T", "theirs"));
  git(directory, "fsck", "--strict");
  const indexes = readdirSync(join(cache.objects, "pack")).filter((name) => name.endsWith(".idx"));
  expect(indexes).not.toEqual([]);
  git(directory, "verify-pack", ...indexes.map((name) => join(cache.objects, "pack", name)));
});

test("an object whose file holds another object is not believed", async () => {
  const { cache, open } = repository("sha1");
  const files = new Map(Object.entries({ mine: "ada", other: "bob" }));
  const [swap] = await open().write([{ shard: 0, parent: undefined, files, message: "Two", timeMs: 0 }]);
  const [mine = "", other = ""] = [...files.values()]
    .map((input) => execFileSync("git", ["hash-object", "--stdin"], { input, encoding: "utf8" }).trim())
    .map((id) => join(cache.objects, id.slice(0, 2), id.slice(2)));
  chmodSync(mine, 0o600);
  copyFileSync(other, mine);
  await expect(open().readFiles([{ commit: swap?.to ?? "", path: "mine" }])).rejects.toThrow("cache is incomplete");
});
