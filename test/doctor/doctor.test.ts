import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SKIPPABLE, SUBJECTS } from "../../src/doctor/check.js";
import { acpStandIn } from "../support/acp-stand-in.js";
import { GitHubStandIn } from "../support/hosting/github.js";
import { SERVICES } from "../support/hosting/services.js";
import { createProject, type Project, says } from "../support/project.js";
import { recorder } from "../support/recorder.js";
import { git, writeFiles } from "../support/repository.js";

/** With `only`, the other checks that can be skipped are. */
async function doctor(project: Project, ...only: string[]) {
  const skip = only.length > 0 ? ["--skip", ...SKIPPABLE.filter((name) => !only.includes(name))] : [];
  const { stdout, exitCode } = await project.run("doctor", "--json", ...skip);
  const { ok, checks } = JSON.parse(stdout);
  expect(exitCode).toBe(ok ? 0 : 1);
  const named = (state: string) => checks.filter((check) => check.state === state).map(({ name }) => name);
  expect(ok).toBe(named("failed").length === 0);
  return { checks, failed: named("failed"), named, of: (name: string) => checks.find((check) => check.name === name) };
}

function program(folder: string, path: string, shell: string) {
  writeFiles(folder, { [path]: `#!/bin/sh\n${shell}\n` });
  chmodSync(join(folder, path), 0o755);
  return join(folder, path);
}

const has = (text: string) => expect.stringContaining(text);

test.each([true, false])("a sound project passes, and nothing is left behind (remote: %s)", async (remote) => {
  const webhook = await recorder(() => [200, {}]);
  const config = { setup: "touch made", verify: "test -e made", notify: { webhook: webhook.url } };
  const project = createProject({ remote, config: { ...config, heartbeat: { url: webhook.url } } });
  const before = project.git("for-each-ref");

  const { checks, named } = await doctor(project);

  expect([...new Set(checks.map(({ name }) => name))]).toEqual(SUBJECTS);
  expect([named("failed"), named("warning"), named("unchecked")]).toEqual([
    [],
    [],
    ["protection", "leases", "sandbox"],
  ]);
  expect(project.agent.calls()).toEqual(Array(4).fill("probe"));
  expect(webhook.bodies.map((body) => JSON.parse(body).kind)).toEqual(["test"]);
  expect(project.git("for-each-ref")).toEqual(before);
  expect(git(project.directory, "status", "--short")).toBe("");
});

test("an ACP agent is probed, and a missing login is named", async () => {
  const refusal = { "session/new": { error: { code: -32000, message: "Who are you?" } } };
  const roles = { docs: { agent: { kind: "gemini", run: acpStandIn({ replies: refusal }) } } };
  const agent = { kind: "acp", run: acpStandIn({ moves: [{ result: { status: "done" } }] }) };
  const { checks } = await doctor(createProject({ config: { agent, roles } }), "models");

  expect(checks.filter(({ name }) => name === "models")).toMatchObject([
    ...["frontier", "capable", "standard"].map((tier) => ({ detail: has(`${tier} (acp, default) answers`) })),
    { state: "failed", detail: has("fast (gemini, flash-lite): Gemini CLI cannot run. Run `gemini` and sign in") },
  ]);
});

test("each fault is found in one pass, with its fix", async () => {
  const project = createProject({
    tickets: { T1: { blockedBy: ["T9"] } },
    config: { verify: "echo 3 tests failed; false", notify: { command: ["false"] }, leases: "nonsense" },
    script: { probe: `[ $DROVER_TIER != fast ] || ${says({ status: "capacity" })}` },
  });
  program(project.remote, "hooks/pre-receive", "echo Read only. >&2; exit 1");
  git(project.directory, "config", "commit.gpgsign", "true");
  git(project.directory, "config", "gpg.program", "false");

  const { failed, of } = await doctor(project);
  expect(failed).toEqual(["push", "signing", "tracker", "leases", "verify", "models", "notify"]);
  expect(of("push").detail).toContain("Read only.");
  expect(of("verify").detail).toContain("3 tests failed");

  const { stdout } = await project.run("doctor");
  expect(stdout.match(/^ +Fix: \S/gm)).toHaveLength(7);
  expect(stdout).toMatch(/^FAILED +models +fast \(command, haiku\) is unavailable/m);
});

test("what depends on a failed check is said to be unchecked", async () => {
  const project = createProject({ config: { setup: "false" } });
  expect((await doctor(project, "verify")).of("verify")).toMatchObject({ state: "unchecked", detail: has("setup") });

  project.configure({ sandbox: ["no-such-sandbox"] });
  expect((await doctor(project)).failed).toEqual(["sandbox"]);
  expect(project.agent.calls()).toEqual([]);

  git(project.directory, "remote", "set-url", "origin", join(project.root, "gone.git"));
  expect((await doctor(project, "push")).failed).toEqual(["remote"]);

  project.configure({ verfy: "true" });
  const { failed, named } = await doctor(project);
  expect([failed, named("unchecked")]).toEqual([["config"], SUBJECTS.slice(2)]);

  program(project.root, "bin/git", "echo git version 2.9.5");
  project.env.PATH = `${join(project.root, "bin")}:${project.env.PATH}`;
  expect((await doctor(project)).of("git")).toMatchObject({ state: "failed", fix: has("2.38") });
});

test("a flaky verify is a warning, and a branch in the way is a failure", async () => {
  const project = createProject({ config: { verify: 'test -e "$HOME/ran" || { touch "$HOME/ran"; false; }' } });
  project.git("branch", "epic", "main");
  const { of } = await doctor(project, "verify", "push");
  expect([of("verify").state, of("push").state]).toEqual(["warning", "failed"]);
});

test("signing is tried with no way to reach a person", async () => {
  const project = createProject({ env: { GPG_TTY: "terminal", DISPLAY: "screen" } });
  const signer = `cat >/dev/null; echo "$GPG_TTY$DISPLAY" >"$HOME/saw"; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo stand-in`;
  git(project.directory, "config", "commit.gpgsign", "true");
  git(project.directory, "config", "gpg.program", program(project.root, "gpg", signer));
  expect((await doctor(project, "signing")).of("signing").state).toBe("passed");
  expect(readFileSync(join(project.home, "saw"), "utf8")).toBe("\n");
});

test("each model of each agent is probed once, and a budget needs a cost", async () => {
  const models = { frontier: "big", capable: "big", standard: "small", fast: "small" };
  const roles = { review: { agent: { kind: "command", run: ["no-such-agent"] } } };
  const project = createProject({ config: { models, roles, budget: { usd: 5 } } });
  const { checks } = await doctor(project, "models");
  expect(project.agent.calls()).toHaveLength(2);
  expect(checks).toContainEqual(expect.objectContaining({ state: "failed", detail: has("no-such-agent") }));
  expect(checks).toContainEqual(expect.objectContaining({ state: "failed", detail: has("reports no cost") }));
});

test("the lease store is read and never made", async () => {
  const project = createProject({ config: { leases: "sqlite:leases.db" } });
  expect((await doctor(project, "leases")).of("leases").state).toBe("unchecked");
  expect(existsSync(join(project.directory, "leases.db"))).toBe(false);

  await project.json("lease", "init", "--max-ttl", "10m");
  expect((await doctor(project, "leases")).of("leases")).toMatchObject({ state: "failed", fix: has("driverTtl") });
  project.configure({ driverTtl: "5m" });
  expect((await doctor(project, "leases")).of("leases").state).toBe("passed");
});

test.each(SERVICES)("the stand-in for $name is asked about the key", async ({ start, variable }) => {
  const service = await start();
  const project = createProject({ config: { tracker: service.tracker }, env: service.env });
  expect((await doctor(project, "tracker")).of("tracker").state).toBe("passed");
  project.env[variable] = "wrong";
  expect((await doctor(project, "tracker")).of("tracker")).toMatchObject({ state: "failed", fix: has(variable) });
});

test("the stand-in for GitHub is asked about the forge's token, for a remote that is written with insteadOf", async () => {
  const github = await new GitHubStandIn().start();
  const project = createProject({ config: { forge: { ...github.forge, repo: undefined } }, env: github.env });
  writeFiles(project.root, { ssh: `[ "$1" = -G ] || exec git upload-pack '${project.remote}'` });
  git(project.directory, "config", "core.sshCommand", `sh ${project.root}/ssh`);
  git(project.directory, "config", "url.git@127.0.0.1:example/.insteadOf", "work:");
  git(project.directory, "remote", "set-url", "origin", "work:shop.git");
  expect((await doctor(project, "forge")).of("forge").state).toBe("passed");
  project.env.GITHUB_TOKEN = "wrong";
  expect((await doctor(project, "forge", "protection")).failed).toEqual(["forge"]);
});

test.each([
  [true, [200, [{ type: "deletion" }]], "passed", "main is protected"],
  [false, [200, []], "warning", "main is not protected"],
  [true, [200, [{ type: "required_linear_history" }]], "failed", "epic/E1 (required_linear_history)"],
  [true, [200, [{ type: "code_scanning" }]], "failed", "epic/E1 (code_scanning)"],
  [true, [200, [{ type: "max_ref_updates" }]], "warning", "may refuse Drover's pushes to epic/E1 (max_ref_updates)"],
  [true, [403, { message: "Upgrade your plan" }], "unchecked", "did not show the rules"],
])("protection, on a stand-in for GitHub's two routes (%#)", async (guarded, rules, state, detail) => {
  const { url } = await recorder((path) => {
    if (path === "/repos/acme/app/branches/main") return [200, { protected: guarded }];
    return path.startsWith("/repos/acme/app/rules/branches/") ? (rules as [number, unknown]) : [404, {}];
  });
  const forge = { kind: "github", repo: "acme/app", url };
  const project = createProject({ config: { forge }, env: { GITHUB_TOKEN: "stand-in" } });
  expect((await doctor(project, "protection")).of("protection")).toMatchObject({ state, detail: has(detail) });
});
