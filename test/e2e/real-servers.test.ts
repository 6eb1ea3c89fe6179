import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasGitLfs } from "../../src/git/lfs.js";
import { SSHD, serveHttp, serveSsh } from "../support/git-servers.js";
import { GITEA, serveGitea } from "../support/gitea-server.js";
import { needs } from "../support/needs.js";
import { createProject } from "../support/project.js";
import { git } from "../support/repository.js";
import { shell } from "../support/worktree.js";

/** As in a checkout whose owner has a credential helper. */
const helper = (password: string) => `!f() { echo username=ada; echo password=${password}; }; f`;
const filesWith = (text: string, folder: string) =>
  spawnSync("grep", ["-rlF", text, folder], { encoding: "utf8" }).stdout;

test("an epic is driven over HTTP with a password, with a tag and a submodule that need it too", async () => {
  const password = "correct-horse-battery";
  const project = createProject({
    config: { verify: "git describe | grep -q '^v1' && grep -q shared lib/f" },
    script: { implement: "git -C lib fetch; echo $? >fetched" },
    env: { GIT_TERMINAL_PROMPT: "0" },
  });
  shell(project.root, "git init -q lib; cd lib; echo shared >f; save");
  shell(project.directory, "git submodule -q add ../lib; save; git tag -am One v1; git push -q origin main v1");
  git(project.directory, "remote", "set-url", "origin", `${await serveHttp(project.root, "ada", password)}/remote.git`);
  git(project.directory, "config", "credential.helper", helper("wrong"));
  expect((await project.run("signoff", "E1")).stderr).toContain("refused the credentials");

  git(project.directory, "config", "credential.helper", helper(password));
  await project.signoff();
  await project.drive("E1");
  expect((await project.status()).state).toBe("ready-for-human-merge");
  expect(project.git("show", "epic/E1:fetched"), "the agent's own git has no password").not.toBe("0");
  expect(filesWith(password, project.state)).toBe("");
});

test.runIf(needs("sshd", SSHD, "Install OpenSSH's server."))("an epic is driven over ssh", async () => {
  const project = createProject();
  const { url, command } = await serveSsh();
  git(project.directory, "remote", "set-url", "origin", url + project.remote);
  git(project.directory, "config", "core.sshCommand", command);
  await project.signoff();
  await project.drive("E1");
  expect((await project.status()).state).toBe("ready-for-human-merge");
  expect(project.git("ls-tree", "--name-only", "epic/E1")).toContain("T1.txt");
});

test.runIf(needs("Gitea and git-lfs", GITEA && hasGitLfs(), "Run .ci/install/gitea.sh and git-lfs.sh."))(
  "an epic is driven on Gitea, with a protected base and LFS",
  { timeout: 300_000 },
  async () => {
    const { url, tokens, call } = await serveGitea();
    const token = tokens.ada;
    await call("ada", "POST user/repos", { name: "app", private: true, default_branch: "main" });
    const project = createProject({
      config: { verify: "grep -q older old.bin" },
      script: { implement: "echo newer >new.bin" },
    });
    const { directory } = project;
    git(directory, "remote", "set-url", "origin", `${url}/ada/app.git`);
    git(directory, "config", "credential.helper", helper(token));
    shell(
      directory,
      `git lfs install --local; git lfs track '*.bin'; echo older >old.bin; save
       GIT_ALLOW_PROTOCOL=http git push -q origin main; rm -r .git/lfs`,
    );
    await call("ada", "POST repos/ada/app/branch_protections", { rule_name: "main", enable_push: false });

    await project.signoff();
    await project.drive("E1");
    expect((await project.status()).state).toBe("ready-for-human-merge");
    expect(filesWith(token, project.state)).toBe("");

    git(directory, "fetch", "origin");
    git(directory, "switch", "epic/E1");
    expect(git(directory, "show", "HEAD:new.bin")).toContain("oid sha256:");
    expect(readFileSync(join(directory, "new.bin"), "utf8")).toBe("newer\n");
    expect(() => git(directory, "push", "origin", "epic/E1:main")).toThrow(/protected branch/);
  },
);
