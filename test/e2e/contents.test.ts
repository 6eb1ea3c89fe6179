import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasGitLfs } from "../../src/git/lfs.js";
import { needs } from "../support/needs.js";
import { createProject } from "../support/project.js";
import { git } from "../support/repository.js";
import { shell } from "../support/worktree.js";

test("an edit inside a submodule stops its ticket at once, and is kept", async () => {
  const project = createProject({ script: { implement: "echo edited >lib/f" } });
  shell(project.root, "git init -q lib; cd lib; echo 1 >f; save");
  shell(project.directory, "git submodule -q add ../lib; save; git push -q origin main");
  await project.signoff();
  await project.run("drive", "E1");

  const { waitingOn } = await project.status();
  expect(project.agent.calls()).toEqual(["T1 implement"]);
  const [, branch = "", clone = ""] =
    /submodule lib.* kept as the branch (\S+) of (\S+)\./.exec(waitingOn[0].why) ?? [];
  expect(git(clone, "show", `${branch}:lib/f`)).toBe("edited");
});

test.runIf(needs("git-lfs", hasGitLfs(), "Install git-lfs."))(
  "an LFS file that is saved after a crash reaches the work remote, and then the team's with the offered branch",
  async () => {
    const project = createProject({
      config: { workRemote: "local", verify: "grep -q older old.bin" },
      script: { implement: "test -e new.bin || { echo newer >new.bin; stop_at written; }" },
    });
    const { directory } = project;
    shell(
      directory,
      "git lfs install --local; git lfs track '*.bin'; echo older >old.bin; save; git push -q origin main; rm -r .git/lfs",
    );
    await project.signoff();
    const first = project.run("drive", "E1");
    await project.agent.reached("written");
    first.kill("SIGKILL");
    await first;
    await project.drive("E1");

    expect(shell(directory, "cat .git/drover/work.git/lfs/objects/*/*/*")).toBe("newer\n");
    git(directory, "fetch", "origin");
    git(directory, "switch", "epic/E1");
    expect(git(directory, "show", "HEAD:new.bin")).toContain("oid sha256:");
    expect(readFileSync(join(directory, "new.bin"), "utf8")).toBe("newer\n");
  },
);
