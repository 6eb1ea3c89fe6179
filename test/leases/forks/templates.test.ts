import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../../src/config/load.js";
import { identityFile, newIdentity } from "../../../src/leases/identity.js";
import { writeWorkflows } from "../../../src/project/swarm/workflows.js";
import { BIN } from "../../support/cli.js";
import { needs } from "../../support/needs.js";
import { git, scratch, writeFiles } from "../../support/repository.js";
import { client } from "../git/remote.js";

const inProject = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const [ADMIT, SEQUENCE] = ["admit", "sequence"].map((name) => inProject(`examples/github-actions/${name}.yml`));
const actionlint = [inProject(".ci/tools/actionlint/bin"), ...(process.env.PATH ?? "").split(delimiter)]
  .map((folder) => join(folder, "actionlint"))
  .find(existsSync);

type Step = { name?: string; uses?: string; run?: string };
const workflow = (path: string) => parse(readFileSync(path, "utf8"));
const stepsOf = (path: string) => Object.values<{ steps: Step[] }>(workflow(path).jobs).flatMap(({ steps }) => steps);

const ON_GITHUB = { forge: "github", leases: "log", setup: "make deps", verify: `echo "\${{ x }}"` };

test.runIf(needs("actionlint", actionlint, "Run .ci/install/actionlint.sh."))(
  "the templates, and the copies that swarm init writes, pass actionlint",
  async () => {
    const root = scratch();
    const written = writeWorkflows(root, await loadConfig(root, "api", ON_GITHUB)).map(({ path }) => join(root, path));
    expect(await execa(actionlint ?? "", [ADMIT, SEQUENCE, ...written], { reject: false })).toMatchObject({
      stdout: "",
      exitCode: 0,
    });
  },
);

test("the workflow that runs a fork's code has no secrets, and the one with secrets checks nothing out", () => {
  expect(Object.keys(workflow(ADMIT).on)).toEqual(["pull_request"]);
  expect(JSON.stringify(workflow(ADMIT))).not.toMatch(/secrets\.|"write"/);
  expect(Object.keys(workflow(SEQUENCE).on)).toEqual(["schedule", "workflow_dispatch"]);
  expect(stepsOf(SEQUENCE).filter(({ uses }) => uses?.includes("checkout"))).toEqual([]);
  expect([ADMIT, SEQUENCE].flatMap(stepsOf).filter(({ run }) => run?.includes("${{"))).toEqual([]);
});

test("the sequencer's script runs against a signed log", async () => {
  const root = scratch();
  git(root, "init", "--bare", "project.git");
  const identity = newIdentity("sequencer");
  await client(`log+file://${root}/project.git`, { create: true, identity });
  writeFileSync(join(root, "drover"), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, { mode: 0o755 });
  const runner = { RUNNER_TEMP: root, GITHUB_SERVER_URL: `file://${root}`, GITHUB_REPOSITORY: "project" };
  const secrets = { SEQUENCER_KEY: identityFile(identity), PUSH_TOKEN: "unused" };
  const env = { ...runner, ...secrets, DROVER_STATE_DIR: root, PATH: root + delimiter + process.env.PATH };
  const script = stepsOf(SEQUENCE).find(({ name }) => name === "Sequence")?.run ?? "";
  expect((await execa("bash", ["-ec", script], { env })).stdout).toBe("No new requests.");
});

test("swarm init fills the templates in, and keeps a workflow that does the same job", async () => {
  const root = scratch();
  const config = await loadConfig(root, undefined, ON_GITHUB);
  writeFiles(root, { ".github/workflows/mine.yml": "run: drover lease sequence" });
  const paths = [".github/workflows/drover-admit.yml", ".github/workflows/mine.yml"];
  expect(writeWorkflows(root, config)).toEqual(paths.map((path, index) => ({ path, isNew: index === 0 })));

  const { on, jobs } = workflow(join(root, paths[0]));
  expect(on.pull_request.branches).toEqual(["epic/*"]);
  expect(jobs.admit.if).toBe("vars.DROVER_PACKAGE != ''");
  expect(jobs.admit.steps.find(({ name }) => name === "Admit").env.DROVER_STORE).toContain("|| 'log'");
  expect(jobs.verify.steps.flatMap(({ run }) => run ?? [])).toEqual(["make deps", `echo "\${{ '\${{' }} x }}"`]);

  writeFiles(root, { [paths[0]]: "# Emptied on purpose" });
  expect(writeWorkflows(root, config)).toEqual(paths.map((path) => ({ path, isNew: false })));
  expect(readFileSync(join(root, paths[0]), "utf8")).toBe("# Emptied on purpose");
});
