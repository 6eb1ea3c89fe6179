import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { detect } from "../../src/config/detect.js";
import { detectCommands } from "../../src/config/detect-commands.js";
import { starterConfig } from "../../src/config/init.js";
import { loadConfig } from "../../src/config/load.js";
import { findCheckout } from "../../src/git/checkout.js";
import { filesTracker } from "../../src/trackers/files.js";
import { checkGraph } from "../../src/trackers/graph.js";
import { drover } from "../support/cli.js";
import { git, scratch, writeFiles } from "../support/repository.js";

const TESTED = JSON.stringify({ scripts: { test: "vitest" }, devDependencies: { vitest: "4" } });

function repository(files: Record<string, string> = {}) {
  const root = scratch();
  git(root, "init");
  writeFiles(root, files);
  return root;
}

test.each<[Record<string, string>, string | undefined, string | undefined]>([
  [{ "package.json": `\uFEFF${TESTED}` }, "npm test", "npm install --no-package-lock"],
  [{ "package.json": TESTED, "pnpm-lock.yaml": "" }, "pnpm test", "pnpm install --frozen-lockfile"],
  [{ "package.json": '{"scripts":{"test":"node --test"}}' }, "npm test", undefined],
  [{ "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, undefined, undefined],
  [{ "package.json": "{}", "go.mod": "" }, "go test ./...", undefined],
  [{ "pyproject.toml": "", "uv.lock": "" }, "uv run pytest", "uv sync --locked"],
  [{ "Cargo.toml": "", Makefile: "all:\r\ntest: all\r\n" }, "make test", undefined],
  [{ "Cargo.toml": "", Makefile: "test := 1" }, "cargo test", undefined],
])("the commands of %j are found", (files, verify, setup) => {
  const root = scratch();
  writeFiles(root, files);
  const found = detectCommands(root);
  expect([found.verify, found.setup]).toEqual([verify, setup]);
});

const preparing = (prepare: string) => JSON.stringify({ scripts: { prepare } });
const COPYING = JSON.stringify({ devDependencies: { lib: "file:./lib" } });
const WORKSPACE = { "package.json": TESTED, "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "" };

test.each<[Record<string, string>, string[] | undefined]>([
  [{ "package.json": preparing("husky"), "yarn.lock": "", ".npmrc": "" }, ["yarn.lock", "package.json", ".npmrc"]],
  [{ "package.json": preparing("tsc"), "package-lock.json": "" }, undefined],
  [{ ...WORKSPACE, "broken/package.json": "{" }, ["pnpm-lock.yaml", "**/package.json", "pnpm-workspace.yaml"]],
  [{ ...WORKSPACE, "packages/a/package.json": preparing("tsc") }, undefined],
  [{ "package.json": COPYING, "yarn.lock": "" }, undefined],
  [{ ...WORKSPACE, "packages/a/package.json": COPYING }, undefined],
  [{ "uv.lock": "" }, ["uv.lock", "**/pyproject.toml"]],
  [{ "uv.lock": "", "setup.py": "" }, undefined],
  [{ "go.mod": "" }, undefined],
])("only a plain install gets a setupWhen: %j", (files, setupWhen) => {
  const root = scratch();
  writeFiles(root, files);
  expect(detectCommands(root).setupWhen).toEqual(setupWhen);
});

test("the forge is GitHub only with a way to log in, and the agent is one that is installed", async () => {
  const root = repository();
  git(root, "remote", "add", "work", "git@github.com:acme/shop.git");
  git(root, "remote", "add", "mirror", "/srv/shop.git");
  const [checkout, bin] = [await findCheckout(root), scratch()];
  expect(await detect(checkout, { PATH: bin })).toMatchObject({ forge: "git", agent: null, remote: "work" });
  for (const agent of ["opencode", "qwen", "gemini"]) {
    writeFiles(bin, { [agent]: "" });
    expect(await detect(checkout, { PATH: bin })).toMatchObject({ agent });
  }
  writeFiles(bin, { codex: "", gh: "" });
  expect(await detect(checkout, { PATH: bin })).toMatchObject({ forge: "github", agent: "codex" });
  expect(await detect(await findCheckout(repository()), { PATH: bin })).toMatchObject({ forge: "git" });
});

test.each([
  ["gh:shop", "github"],
  ["git@work:acme/shop.git", "github"],
  ["ssh://git@home/acme/shop.git", "git"],
  ["https://gitea.example/acme/shop.git", "gitea"],
  ["https://git.example/acme/shop.git", "git"],
])("the forge of the remote %s is %s", async (url, forge) => {
  const root = repository({ ssh: `[ "$1 $2" = "-G work" ] && echo "hostname github.com" || echo "hostname $2"` });
  git(root, "remote", "add", "origin", url);
  git(root, "config", "url.git@work:acme/.insteadOf", "gh:");
  git(root, "config", "core.sshCommand", `sh ${join(root, "ssh")}`);
  expect(await detect(await findCheckout(root), { GITHUB_TOKEN: "a", GITEA_TOKEN: "b" })).toMatchObject({ forge });
});

test.each([
  ["git@gitlab.com:acme/web/shop.git", { GITLAB_TOKEN: "a" }, { kind: "gitlab" }],
  ["git@gitlab.com:acme/web/shop.git", {}, { kind: "git" }],
  ["https://gitlab.example/acme/shop.git", { GITLAB_TOKEN: "a" }, { kind: "git" }],
  ["https://gitlab.example/acme/shop.git", { GITLAB_TOKEN: "a", GITLAB_HOST: "other.example" }, { kind: "git" }],
  [
    "https://code.example/git/acme/shop.git",
    { GITLAB_TOKEN: "a", GITLAB_HOST: "code.example/git" },
    { kind: "gitlab", url: "https://code.example/git" },
  ],
])("the remote %s with %j starts with the forge %j", async (url, env, forge) => {
  const root = repository();
  git(root, "remote", "add", "origin", url);
  const found = await detect(await findCheckout(root), env);
  expect(parse(starterConfig({ ...found, rules: [], lfs: false })).forge).toEqual(forge);
});

test("init, from any folder, writes a config and an epic that Drover reads", async () => {
  const root = repository({
    "package.json": TESTED,
    "package-lock.json": "{}",
    ".gitignore": "node_modules\n.env*\n!.env.test",
    ...Object.fromEntries(
      [".env", ".env.test", ".env.production", "api/.env.local", "api/a.js", "node_modules/a/.env"].map((f) => [f, ""]),
    ),
  });
  git(root, "add", ".");
  const { stdout } = await drover(["init", "--json"], { cwd: join(root, "api") });
  expect(JSON.parse(stdout)).toMatchObject({ written: ["drover.yaml", "epics/E1"], kept: [] });
  expect(await loadConfig(root)).toMatchObject({
    verify: "npm test",
    setup: "npm ci",
    setupWhen: ["package-lock.json", "package.json"],
    copy: [".env", "api/.env.local"],
  });
  const epic = await filesTracker(root, "epics").read("E1");
  checkGraph(epic);
  expect(epic.tickets.map(({ blockedBy }) => blockedBy)).toEqual([[], ["T1"]]);
});

test("init overwrites nothing, and adds no ticket to someone's epic", async () => {
  const yaml = "verify: make\ntracker: { dir: work }";
  const root = repository({ "drover.yaml": yaml, "work/E1/epic.md": "Mine" });
  expect(await drover(["init"], { cwd: root })).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Kept") });
  expect(readFileSync(join(root, "drover.yaml"), "utf8")).toBe(yaml);
  expect(readdirSync(join(root, "work/E1"))).toEqual(["epic.md"]);
  expect(readdirSync(root).sort()).toEqual([".git", "drover.yaml", "work"]);
});

test("with no test command, init makes none up; one that is given is kept to the letter", async () => {
  const [bare, told] = [repository(), repository()];
  expect((await drover(["init"], { cwd: bare })).stdout).toContain('Set "verify" in drover.yaml');
  await expect(loadConfig(bare)).rejects.toThrow(/drover.yaml:\d+: "verify" is required/);
  const verify = "! grep -r 'TODO: x' . # none";
  await drover(["init", "--verify", verify], { cwd: told });
  expect(await loadConfig(told)).toMatchObject({ verify });
});

test("outside a repository, init writes nothing", async () => {
  const folder = scratch();
  expect((await drover(["init"], { cwd: folder })).exitCode).toBe(2);
  expect(readdirSync(folder)).toEqual([]);
});
