import { describe, expect, test } from "vitest";
import { changeOf, judged, link, reasons } from "./guards.js";

describe("debris", () => {
  const conflict = `${"<".repeat(7)} HEAD\r\na\r\n=======\r\nb\r\n${">".repeat(7)} other\r\n`;

  test("new conflict markers are refused, and a heading or the base's markers are not", async () => {
    const base = { kept: conflict, doubled: conflict, old: conflict };
    const commit = {
      kept: `x\n${conflict}`,
      doubled: conflict + conflict,
      old: null,
      moved: conflict,
      "a.md": "Heading\n=======\n",
    };
    expect(await reasons(base, commit)).toEqual(["Leaves conflict markers: doubled."]);
    expect(await reasons({}, { a: conflict })).toEqual(["Leaves conflict markers: a."]);
  });

  test.each([
    [{}, { a: link("/tmp") }, ["a"]],
    [{}, { "d/a": link("../../x"), "d/b": link("../x") }, ["d/a"]],
    [{}, { a: link(".git/config") }, ["a"]],
    [{ "d/up": link("..") }, { a: link("d/up/..") }, ["a"]],
    [{ a: link("b/../x"), b: link("d") }, { b: link(".") }, ["a"]],
    [{ old: link("/tmp") }, { a: link("b"), b: link("a") }, []],
  ])("links are followed through chains, case %#", async (base, commit, paths) => {
    expect((await judged(changeOf(base, commit))).objections.flatMap((objection) => objection.paths)).toEqual(paths);
  });

  test("a file over 50 MiB is refused even if a later commit removes it, unless it only moved", async () => {
    const sized = (text: string, size: number) => ({ mode: "100644", text, size });
    const [old, limit] = [sized("old", 2 ** 30), 50 * 2 ** 20];
    const commit = { old: null, moved: old, fits: sized("a", limit), big: sized("b", limit + 1) };
    const { objections } = await judged(changeOf({ old }, commit, { big: null }));
    expect(objections).toMatchObject([{ action: "refuse", paths: ["big"] }]);
  });

  test("over 5,000 new files are refused", async () => {
    const files = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`out/${n}`, ""]));
    expect(await reasons({}, files(5000))).toEqual([]);
    expect(await reasons({}, files(5001))).toEqual(["Adds 5001 files, which is over the limit of 5000: out/."]);
  });
});

describe("scope", () => {
  test("notes what the ticket's files do not cover", async () => {
    const commit = {
      "src/a/b\n.js": "",
      "docs/x.md": "",
      "app/[id].ts": "",
      "plans/E1/spec.md": "",
      other: "",
      gone: null,
    };
    const given = { files: ["src/**", "./docs/", "app/[id].ts"], artifacts: "plans" };
    expect(await reasons({ gone: "x" }, commit, given)).toEqual([
      "Changes files outside the ticket's `files`: gone, other.",
    ]);
    expect(await reasons({ gone: "x" }, commit)).toEqual([]);
  });

  test("a new dependency, an added test and a renamed test file raise nothing", async () => {
    const base = { "package.json": '{"name":"a"}', "Cargo.toml": "[dependencies]\n", "a.test.js": 'it("a", f)' };
    const commit = {
      "package.json": '{ "name": "a", "dependencies": { "b": "^1" } }',
      "package-lock.json": "{}",
      "Cargo.toml": '[dependencies]\nb = "1.2"\n',
      "a.test.js": null,
      "b.test.js": 'it("a", f)',
      "c.test.js": 'it("c", g)',
    };
    const given = { files: ["src/**"], verify: "npm test" };
    // The renamed file is tried under its old name, which raises something only if it fails there.
    expect(await judged(changeOf(base, commit), given)).toMatchObject({
      objections: [],
      trials: [{ firesIf: "fails", finding: { paths: ["a.test.js"] } }],
    });
    expect(await reasons(base, { "package.json": '{"name":"a","main":"x"}' }, given)).toHaveLength(1);
  });
});
