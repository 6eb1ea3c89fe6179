import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needs } from "../support/needs.js";
import { createProject, says } from "../support/project.js";
import { git, writeFiles } from "../support/repository.js";

/** Every file of the checkout, but for the objects and branches that a push to it adds. */
function snapshot(directory: string) {
  const pushed = /^\.git\/(objects|(logs\/)?refs\/heads\/(drover|epic|ticket))\//;
  const paths = readdirSync(directory, { recursive: true, encoding: "utf8" });
  const files = paths.filter((path) => !pushed.test(path) && statSync(join(directory, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(directory, path), "base64")]));
}

test.each([
  ["a remote", true],
  ["no remote", false],
])("with %s, a dirty checkout with spaces in its path and failing hooks is left byte for byte", async (_, remote) => {
  const project = createProject({ remote, name: "my project's folder" });
  const { directory } = project;
  git(directory, "switch", "--create", "my-work");
  writeFiles(directory, { "README.md": "Stashed.\n" });
  git(directory, "stash");
  writeFiles(directory, { "staged.txt": "Staged.\n" });
  git(directory, "add", "staged.txt");
  writeFiles(directory, { "README.md": "Edited.\n", "untracked.txt": "Untracked.\n" });
  const ran = join(project.root, "a-hook-ran");
  for (const hook of [
    "pre-commit",
    "commit-msg",
    "pre-push",
    "post-checkout",
    "pre-receive",
    "reference-transaction",
  ]) {
    writeFiles(directory, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch '${ran}'\nexit 1\n` });
    chmodSync(join(directory, ".git/hooks", hook), 0o755);
  }
  const before = snapshot(directory);

  await project.signoff();
  expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
  await project.json("janitor");
  expect(snapshot(directory)).toEqual(before);
  expect(existsSync(ran)).toBe(false);
  expect(project.git("diff", "--name-only", "main", "epic/E1")).toBe("T1.txt");
});

test("no worker sees Drover's secrets, or has anywhere to push", async () => {
  const env = { LINEAR_API_KEY: "lin_stand_in_1", GITHUB_TOKEN: "ghp_stand_in_2", DROVER_KEY: "stand_in_lease_key_3" };
  const look = (name: string) => `{ env; git config --list; } >"$SEEN/${name}"`;
  const project = createProject({
    config: { setup: look("setup"), verify: look("verify") },
    script: { implement: `${look("agent")}\n${says({ status: "blocked", summary: "Seen enough." })}` },
    env,
  });
  Object.assign(project.env, { SEEN: project.root });
  await project.signoff();
  await project.drive();

  for (const worker of ["setup", "verify", "agent"]) {
    const seen = readFileSync(join(project.root, worker), "utf8");
    expect(seen).toContain("SEEN=");
    expect(seen).not.toMatch(/stand_in|remote\.\w+\.(push)?url/);
  }
});

test("the values of a copied file reach the remote through no output, result or draft", async () => {
  const leak = (status: string) => `. ./.env; result "{\\"status\\":\\"${status}\\",\\"summary\\":\\"It is $DB.\\"}"`;
  const project = createProject({
    tickets: { T1: {}, T2: { labels: ["ready-to-implement"] }, T3: { labels: ["ready-to-implement"] } },
    config: { process: "full", copy: [".env"], retryCeiling: 1, verify: "test ! -e T3.txt || { cat .env; exit 1; }" },
    script: {
      "T1 spec": `cat .env >"$DROVER_ARTIFACT"; ${leak("questions")}`,
      "T2 implement": "git add --force .env; git commit --message=Oops; cat .env; exit 1",
    },
  });
  writeFiles(project.directory, { ".env": "DB=hunter2-hunter2\n" });
  await project.signoff();
  const { stdout, stderr } = await project.run("drive", "--json");

  const texts = (await project.events()).map((event) => `${event.ticket} ${event.type} ${event.text}`);
  for (const place of ["T1 draft-kept", "T1 step-ended It is", "T2 step-ended The agent", "T3 step-ended verify"]) {
    expect(texts.find((text) => text.startsWith(place))).toContain("[secret]");
  }
  expect(project.git("cat-file", "--batch-all-objects", "--batch") + stdout + stderr).not.toContain("hunter2");
});

const hasKeygen = (process.env.PATH ?? "").split(":").some((folder) => existsSync(join(folder, "ssh-keygen")));

describe.runIf(needs("ssh-keygen", hasKeygen, "Install OpenSSH."))("a user who signs", () => {
  test("gets signed commits on the epic branch and in the journal; a missing key spends no attempt", async () => {
    const project = createProject();
    const key = join(project.home, "key");
    const settings = { "gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true", "user.name": "Ada" };
    for (const setting of Object.entries(settings)) git(project.directory, "config", ...setting);
    await project.signoff();
    // The second drive cannot save the first one's work either.
    for (const _ of [1, 2])
      expect(await project.drive()).toMatchObject({ exit: "parked", waitingOn: [{ kind: "environment" }] });

    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    writeFiles(project.home, { signers: `* ${readFileSync(`${key}.pub`)}` });
    expect(await project.drive()).toMatchObject({ state: "ready-for-human-merge" });
    const trust = `gpg.ssh.allowedSignersFile=${join(project.home, "signers")}`;
    const marks = (range: string) => new Set(project.git("-c", trust, "log", "--format=%G? %an", range).split("\n"));
    expect(marks("main..epic/E1")).toEqual(new Set(["G Ada"]));
    // While there was no key, Drover still had to record why it stopped.
    for (const branch of ["drover/journal/E1", "drover/claims"])
      expect(marks(branch)).toEqual(new Set(["N Ada", "G Ada"]));
    expect((await project.events()).filter(({ outcome }) => outcome === "failed")).toEqual([]);
  });
});
