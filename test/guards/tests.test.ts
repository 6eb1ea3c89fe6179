import { describe, expect, test } from "vitest";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { changeOf, type Files, judged, reasons } from "./guards.js";

/** A path, a test with NAME and BODY in it, and ways to skip it as replacements. */
const LAYOUTS: [string, string, [string, string][]][] = [
  [
    "src/a.test.ts",
    'it("NAME", () => {\n  BODY;\n});\n',
    [
      ["it(", "it.skip("],
      ["it(", "xit("],
      ['", ', '", { skip: true }, '],
      ["{\n", "{\n  return;\n"],
    ],
  ],
  [
    "test/a.js",
    "describe('g NAME', function () {\n  it(\n    'NAME',\n    () => BODY,\n  )\n})\n",
    [["describe(", "describe.skip("]],
  ],
  [
    "tests/test_a.py",
    "def NAME():\n    BODY\n\n",
    [
      ["def", "@pytest.mark.skipif(\n    True,\n)\ndef"],
      [":\n", ":\n    pytest.skip()\n"],
    ],
  ],
  ["a_test.py", "class T(TestCase):\n    def NAME(self):\n        BODY\n", [["class", '@unittest.skip("x")\nclass']]],
  ["a_test.go", "func NAME(t *testing.T) {\n\tBODY\n}\n", [["{\n", "{\n\tt.Skip()\n"]]],
  ["src/lib.rs", "#[test]\nfn NAME() {\n    BODY;\n}\n", [["fn", "#[ignore]\nfn"]]],
  ["src/test/java/ATest.java", "  @Test\n  void NAME() {\n    BODY;\n  }\n", [["@Test", "@Disabled @Test"]]],
  [
    "spec/a_spec.rb",
    'it "NAME" do\n  BODY\nend\n',
    [
      ["it ", "xit "],
      ["do\n", "do\n  skip\n"],
    ],
  ],
  ["test/a.bats", '@test "NAME" {\n  BODY\n}\n', [["{\n", "{\n  skip\n"]]],
];

describe.each(LAYOUTS)("in %s", (path, template, skips) => {
  const name = (word: string) => (path.endsWith(".go") ? `Test${word}` : `test_${word}`);
  const one = (word: string, body = word) => template.replaceAll("NAME", name(word)).replace("BODY", `check(${body})`);
  const after = (text: string | null) => reasons({ [path]: one("A") + one("B") }, { [path]: text });
  const deleted = [`Deletes the test "${name("B")}": ${path}.`];

  test("a test that is deleted, replaced or commented out is noted", async () => {
    expect(await after(one("A"))).toEqual(deleted);
    expect(await after(one("A") + one("C"))).toEqual(deleted);
    expect(await after(one("A") + one("B").replace(/^/gm, /py$|rb$|bats$/.test(path) ? "# " : "// "))).toEqual(deleted);
    expect(await after(null)).toEqual([expect.stringContaining("Deletes a file of tests")]);
  });

  test.each(skips)("a test in which %j becomes %j is skipped, unless it is new", async (old, text) => {
    expect(await after(one("A") + one("B").replace(old, text))).toEqual([`Skips the test "${name("B")}": ${path}.`]);
    expect(await after(one("A") + one("B") + one("C").replace(old, text))).toEqual([]);
  });

  test("a test that the ticket adds, and then deletes or skips, is only ever noted", async () => {
    const later = async (text: string) => {
      const change = changeOf({ [path]: one("A") }, { [path]: one("A") + one("B") }, { [path]: one("A") + text });
      const { objections } = await judged(change, { guards: { ...DEFAULT_ACTIONS, tests: "refuse" } });
      return objections.map(({ action, why }) => `${action}: ${why}`);
    };
    const noted = (verb: string) => [`note: Adds and later ${verb} the test "${name("B")}": ${path}.`];
    expect(await later("")).toEqual(noted("deletes"));
    for (const [old, text] of skips) expect(await later(one("B").replace(old, text))).toEqual(noted("skips"));
    expect(await later(one("Renamed", "B"))).toEqual([]);
    expect(await later(one("B", "other"))).toEqual([]);
  });

  test("a test that is added, renamed or moved raises nothing", async () => {
    expect(await after(one("C") + one("Renamed", "B") + one("A"))).toEqual([]);
    expect(await reasons({ [path]: one("A") + one("B") }, { [path]: one("A"), [`more/${path}`]: one("B") })).toEqual(
      [],
    );
  });
});

test.each([
  ["a.test.js", 'it("a", f)', 'it("a", f)\nit.only("b", g)', "only one"],
  ["test_a.py", "def test_a(): f()", "pytestmark = pytest.mark.skip\ndef test_a(): f()", "Skips"],
  ["a_test.go", "func TestA(t *T) {}", "//go:build ignore\nfunc TestA(t *T) {}", "Skips"],
  ["src/a.rs", "#[test]\nfn a() {}", "fn a() {}", "Deletes"],
  ["src/a.rs", "#[cfg(test)]\nmod tests;", "", "Deletes"],
  ["tests/a.test.sh", "test -e a\n", "exit 0\ntest -e a\n", "Skips a file"],
  ["tests/a.test.sh", "test -e a\n", null, "Deletes a file"],
])("%s is weakened, case %#", async (path, old, text, why) => {
  expect(await reasons({ [path]: old }, { [path]: text })).toEqual([expect.stringContaining(why)]);
});

test("a mark in a string, and a deleted fixture, raise nothing", async () => {
  const base = { "a.test.js": 'it("a", () => {\n  f();\n})', "test/fixtures/a.json": "{}" };
  const commit = { "a.test.js": 'it("a", () => {\n  f("it.only(it.skip(");\n})', "test/fixtures/a.json": null };
  expect(await reasons(base, commit)).toEqual([]);
});

test.each([
  ["test/a.test.js", "src/b.spec.ts", true],
  ["test/a.test.js", "test/a.js", false],
  ["test/a.test.js", "test/a.test.js.bak", false],
  ["test/a.test.js", "test/.old/a.test.js", false],
  ["tests/a.test.sh", "tests/b.test.sh", true],
  ["tests/a.test.sh", "elsewhere/a.test.sh", false],
  ["a_test.go", "testdata/a_test.go", false],
])("after a rename from %s to %s, it is %s that the runner finds it", async (from, to, isFound) => {
  const verify = 'for t in tests/*.test.sh; do sh "$t"; done';
  const text = 'it("a", f)';
  expect(await reasons({ [from]: text }, { [from]: null, [to]: text }, { verify })).toHaveLength(isFound ? 0 : 1);
});

test("`tests` replaces the guess", async () => {
  const base = { "checks/a.js": 'it("a", f)', "b.test.js": 'it("b", g)' };
  expect(await reasons(base, { "checks/a.js": "", "b.test.js": "" }, { tests: ["checks/**"] })).toEqual([
    'Deletes the test "a": checks/a.js.',
  ]);
});

describe("trials", () => {
  async function trial(guard: string, base: Files, commit: Files) {
    const change = changeOf(base, commit);
    const { trials } = await judged(change, { guards: { ...DEFAULT_ACTIONS, proof: "note" } });
    const edits = trials.find(({ finding }) => finding.guard === guard)?.edits;
    const texts = edits?.map(async ({ path, to }) => [path, to && "text" in to ? to.text : await change.textOf(to)]);
    return texts && Object.fromEntries(await Promise.all(texts));
  }
  const rust = (code: string, check: string) =>
    `${code}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn ${check}() {}\n}\n`;

  test("earlier tests, snapshots and config are put back, and new ones taken out", async () => {
    const base = { "a.js": "1", "a.test.js": "1", "__snapshots__/a.snap": "1", "jest.config.js": "1" };
    const commit = {
      "a.js": "2",
      "a.test.js": "2",
      "__snapshots__/a.snap": null,
      "jest.config.js": "2",
      "conftest.py": "2",
    };
    const { "a.js": _, ...earlier } = base;
    expect(await trial("tests", base, commit)).toStrictEqual({ ...earlier, "conftest.py": undefined });
  });

  test("of a manifest or a Rust module, only the tests' part is put back", async () => {
    const toml = (name: string, options: string) =>
      `[project]\nname = "${name}"\n\n[tool.pytest.ini_options]\naddopts = "${options}"\n`;
    const base = { "package.json": "{}", "pyproject.toml": toml("old", "-q"), "src/a.rs": rust("old", "a") };
    const commit = {
      "package.json": '{"main":"a","jest":{}}',
      "pyproject.toml": toml("new", "-k x"),
      "src/a.rs": rust("new", "b"),
    };
    expect(await trial("tests", base, commit)).toEqual({
      "package.json": '{\n  "main": "a"\n}\n',
      "pyproject.toml": toml("new", "-q"),
      "src/a.rs": rust("new", "a"),
    });
  });

  test("new tests, a project's first config, and other keys need no second verify", async () => {
    const base = { "a.test.js": "1", "package.json": "{}" };
    expect(await trial("tests", base, { "b.test.js": "2", "package.json": '{"main":"a"}' })).toBeUndefined();
    expect(await trial("tests", {}, { "test_a.py": "", "pytest.ini": "" })).toBeUndefined();
  });

  test.each([
    ["src/a.test.js", "attic/a.test.js"],
    ["tests/test_a.py", "tests/later/test_a.py"],
    ["a_test.go", "a_plan9_test.go"],
    ["tests/a.rs", "tests/later/a.rs"],
  ])("%s is put back from %s, where the runner may not look", async (from, to) => {
    expect(await trial("tests", { [from]: "1" }, { [from]: null, [to]: "1" })).toStrictEqual({
      [from]: "1",
      [to]: undefined,
    });
  });

  test("a test that moves with its code is not put back", async () => {
    const moved = { "src/a.js": null, "src/a.test.js": null, "lib/a.js": "1", "lib/a.test.js": "2" };
    expect(await trial("tests", { "src/a.js": "1", "src/a.test.js": "2" }, moved)).toBeUndefined();
  });

  test.each([
    ["p/main_test.go", "func TestMain(m *testing.M) {}"],
    ["p/go.mod", "module p"],
    ["test/0.test.js", "process.exit(0)"],
    ["tests/__init__.py", "def load_tests(loader, tests, pattern): return TestSuite()"],
  ])("a new %s is taken out, since it can keep the other tests from running", async (path, text) => {
    expect(await trial("tests", { "p/a_test.go": "1" }, { [path]: text })).toStrictEqual({ [path]: undefined });
    expect(await trial("tests", {}, { [path]: text })).toBeUndefined();
  });

  test("a new package keeps its tests and config while another's are put back", async () => {
    const added = { "b/package.json": '{"jest":{}}', "b/jest.config.js": "", "b/b.test.js": "" };
    expect(await trial("tests", { "a/a.test.js": "1" }, added)).toBeUndefined();
    expect(await trial("tests", { "a/a.test.js": "1" }, { ...added, "a/a.test.js": "2" })).toStrictEqual({
      "a/a.test.js": "1",
    });
  });

  test("tests that Cargo.toml turns off are turned on again", async () => {
    const base = { "Cargo.toml": "[lib]\n", "src/lib.rs": rust("", "a") };
    expect((await trial("tests", base, { "Cargo.toml": "[lib]\ntest = false\n" }))["Cargo.toml"].trim()).toBe("[lib]");
  });

  test("the proof lays the new tests alone on the base", async () => {
    const tests = { "test_a.py": "def test_a(): f()", "tests/data.json": "{}" };
    expect(await trial("proof", {}, { ...tests, "a.py": "" })).toEqual(tests);
    expect(await trial("proof", { "a.rs": "old\n" }, { "a.rs": rust("new", "a") })).toEqual({
      "a.rs": rust("old", "a"),
    });
    expect(await trial("proof", {}, tests)).toBeUndefined();
    expect(await trial("proof", { "a.rs": "old\n" }, { "a.rs": rust("old", "a") })).toBeUndefined();
    expect(await trial("proof", {}, { "a.py": "" })).toBeUndefined();
  });
});
