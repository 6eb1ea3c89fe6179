import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Contents } from "../../src/adapters/clone/contents.js";
import { GitFilters } from "../../src/adapters/clone/filters.js";
import { GitHistory } from "../../src/adapters/clone/history.js";
import { GitInspector } from "../../src/adapters/clone/inspector.js";
import { GitRemote } from "../../src/adapters/clone/remote.js";
import { resolveAddress } from "../../src/adapters/clone/submodule-mirrors.js";
import { GitWorktrees } from "../../src/adapters/worktree/worktrees.js";
import { findCheckout, remoteAt, remoteOf } from "../../src/git/checkout.js";
import { hasGitLfs } from "../../src/git/lfs.js";
import { DEFAULT_ACTIONS } from "../../src/guards/settings.js";
import { RefusedContentError } from "../../src/journal/errors.js";
import { bubblewrap } from "../../src/workers/bubblewrap.js";
import { checkSandbox } from "../../src/workers/sandbox.js";
import { madeUp } from "../guards/guards.js";
import { SSHD, serveSsh } from "../support/git-servers.js";
import { needs } from "../support/needs.js";
import { git, scratch } from "../support/repository.js";
import { shell, worktreesOf } from "../support/worktree.js";

/** A checkout that the script fills, its bare remote beside it as `project.git`, and a worktree of its main branch. */
async function projectOf(script: string, folder = scratch()) {
  const remote = join(folder, "project.git");
  const made = await worktreesOf(
    `git init -q --bare -b main ${remote}; git remote add origin ${remote}; ${script}; git push -q origin main; rm -rf .git/lfs`,
  );
  const { clone, root, home, start } = made;
  const checkout = await findCheckout(root);
  const address = remoteOf(checkout);
  const notes: string[] = [];
  const contents = new Contents(clone, checkout, { remote: address, base: async () => start }, (text) =>
    notes.push(text),
  );
  const worktrees = new GitWorktrees(clone, join(home, "runs"), root, [], contents);
  const worktree = await worktrees.create("run", "T1", start);
  return {
    ...made,
    remote,
    checkout,
    notes,
    worktrees,
    worktree,
    read: (path: string) => readFileSync(join(worktree.path, path), "utf8"),
    push: (to: string) =>
      new GitRemote(clone, undefined, (moves) => contents.sendAhead(address, moves)).push([
        { branch: "work", from: null, to },
      ]),
    /** What is taken of an agent that runs this script. */
    async agent(script: string) {
      await worktree.reset(start);
      shell(worktree.path, script);
      return worktree.capture(start, "Work");
    },
  };
}

const oidOf = (text: string) => createHash("sha256").update(text).digest("hex");
const holds = (repository: string, text: string) =>
  existsSync(join(repository, "lfs/objects", oidOf(text).slice(0, 2), oidOf(text).slice(2, 4), oidOf(text)));
const hasBubblewrap = (await checkSandbox("bubblewrap")).ok;
const LFS = "git lfs install --local; git lfs track '*.bin'; echo old >old.bin; save";

describe.runIf(needs("git-lfs", hasGitLfs(), "Install git-lfs."))("LFS", () => {
  test("a worktree has the content, and every version that an agent committed reaches the remote", async () => {
    const { read, agent, push, remote, inClone, start, clone, checkout } = await projectOf(LFS);
    expect(read("old.bin")).toBe("old\n");

    const { head } = await agent("echo first >'a b.bin'; save Own; echo second >'a b.bin'; touch empty.bin");
    expect(inClone("log", "--format=%s", `${start}..${head}`)).toBe("Work\nOwn");
    expect(inClone("show", `${head}:a b.bin`)).toContain(oidOf("second\n"));
    expect(await new GitFilters(clone, checkout).againstCommits(start, head)).toBeUndefined();
    expect(holds(remote, "second\n")).toBe(false);
    expect(await push(head)).toBe(true);
    expect([holds(remote, "first\n"), holds(remote, "second\n")]).toEqual([true, true]);
  });

  test("a renewed worktree has the content again", async () => {
    const { read, agent, worktree, start } = await projectOf(LFS);
    await agent("echo edited >old.bin");
    await worktree.renew(start);
    expect(read("old.bin")).toBe("old\n");
  });

  test("a file that an agent committed past the filter goes to LFS, and one that a person did is left alone", async () => {
    const past = "git -c filter.lfs.process= -c filter.lfs.clean= -c filter.lfs.required=false";
    const { agent, inClone, start, changes } = await projectOf(
      `${LFS}; echo raw >raw.bin; ${past} add raw.bin; ${past} commit -qm Raw`,
    );
    const { head } = await agent(
      `echo new >new.bin; touch -d 2001-01-01 new.bin raw.bin; ${past} add new.bin; ${past} commit -qm Own`,
    );
    expect(changes(start, head)).toEqual(["A new.bin"]);
    expect(inClone("log", "--format=%s", `${start}..${head}`)).toBe("Work");
    expect(inClone("show", `${head}:new.bin`)).toContain(oidOf("new\n"));
  });

  test("objects go to the address of the base, and nothing that an agent sets is run", async () => {
    const folder = scratch();
    const { agent, push, remote } = await projectOf(
      `git init -q --bare ${folder}/store; git init -q --bare ${folder}/theirs
       git config -f .lfsconfig lfs.url file://${folder}/store; ${LFS}`,
      folder,
    );
    const { head } = await agent(
      `git config -f .lfsconfig lfs.url file://${folder}/theirs; git config lfs.url file://${folder}/theirs
       git config -f .lfsconfig lfs.extension.x.clean 'touch ${folder}/ran'
       git config filter.lfs.process 'touch ${folder}/ran'; echo new >new.bin`,
    );
    await push(head);
    expect([`${folder}/store`, `${folder}/theirs`, remote].map((place) => holds(place, "new\n"))).toEqual([
      true,
      false,
      false,
    ]);
    expect(existsSync(`${folder}/ran`)).toBe(false);
  });

  test("no branch names an object that nobody has, and an object that the remote has lost is named", async () => {
    const { agent, push, remote, worktrees, start, clone, notes, inClone } = await projectOf(LFS);
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oidOf("none")}\nsize 4`;
    const { head } = await agent(`echo '${pointer}' >made-up.bin`);
    await expect(push(head)).rejects.toThrow(RefusedContentError);
    expect(git(remote, "branch", "--list", "work")).toBe("");

    for (const repository of [remote, clone.git.directory])
      rmSync(join(repository, "lfs/objects"), { recursive: true });
    const later = await worktrees.create(
      "run",
      "T2",
      inClone("commit-tree", "-p", start, "-m", "Later", `${start}^{tree}`),
    );
    expect(readFileSync(join(later.path, "old.bin"), "utf8")).toContain(oidOf("old\n"));
    expect(notes).toEqual([expect.stringContaining(oidOf("old\n"))]);
  });

  test("a machine with no object of its own takes them from the work remote to the team's", async () => {
    const { agent, clone, checkout, start, remote } = await projectOf(LFS);
    const place = scratch();
    git(place, "init", "--bare");
    const [team, work] = [remoteOf(checkout), remoteAt(place)];
    const contents = new Contents(clone, checkout, { remote: team, work, base: async () => start }, () => {});
    const moves = [{ branch: "epic", from: null, to: (await agent("echo new >new.bin")).head }];
    await contents.sendAhead(work, moves);
    expect([holds(place, "new\n"), holds(place, "old\n"), holds(remote, "new\n")]).toEqual([true, false, false]);
    rmSync(join(clone.git.directory, "lfs"), { recursive: true });
    await contents.sendAhead(team, moves);
    expect(holds(remote, "new\n")).toBe(true);
  });

  test.runIf(needs("sshd", SSHD, "Install OpenSSH's server."))(
    "objects go to the team's remote if the work remote has no LFS server",
    async () => {
      const { agent, clone, checkout, start, remote } = await projectOf(LFS);
      const [place, { url, command }] = [scratch(), await serveSsh()];
      git(place, "init", "--bare");
      const work = remoteAt(url + place, [["core.sshCommand", command]]);
      const contents = new Contents(
        clone,
        checkout,
        { remote: remoteOf(checkout), work, base: async () => start },
        () => {},
      );
      await contents.sendAhead(work, [{ branch: "epic", from: null, to: (await agent("echo new >new.bin")).head }]);
      expect(holds(remote, "new\n")).toBe(true);
    },
  );

  test("a secret inside an LFS file is found, and the file is taken out", async () => {
    const { agent, clone, root, start } = await projectOf(LFS);
    const { head } = await agent(`echo ghp_${madeUp(36)} >key.bin; echo fine >fine.bin`);
    const inspector = new GitInspector(clone, root, []);
    const { findings } = await inspector.inspect(start, head, {
      guards: DEFAULT_ACTIONS,
      protect: [],
      verify: "true",
      files: [],
    });
    expect(findings).toMatchObject([{ guard: "secrets", paths: ["key.bin"], unpushable: true }]);
    expect(await inspector.editsWithout(start, head, findings)).toEqual([{ path: "key.bin", to: undefined }]);
  });

  test.runIf(needs("bubblewrap", hasBubblewrap, "Install bubblewrap."))("git diff works in a sandbox", async () => {
    const { worktree } = await projectOf(LFS);
    const [program = "", ...prefix] = bubblewrap({ worktree: worktree.path, command: [], network: false });
    const diff = execFileSync(program, [...prefix, "sh", "-c", "echo new >old.bin; git diff"], { encoding: "utf8" });
    expect(diff).toContain(`+oid sha256:${oidOf("new\n")}`);
  });

  test("what lfs.fetchExclude names stays a pointer", async () => {
    const { read, notes } = await projectOf(
      `git config -f .lfsconfig lfs.fetchexclude 'big*'; echo big >big.bin; ${LFS}`,
    );
    expect([read("old.bin"), read("big.bin"), notes]).toEqual(["old\n", expect.stringContaining(oidOf("big\n")), []]);
  });
});

describe("submodules", () => {
  /** The project has `lib`, which has `deep`. Both addresses are relative. */
  async function nested() {
    const folder = scratch();
    shell(
      folder,
      `git init -q deep; git init -q lib; cd deep; echo deep >d; save
       cd ../lib; echo 1 >f; echo 1 >g; git submodule -q add ../deep; save; git tag -am One v1`,
    );
    return { folder, ...(await projectOf("git submodule -q add ../lib; save", folder)) };
  }

  test("they are checked out, and an edit of any kind is named, kept, and gone after a reset", async () => {
    const { read, agent, worktree, start, inClone, notes } = await nested();
    expect([read("lib/f"), read("lib/deep/d"), notes]).toEqual(["1\n", "deep\n", []]);
    expect(
      shell(worktree.path, "git submodule update --init --recursive; git status --short; git -C lib describe"),
    ).toBe("v1\n");
    shell(worktree.path, "echo built >lib/built");
    await worktree.adoptSetup(start);

    const edits = {
      "echo 2 >lib/deep/d": "lib/deep/d",
      "cd lib; echo 2 >f; git add f": "lib/f",
      "cd lib; echo 2 >new; git switch -qc own; git add new; git commit -qm Own": "lib/new",
      "rm lib/g; echo 2 >outside": "outside",
      "echo 2 >lib/untracked": "lib/untracked",
    };
    for (const [edit, path] of Object.entries(edits)) {
      const { head, leftOut } = await agent(edit);
      expect([head, leftOut[0]?.what], edit).toEqual([start, expect.stringContaining("submodule lib")]);
      expect(inClone("show", `${leftOut[0]?.sha}:${path}`)).toBe("2");
    }
    expect(await agent(":")).toEqual({ head: start, leftOut: [] });
    expect(shell(worktree.path, "ls lib; cat lib/f lib/deep/d")).toBe("built\ndeep\nf\ng\n1\ndeep\n");
  });

  test("a stash or a commit that the files do not show is named and kept too", async () => {
    const { agent, start, inClone } = await nested();
    const edits = {
      "cd lib/deep; echo 2 >d; git stash -q": ":d",
      "cd lib; echo 2 >new; git stash -qu": "^:new",
      "cd lib; echo 2 >f; save; cd ..; git submodule -q update": ":f",
    };
    for (const [edit, path] of Object.entries(edits)) {
      const { leftOut } = await agent(edit);
      expect(leftOut, edit).toMatchObject([{ what: expect.stringContaining("submodule lib"), needsPerson: true }]);
      expect(inClone("show", `${leftOut[0]?.sha}${path}`)).toBe("2");
    }
    const undone = "cd lib; git switch -qc own; echo 2 >f; git stash -q; git stash pop -q; git checkout -q f";
    expect(await agent(undone)).toEqual({ head: start, leftOut: [] });
  });

  test("a warm worktree keeps what setup built in one, and a renewed one keeps nothing", async () => {
    const { agent, worktree, start } = await nested();
    const warmth = { inputs: "", lane: 0 };
    const inLib = () =>
      shell(worktree.path, "ls lib; cat lib/deep/d; git -C lib branch --list own; git -C lib describe");
    shell(worktree.path, "echo built >lib/built");
    await worktree.adoptSetup(start);
    await worktree.keepSetup(warmth);

    await agent("echo 2 >lib/untracked; git -C lib branch own");
    expect([await worktree.rewarm(start, warmth), inLib()]).toEqual([true, "built\ndeep\nf\ng\ndeep\nv1\n"]);
    shell(worktree.path, "echo 2 >lib/deep/d");
    expect(await worktree.rewarm(start, warmth)).toBe(false);
    await worktree.renew(start);
    expect(inLib()).toBe("deep\nf\ng\ndeep\nv1\n");
  });

  test("a pointer moves only to a commit that the base's address has", async () => {
    const { folder, agent, worktree, read, start, inClone } = await nested();
    shell(folder, "git clone -q lib theirs; cd theirs; echo theirs >f; save; cd ../lib; echo 2 >f; save");
    const [theirs, published] = ["theirs", "lib"].map((name) => git(join(folder, name), "rev-parse", "HEAD"));

    const elsewhere = await agent(
      `git config -f .gitmodules submodule.lib.url ${folder}/theirs
       cd lib; git remote set-url origin ${folder}/theirs; git fetch -q; git checkout -q ${theirs}`,
    );
    expect(elsewhere).toMatchObject({ head: start, leftOut: [{ what: expect.stringContaining("cannot be fetched") }] });
    expect((await agent(`git update-index --cacheinfo 160000,${theirs},lib`)).head).toBe(start);

    const { head, leftOut } = await agent(`cd lib; git fetch -q; git checkout -q ${published}`);
    expect([inClone("rev-parse", `${head}:lib`), leftOut]).toEqual([published, []]);
    await worktree.reset(start);
    expect(read("lib/f")).toBe("1\n");
    await worktree.reset(head);
    expect(read("lib/f")).toBe("2\n");
  });

  test("a filter that an agent sets inside one is not run", async () => {
    const { folder, agent } = await nested();
    const { leftOut } = await agent(
      `cd lib; git config filter.x.clean 'touch ${folder}/ran; cat'; echo '* filter=x' >.gitattributes; echo 2 >f`,
    );
    expect([leftOut.length, existsSync(`${folder}/ran`)]).toEqual([1, false]);
  });

  test("one that cannot be fetched is left empty, and named", async () => {
    const folder = scratch();
    shell(folder, "git init -q lib; cd lib; save");
    const { notes, agent, start, changes } = await projectOf(
      `git submodule -q add ../lib; save; rm -rf ${folder}/lib`,
      folder,
    );
    expect(changes(start, (await agent("touch new")).head)).toEqual(["A new"]);
    expect(notes).toEqual([expect.stringContaining(`${folder}/lib cannot be fetched`)]);
  });

  test.each([
    ["https://ada:key@example.com/team/app.git", "../lib.git", "https://ada:key@example.com/team/lib.git"],
    ["ssh://git@example.com:22/team/app/", "../../other/lib", "ssh://git@example.com:22/other/lib"],
    ["git@example.com:app.git", "../lib.git", "git@example.com:lib.git"],
    ["/srv/app/.git", "./lib", "/srv/app/lib"],
    ["/srv/app.git", "https://example.com/lib", "https://example.com/lib"],
  ])("beside %s, %s is %s", (parent, address, resolved) => {
    expect(resolveAddress(parent, address)).toBe(resolved);
  });
});

test("a worktree has the remote's tags as they were when its step began, and not another worktree's", async () => {
  const { root, clone, worktree, worktrees, start } = await projectOf("save");
  const fetch = () => new GitRemote(clone).fetch(["main"]);
  shell(root, "git tag -am One v1; git tag gone; git push -q origin v1 gone");
  await fetch();
  await worktree.reset(start);
  expect(shell(worktree.path, "git describe; git tag own")).toBe("v1\n");
  shell(root, "git push -q origin :gone");
  await fetch();
  expect(shell((await worktrees.create("run", "T2", start)).path, "git tag")).toBe("v1\n");
});

test("merges follow git's own merge attributes, and run no driver", async () => {
  const ran = join(scratch(), "ran");
  const { clone, root, inClone } = await worktreesOf(
    `mkdir doc; echo 'NEWS merge=union' >doc/.gitattributes; git config merge.own.driver 'touch ${ran}'
     printf 'lock -merge\nown merge=own conflict-marker-size=20\n' >.gitattributes; seq 9 >lock; touch doc/NEWS own; save
     git switch -qc side; echo B >doc/NEWS; echo B >own; echo 10 >>lock; save
     git switch -q main; echo A >doc/NEWS; echo A >own; sed -i.old 1d lock; rm lock.old; save`,
  );
  const history = new GitHistory(clone);
  const { sha, conflicts } = await history.merge(
    git(root, "rev-parse", "main"),
    git(root, "rev-parse", "side"),
    "Merge",
  );
  expect([inClone("show", `${sha}:doc/NEWS`), conflicts]).toEqual(["A\nB", ["lock", "own"]]);
  expect([await history.withMarkers(sha, conflicts), existsSync(ran)]).toEqual([["own"], false]);
});

test("an epic whose only change conflicts in a binary file has not landed", async () => {
  const { clone, root } = await worktreesOf(
    "printf '\\0' >a; save; git switch -qc epic; printf '\\0e' >a; save; git switch -q main; printf '\\0m' >a; save",
  );
  const [head = "", base = ""] = ["epic", "main"].map((branch) => git(root, "rev-parse", branch));
  expect(await new GitHistory(clone).landing(head, base)).toBe("conflicts");
});
