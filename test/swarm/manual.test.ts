import { spawnSync } from "node:child_process";
import { appendFileSync, chmodSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { BIN } from "../support/cli.js";
import { needs } from "../support/needs.js";
import { until } from "../support/project.js";
import { git, scratch, writeFiles } from "../support/repository.js";
import { SLOW } from "./rig.js";

const PAGE = readFileSync(new URL("../../docs/swarm.md", import.meta.url), "utf8");
const starts = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

/** Stands in for Claude Code, and needs nothing that the sandbox hides. No model is involved. */
const CLAUDE = `#!/bin/sh
cat >/dev/null
case "$*" in
  *--version*) exit 0 ;;
  *'"verdict"'*) more=',"verdict":"ALIGNED"' ;;
  *Edit,Write*) date +%N >>built.txt ;;
esac
echo '{"type":"result","subtype":"success","is_error":false,"structured_output":{"status":"done","summary":"(scripted stand-in)"'"$more"'}}'
`;

/** The lines of every shell block under a heading. */
function linesUnder(heading: string) {
  const section = PAGE.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`)) ?? "";
  return [...section.matchAll(/^```sh\n(.*?)^```/gms)].flatMap(([, block]) => block.trim().split("\n"));
}

/** A project that has never seen Drover, and a fork of it. A folder stands in for example.com. */
function fromNothing() {
  const root = scratch();
  const [remote, fork] = ["team", "ada"].map((owner) => join(root, "server", owner, "project.git"));
  const checkout = join(root, "maintainer", "project");
  writeFiles(checkout, {
    Makefile: "test:\n\ttest ! -e BROKEN\n",
    "epics/E1/epic.md": "---\nmode: sprint\n---\n# An epic\n\nOne file.\n",
    "epics/E1/T1.md": "---\ntitle: A file\nprocess: light\n---\nWrite built.txt.\n",
  });
  git(checkout, "init", "--template=");
  git(checkout, "add", "--all");
  git(checkout, "commit", "--message=Before Drover");
  for (const bare of [remote, fork]) git(root, "clone", "--bare", checkout, bare);
  git(checkout, "remote", "add", "origin", remote);

  const programs = {
    "bin/claude": CLAUDE,
    "bin/make": "#!/bin/sh\ntest ! -e BROKEN\n",
    "bin/drover": `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`,
    // As on a forge: the base branch is protected, and a volunteer can push nothing.
    "server/team/project.git/hooks/pre-receive": `#!/bin/sh\n! grep -q ' refs/heads/main$' && [ "$HOME" = "${root}/maintainer" ]\n`,
  };
  writeFiles(root, programs);
  for (const path of Object.keys(programs)) chmodSync(join(root, path), 0o755);
  const local = (line: string) => line.replaceAll("https://example.com", join(root, "server"));

  function terminal(person: string, cwd = join(root, person)) {
    mkdirSync(cwd, { recursive: true });
    const env = {
      PATH: `${join(root, "bin")}:${process.env.PATH}`,
      HOME: join(root, person),
      GIT_CONFIG_NOSYSTEM: "1",
      ANTHROPIC_API_KEY: "a dummy",
    };
    return (line: string) => {
      const options = { cwd, env, extendEnv: false, all: true, reject: false } as const;
      const child = execa("sh", ["-c", `exec ${local(line)}`], options);
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    };
  }
  return { root, remote, checkout, local, maintainer: terminal("maintainer", checkout), ada: terminal("ada") };
}

describe.runIf(needs("bubblewrap", starts, "Install it, on Linux."))("the manual's own lines", () => {
  test.each([
    ["Plain forks", 0],
    ["The signed log", 1],
  ])(
    "%s: a maintainer's three commands and a volunteer's two get a ticket merged",
    async (heading, leases) => {
      const [init, signoff, drive, ...more] = linesUnder(heading);
      const [clone, work, ...others] = linesUnder("Join as a volunteer");
      expect([...more, ...others]).toEqual([]);
      expect([init, signoff, drive, clone, work].join("\n")).not.toMatch(/[&;|]/);
      const { root, remote, checkout, local, maintainer, ada } = fromNothing();
      const passes = async (running: ReturnType<typeof ada>) => {
        const { exitCode, all } = await running;
        expect(exitCode, all).toBe(0);
        return all;
      };
      // The one thing done beside the manual's lines: nobody waits a minute between looks.
      const hurry = (folder: string) => appendFileSync(join(folder, "drover.yaml"), "pollEvery: 1s\n");

      const printed = await passes(maintainer(init));
      for (const line of [signoff, `${clone} && ${work}`]) expect(printed).toContain(local(line));
      expect(await passes(maintainer(signoff))).toContain(`Next: ${drive}`);
      await passes(ada(clone));
      for (const folder of [checkout, join(root, "ada", "project")]) hurry(folder);
      const driver = maintainer(drive);
      expect(await passes(ada(work))).toContain("Your work on T1 is merged.");

      const json = async (line: string) => JSON.parse(await passes(maintainer(`${line} --json`)));
      await until(async () => (await json("drover status E1")).state === "ready-for-human-merge");
      driver.kill();
      await passes(driver);
      expect(git(remote, "log", "--format=%s", "epic/E1")).toContain("Merge T1 from ada");
      expect(await json("drover lease list")).toMatchObject({ leases: [] });
      const history = await passes(maintainer("drover lease export"));
      expect(history.match(/"acquired".*"agent_id":"ada"/g) ?? []).toHaveLength(leases);
    },
    SLOW,
  );
});
