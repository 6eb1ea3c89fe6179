import { join } from "node:path";
import { expect, test } from "vitest";
import { type AdmissionRules, admit, type Submission } from "../../../src/leases/forks/admission.js";
import { TICKET_TITLE } from "../../../src/leases/forks/title.js";
import { initialSettings, type SettingsChange } from "../../../src/leases/rules/settings.js";
import { drover } from "../../support/cli.js";
import { GitHubStandIn } from "../../support/hosting/github.js";
import { git, scratch, writeFiles } from "../../support/repository.js";

const ADA = { agent: "ada-1", owner: "Ada", tier: "trusted", status: "active" } as const;

function verdict(work: Partial<Submission>, settings: SettingsChange = {}, rules: Partial<AdmissionRules> = {}) {
  const got = admit(
    { policy: initialSettings("s", settings), allowedPaths: ["src/**"], titlePattern: TICKET_TITLE, ...rules },
    {
      owner: "ada",
      title: "ticket(E1/T1): Parse",
      diff: { paths: ["src/a.ts"], complete: true },
      openAhead: 0,
      ...work,
    },
    1000,
  );
  return got.outcome === "admitted" ? `admitted ${got.unit}` : got.reason;
}

test.each<[string, Partial<Submission>, SettingsChange?]>([
  ["admitted E1/T1", {}],
  ["pull-request-quota", { openAhead: 1 }],
  ["admitted E1/T1", { openAhead: 4 }, { member: ADA }],
  ["pull-request-quota", { openAhead: 5 }, { member: ADA }],
  ["revoked", {}, { member: { ...ADA, status: "revoked" } }],
  ["denylisted", {}, { denylist: ["ADA"] }],
  ["paused", {}, { paused: true }],
  ["cooldown", { failedAt: [1, 2, 3] }],
  ["title", { title: "Parse" }],
  ["partial-diff", { diff: { paths: ["src/a.ts"], complete: false } }],
  ["empty-diff", { diff: { paths: [], complete: true } }],
  ["path", { diff: { paths: ["src/a.ts", "package.json"], complete: true } }],
])("%s for %j with %j", (expected, work, settings = {}) => {
  expect(verdict(work, settings)).toBe(expected);
});

test.each([
  [["docs"], "docs/a/.b.md", true],
  [["/docs/"], "docs/a.md", true],
  [["./*.md"], "a.md", true],
  [["docs"], "docs2/a.md", false],
  [["*.md"], "a.md/run.sh", false],
  [[], "a", false],
  [["!ci"], "a", false],
  [["**", "!.github/"], ".GitHub/workflows/a.yml", false],
  [["**", "!ci/**"], "ci/a\nb", false],
  [["src/**"], "src/../package.json", false],
  [["**"], "drover.yaml", false],
])("the globs %j on %j: %s", (allowedPaths, path, isAllowed) => {
  const got = verdict({ diff: { paths: [path], complete: true } }, {}, { allowedPaths });
  expect(got).toBe(isAllowed ? "admitted E1/T1" : "path");
});

/** A project, and a way to make a branch from its `main`. */
function project() {
  const root = scratch();
  git(root, "init");
  const commit = (files: Record<string, string>) => {
    writeFiles(root, files);
    git(root, "add", "--all");
    git(root, "commit", "--message", "Change");
  };
  commit({ "drover.yaml": "forks: { allowedPaths: [src] }\n", "check.sh": "exit 1\n", "src/a": "a" });
  const branch = (name: string, files: Record<string, string>, ...first: string[]) => {
    git(root, "switch", "--create", name);
    if (first.length > 0) git(root, ...first);
    commit(files);
    git(root, "switch", "main");
  };
  const run = async (args: string[], env = {}) => {
    const { stdout, exitCode } = await drover(["forks", ...args, "--json"], {
      cwd: root,
      env: { DROVER_STORE: "none", ...env },
    });
    return { exitCode, ...JSON.parse(stdout) };
  };
  return { root, commit, branch, run };
}

test("with plain git, it judges only the fork's own changes, and sees a rename's old name", async () => {
  const { root, commit, branch, run } = project();
  branch("good", { "src/b": "b" });
  branch("moved", {}, "mv", "check.sh", "src/check.sh");
  commit({ "README.md": "The base moves on." });
  git(root, "branch", "unrelated", git(root, "commit-tree", "good^{tree}", "-m", "No parent"));
  const judge = (head: string) =>
    run(["admit", "--base", "main", "--head", head, "--owner", "ada", "--pattern", "none"]);
  expect(await Promise.all(["good", "moved", "unrelated"].map(judge))).toMatchObject([
    { exitCode: 0, outcome: "admitted" },
    { exitCode: 3, reason: "path", detail: 'A fork may not change "check.sh".' },
    { exitCode: 3, reason: "partial-diff" },
  ]);
});

test("on a stand-in for GitHub, an owner's older pull request is admitted, and waste is measured", async () => {
  const { root, branch, run } = project();
  for (const name of ["one", "two"]) branch(`forks/ada/${name}`, { [`src/${name}`]: name });
  const github = await new GitHubStandIn(join(root, ".git")).start();
  for (const name of ["one", "two"])
    github.openPull({ head: `ada:${name}`, base: "main", title: "ticket(E1/T1): Do it" });
  const ask = (...args: string[]) =>
    run([...args, "--repo", github.forge.repo, "--api-url", github.forge.url], github.env);
  const answers = [
    ask("admit", "1", "--base", "main"),
    ask("admit", "2", "--base", "main"),
    ask("admit", "1", "--base", "main", "--head", git(root, "rev-parse", "main")),
    ask("waste"),
  ];
  expect(await Promise.all(answers)).toMatchObject([
    { exitCode: 0, unit: "E1/T1" },
    { exitCode: 3, reason: "pull-request-quota" },
    { exitCode: 3, reason: "partial-diff" },
    { exitCode: 0, fork_open: 2, top_collisions: [{ goal: "E1/T1", prs: 2 }] },
  ]);
});
