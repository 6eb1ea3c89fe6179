import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { identityFile, newIdentity } from "../../../src/leases/identity.js";
import { BIN } from "../../support/cli.js";
import { needs } from "../../support/needs.js";
import { git, scratch } from "../../support/repository.js";
import { client } from "../git/remote.js";

const inProject = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const [ADMIT, SEQUENCE] = ["admit", "sequence"].map((name) => inProject(`examples/github-actions/${name}.yml`));
const actionlint = [inProject(".ci/tools/actionlint/bin"), ...(process.env.PATH ?? "").split(delimiter)]
  .map((folder) => join(folder, "actionlint"))
  .find(existsSync);

type Step = { name?: string; uses?: string; run?: string };
const workflow = (path: string) => parse(readFileSync(path, "utf8"));
const stepsOf = (path: string) => Object.values<{ steps: Step[] }>(workflow(path).jobs).flatMap(({ steps }) => steps);

test.runIf(needs("actionlint", actionlint, "Run .ci/install/actionlint.sh."))(
  "the templates pass actionlint",
  async () => {
    expect(await execa(actionlint ?? "", [ADMIT, SEQUENCE], { reject: false })).toMatchObject({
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
