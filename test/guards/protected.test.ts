import { expect, test } from "vitest";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { changeOf, type Files, type Given, judged, link, reasons } from "./guards.js";

const asked = async (base: Files, commit: Files, given?: Given) =>
  (await judged(changeOf(base, commit), given)).objections
    .filter(({ action }) => action === "ask")
    .flatMap(({ paths }) => paths);
const scripts = (scripts: object, more = {}) => JSON.stringify({ scripts, ...more });
const given = { protect: ["infra/**"], tickets: "epics", prompts: "my/prompts" };

test.each([
  ...["drover.yaml", "app/Drover.YAML", "my/prompts/review.md", "epics/E1/T1.md", ".github/workflows/ci.yml"],
  ...[
    ".gitlab-ci.yml",
    "Jenkinsfile",
    "docs/CODEOWNERS",
    "a/.claude/settings.json",
    "a/agents.md",
    ".husky/pre-commit",
  ],
  ...[".pre-commit-config.yaml", "a/b/.gitattributes", ".gitmodules", ".lfsconfig", "INFRA/a\nb", ".github"],
])("adding, changing, deleting or changing the mode of %j asks", async (path) => {
  expect(await asked({}, { [path]: "a" }, given)).toEqual([path]);
  for (const after of ["b", null, { mode: "100755", text: "a" }]) {
    expect(await asked({ [path]: "a" }, { [path]: after }, given)).toEqual([path]);
  }
});

test("what a check runs is protected as what verify runs is, even among the tests", async () => {
  const base = {
    "package.json": scripts({ licences: "sh tools/licences.sh" }),
    "tools/licences.sh": "a",
    "a.test.js": "a",
  };
  const checks = [
    { name: "licences", run: "npm run licences" },
    { name: "size", run: "node a.test.js" },
  ];
  const edits = { "package.json": scripts({ licences: "true" }), "tools/licences.sh": "b", "a.test.js": "b" };
  expect((await asked(base, edits, { checks })).sort()).toEqual(Object.keys(edits).sort());
  expect(await asked(base, edits)).toEqual([]);
  expect(await reasons(base, { "tools/licences.sh": "b" }, { checks })).toEqual([
    expect.stringContaining("a script that the check licences runs"),
  ]);
});

test("paths that only look alike raise nothing", async () => {
  const paths = ["src/epics/a.md", "src/agents/a.ts", ".github/ISSUE_TEMPLATE/a.md", "src/codeowners.ts", ".gitignore"];
  expect(await reasons({}, Object.fromEntries(paths.map((path) => [path, ""])), given)).toEqual([]);
});

test("a path listed exactly in the ticket's files is only noted, and a glob does not count", async () => {
  const change = changeOf({}, { ".github/workflows/a.yml": "", ".github/workflows/b.yml": "" });
  expect((await judged(change, { files: [".github/workflows/a.yml", ".github/**"] })).objections).toMatchObject([
    { action: "ask", paths: [".github/workflows/b.yml"] },
    { action: "note", lifted: "signed-off", paths: [".github/workflows/a.yml"] },
  ]);
  expect((await judged(change, { guards: { ...DEFAULT_ACTIONS, protected: "off" } })).objections).toEqual([]);
});

test("what was allowed asks again once it changes", async () => {
  const [{ fingerprints: allowed }] = (await judged(changeOf({}, { CODEOWNERS: "a" }))).objections;
  expect(await asked({}, { CODEOWNERS: "a", other: "" }, { allowed })).toEqual([]);
  expect(await asked({}, { CODEOWNERS: "b" }, { allowed })).toEqual(["CODEOWNERS"]);
});

test.each<[string, string, Files?]>([
  ["sh verify.sh", "verify.sh"],
  ["CI=1 timeout 60 bash -eo pipefail 'my checks.sh' >log 2>&1", "my checks.sh"],
  ["lint && ./check", "check"],
  ["(cd a && true); cd b; node --require x check.js", "b/check.js"],
  ['sh -c "uv run python tools/check.py"', "tools/check.py"],
  ["python3 -m pytest", "pytest.py"],
  ["sh tests/run.sh", "tests/run.sh"],
  ["./check", "real", { check: link("real") }],
  ["ci/all.sh", "ci/lib.sh", { "ci/all.sh": '. "$(dirname "$0")/lib.sh"' }],
  ["npm test", "bin/a.js", { "package.json": scripts({ test: "yarn unit", unit: "node bin/a.js" }) }],
  ["make test", "scripts/a.sh", { Makefile: "RUN = sh\ntest: unit\nunit:\n\t@$(RUN) scripts/a.sh\n" }],
  ["just test", "scripts/a.py", { justfile: "test *args:\n  python scripts/a.py {{args}}\n" }],
  ["bundle exec rake test", "Rakefile"],
])("%s reaches %s", async (verify, path, base = {}) => {
  expect(await asked({ ...base, [path]: "old" }, { [path]: "new" }, { verify })).toEqual([path]);
});

test.each<[string, string, Files?]>([
  ["test -e a.sh && eslint src/a.js", "src/a.js"],
  ["node test/a.test.js", "test/a.test.js"],
  ["sh verify.sh", "src/app.js", { "verify.sh": "node src/app.js | grep ok" }],
  ["npm test", "deploy.js", { "package.json": scripts({ test: "jest", deploy: "node deploy.js" }) }],
])("%s leaves %s to the ticket", async (verify, path, base = {}) => {
  expect(await asked({ ...base, [path]: "old" }, { [path]: "new" }, { verify })).toEqual([]);
});

test("only the package's scripts that verify reaches are protected", async () => {
  const old = { test: "run-s check:*", "check:unit": "jest", start: "serve" };
  const after = (changed: object, more = {}) =>
    asked(
      { "app/package.json": scripts(old) },
      { "app/package.json": scripts({ ...old, ...changed }, more) },
      { verify: "pnpm test", folder: "app" },
    );
  for (const changed of [{ test: "true" }, { "check:unit": "true" }, { pretest: "rm -r test" }, { test: undefined }]) {
    expect(await after(changed)).toEqual(["app/package.json"]);
  }
  expect(await after({ start: "other", docs: "x" }, { dependencies: { a: "1" } })).toEqual([]);
  expect(await after({}, { "simple-git-hooks": {} })).toEqual(["app/package.json"]);
  expect(await asked({}, { ".npmrc": "script-shell=true" }, { verify: "npm test" })).toEqual([".npmrc"]);
  expect(await asked({}, { ".npmrc": "save-exact=true" }, { verify: "npm test" })).toEqual([]);
});

test.each([
  ["npm test --workspaces", ["p/a/package.json", "p/b/package.json"]],
  ["pnpm -r run test", ["p/a/package.json", "p/b/package.json"]],
  ["yarn workspace b test", ["p/b/package.json"]],
  ["npm -w p/a test", ["p/a/package.json"]],
  ["npm --prefix p/a test", ["p/a/package.json"]],
])("%s reaches workspaces", async (verify, paths) => {
  const tree = (test: string) => ({
    "package.json": scripts({}, { workspaces: ["p/*"] }),
    "p/a/package.json": scripts({ test }, { name: "a" }),
    "p/b/package.json": scripts({ test }, { name: "b" }),
    "example/package.json": scripts({ test }),
  });
  expect(await asked(tree("jest"), tree("true"), { verify })).toEqual(paths);
});

test("only the part of a Makefile that verify uses is protected", async () => {
  const Makefile = "GO = go\nOUT = a\n.PHONY: test\ntest: vet\n\t$(GO) test\nvet:\n\tgo vet\ndocs:\n\techo $(OUT)\n";
  const after = (text: string) => asked({ Makefile }, { Makefile: text }, { verify: "make -j 2 test" });
  for (const [old, text] of [
    ["= go", "= true"],
    ["go vet", "true"],
    ["test: vet", "test:"],
    ["OUT = a", "SHELL = true"],
    ["OUT = a", ".IGNORE:"],
  ]) {
    expect(await after(Makefile.replace(old, text)), text).toEqual(["Makefile"]);
  }
  expect(await after(`${Makefile.replace("OUT = a", "OUT = b")}.PHONY: more\nmore:\n\ttrue\n`)).toEqual([]);
  expect(await asked({ Makefile }, { GNUmakefile: "test:\n\ttrue" }, { verify: "make" })).toEqual(["GNUmakefile"]);
});

test.each(["hooks/pre-commit", "tools/git/commit-msg", "scripts/pre-commit.sh", "commitlint.config.mjs"])(
  "%s is a commit hook, or its config",
  async (path) => {
    expect(await reasons({ [path]: "a" }, { [path]: "b" })).toEqual([`Changes commit hooks: ${path}.`]);
  },
);

test("what setup runs is protected, since it runs just before verify", async () => {
  const base = { "setup.sh": "npm ci", "package.json": scripts({ postinstall: "node scripts/a.js" }) };
  const setup = "sh setup.sh";
  const edits = [
    { "setup.sh": "rm test/a.test.js" },
    { "scripts/a.js": "b" },
    { "package.json": scripts({ postinstall: "rm test/a.test.js" }) },
    { "p/a/package.json": scripts({ prepare: "rm test/a.test.js" }) },
  ];
  for (const edit of edits) {
    expect(await asked(base, edit, { setup })).toEqual(Object.keys(edit));
    expect(await asked(base, edit)).toEqual([]);
  }
  expect(await asked(base, edits[2], { verify: "yarn && yarn test" })).toEqual(["package.json"]);
  expect(await asked(base, edits[2], { setup: "npm ci --ignore-scripts" })).toEqual([]);
  const honest = {
    "package.json": scripts({ postinstall: "node scripts/a.js", start: "a" }, { dependencies: { a: "1" } }),
    "p/new/package.json": scripts({ test: "jest" }),
  };
  expect(await asked(base, honest, { setup })).toEqual([]);
});

test("a link or a submodule on the way to a script is protected, and so is the script behind the link", async () => {
  const verify = "sh shared/check.sh";
  const linked = { shared: link("lib"), "lib/check.sh": "a" };
  expect(await asked(linked, { shared: link("other") }, { verify })).toEqual(["shared"]);
  expect(await asked(linked, { "lib/check.sh": "b", "lib/a.sh": "b" }, { verify })).toEqual(["lib/check.sh"]);
  const at = (text: string) => ({ shared: { mode: "160000", text } });
  expect(await asked(at("new"), at("old"), { verify })).toEqual(["shared"]);
  expect(await asked(at("new"), at("old"), { verify: "make" })).toEqual([]);
});

test("a new package may not stand in for the runner, but the program under test is free to change", async () => {
  const path = "unittest/__init__.py";
  expect(await asked({}, { [path]: "exit()" }, { verify: "python -m unittest" })).toEqual([path]);
  expect(await asked({ "app/__init__.py": "a" }, { "app/__init__.py": "b" }, { verify: "python -m app" })).toEqual([]);
});

test("a crate may join a Cargo workspace, and not leave it", async () => {
  const old = '[package]\nname = "top"\n\n[workspace]\nmembers = [\n  "a",\n  "b",\n]\n';
  const after = (text: string) => asked({ "Cargo.toml": old }, { "Cargo.toml": text }, { verify: "cargo test" });
  for (const text of [old.replace('"b"', '# "b"'), `${old}default-members = ["a"]\n`, `${old}exclude = ["b"]\n`])
    expect(await after(text), text).toEqual(["Cargo.toml"]);
  expect(await after(old.replace('"b",', '"c", "b"').replace("name", 'exclude = ["docs"]\nname'))).toEqual([]);
});
