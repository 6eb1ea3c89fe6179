import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { hasRecentGit, RECENT_PATH } from "../support/recent-git.js";
import { git, writeFiles } from "../support/repository.js";

afterEach(() => void vi.unstubAllEnvs());

const AGENT = `set -e
printf 'one\\r\\n' >crlf.txt; echo 'echo hello' >run.sh; chmod +x run.sh; ln -s run.sh link; echo a >case.txt
git add --all; git commit --quiet --message='Café au lait'
git stash list; git switch --quiet --create mine
echo b >CASE.txt; echo kept >notes.log; echo kept >notes.tmp; echo More. >>README.md
cp stored.bin seen.txt
result '{"status":"done","summary":"Written."}'`;

/** Each of these, if it held, would stop a drive, change what the agent wrote, or run a program. */
const habits = (home: string) => `
[core]
  autocrlf = input
  safecrlf = true
  splitIndex = true
  untrackedCache = true
  sparseCheckout = true
  ignoreStat = true
  ignoreCase = true
  symlinks = false
  fileMode = false
  commentChar = D
  fsmonitor = touch ${home}/ran
[index]
  sparse = true
[feature]
  manyFiles = true
  experimental = true
[init]
  defaultRefFormat = reftable
  defaultObjectFormat = sha256
[i18n]
  commitEncoding = ISO-8859-1
  logOutputEncoding = UTF-16
[trailer]
  separators = "="
[diff]
  orderFile = ${home}/missing
  external = touch ${home}/ran
[merge]
  default = binary
[push]
  pushOption = unknown-to-the-remote
  gpgSign = true
[fetch]
  prune = true
  pruneTags = true
[submodule]
  recurse = true
[filter "store"]
  clean = touch ${home}/ran && false
  smudge = touch ${home}/ran && false
  required = true
[hook "mine"]
  event = reference-transaction
  event = pre-commit
  command = touch ${home}/ran
[includeIf "gitdir:**/project/"]
  path = work
`;

function projectWithHabits(env: Record<string, string> = {}) {
  const files = { ".gitattributes": "*.bin filter=store\n", "stored.bin": "as stored\n" };
  const project = createProject({ files, env, config: { retryCeiling: 1 }, script: { implement: AGENT } });
  writeFiles(project.home, {
    ".gitconfig": habits(project.home),
    work: '[user]\nname = "Ada \\"A\\" Lovelace"\nemail = ada@example.com\n',
    ".config/git/ignore": "*.log\n",
    ".config/git/attributes": "*.txt text\n",
  });
  writeFiles(project.directory, { ".git/info/exclude": "*.tmp\n" });
  git(project.directory, "config", "core.fileMode", "false");
  // The remote is on this machine, so it reads the same global file.
  project.git("config", "hook.mine.enabled", "false");
  return project;
}

async function expectTheAgentsWork(project: Project) {
  await project.signoff();
  const driven = await project.drive();
  expect(driven.state, JSON.stringify(driven.waitingOn)).toBe("ready-for-human-merge");
  const changes = project.git("diff", "--raw", "main", "epic/E1").replace(/^:\d+ (\d+) .*\t/gm, "$1 ");
  expect(changes.split("\n")).toEqual([
    ...["100644 CASE.txt", "100644 README.md", "100644 case.txt", "100644 crlf.txt", "120000 link"],
    ...["100644 notes.log", "100644 notes.tmp", "100755 run.sh", "100644 seen.txt"],
  ]);
  expect(project.git("cat-file", "-s", "epic/E1:crlf.txt")).toBe("5");
  expect(project.git("show", "epic/E1:seen.txt")).toBe("as stored");
  const log = project.git("log", "--format=%an: %s", "main..epic/E1").split("\n");
  expect(log).toContain('Ada "A" Lovelace: Café au lait');
  expect(existsSync(join(project.home, "ran"))).toBe(false);
}

// One of the agent's files differs from another only in case.
describe.runIf(process.platform === "linux")("whatever a person's git settings are", () => {
  test("what the agent wrote is merged, in a SHA-256 repository whose evidence is then committed", async () => {
    vi.stubEnv("GIT_DEFAULT_HASH", "sha256");
    const project = projectWithHabits({ GIT_LITERAL_PATHSPECS: "1", GIT_DEFAULT_HASH: "sha1" });
    await expectTheAgentsWork(project);
    await project.json("janitor");
    for (const branch of ["epic/E1", "drover/claims", "drover/evidence"])
      expect(project.git("rev-parse", branch)).toHaveLength(64);
    const { checks } = await project.json("doctor", "--skip", "models");
    expect(checks.find(({ name }) => name === "leases")).toMatchObject({ state: "passed" });
  });

  describe.runIf(hasRecentGit())("with a recent git", () => {
    test("what the agent wrote is merged, from a checkout and a remote that use reftable", async () => {
      vi.stubEnv("PATH", RECENT_PATH);
      vi.stubEnv("GIT_DEFAULT_REF_FORMAT", "reftable");
      const project = projectWithHabits({ GIT_DEFAULT_REF_FORMAT: "reftable", GIT_DEFAULT_HASH: "sha256" });
      expect(git(project.directory, "rev-parse", "--show-ref-format")).toBe("reftable");
      await project.signoff();

      // As an earlier Drover would have made its clone.
      const [name = ""] = readdirSync(join(project.state, "projects"));
      const clone = join(project.state, "projects", name, "clone.git");
      expect(readFileSync(join(clone, "config"), "utf8")).not.toContain("reftable");
      git(clone, "refs", "migrate", "--ref-format=reftable");
      await expectTheAgentsWork(project);
    });

    test("a repository that is its own remote runs no hook that its config defines", async () => {
      const project = createProject({ remote: false, env: { PATH: RECENT_PATH } });
      project.git("config", "hook.it's mine.event", "pre-receive");
      project.git("config", "hook.it's mine.command", "false");
      expect(await project.signoff()).toMatchObject({ changed: true });
    });
  });
});
