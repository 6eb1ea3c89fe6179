import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa, execaSync } from "execa";
import { expect, test } from "vitest";
import { BIN } from "../support/cli.js";
import { needs } from "../support/needs.js";
import { createProject, says } from "../support/project.js";
import { recorder } from "../support/recorder.js";
import { scratch, writeFiles } from "../support/repository.js";

const FOLDER = fileURLToPath(new URL("../../examples/unattended", import.meta.url));
const SLACK = join(FOLDER, "notify-slack.mjs");
const installed = (tool: string) =>
  needs(tool, !execaSync(tool, ["--version"], { reject: false }).failed, "See .ci/install/.");

test.runIf(installed("actionlint"))("actionlint accepts the workflow", async () => {
  const linted = await execa("actionlint", [join(FOLDER, "drover.yml")], { reject: false });
  expect(linted).toMatchObject({ stdout: "", exitCode: 0 });
});

test.runIf(installed("systemd-analyze"))("systemd-analyze accepts the units", async () => {
  const units = readdirSync(FOLDER).filter((name) => /\.(service|timer)$/.test(name));
  const args = ["verify", "--man=no", ...units.map((name) => join(FOLDER, name))];
  const { exitCode, stderr } = await execa("systemd-analyze", args, { reject: false });
  expect(units).toHaveLength(3);
  // An unknown key is only a warning.
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: expect.not.stringContaining("drover") });
});

test("the crontab's lines drive an epic, and its question reaches a stand-in for Slack as plain text", async () => {
  const slack = await recorder(() => [200, "ok"]);
  const question = `<!channel> <@U123> @here ${"x".repeat(4000)}`;
  const project = createProject({
    config: { notify: { command: ["node", SLACK] } },
    script: { implement: `test -z "$DROVER_SLACK_SECRET" && ${says({ status: "questions", questions: [question] })}` },
  });
  await project.signoff();
  writeFiles(project.home, { ".config/drover/env": `DROVER_SLACK_SECRET=${slack.url}\n` });
  const bin = scratch();
  symlinkSync(BIN, join(bin, "drover"));
  const env = { ...project.env, PATH: `${bin}:${project.env.PATH}`, PROJECT: project.directory };

  const lines = [...readFileSync(join(FOLDER, "crontab"), "utf8").matchAll(/^\d+ (?:\S+ ){4}(.+)$/gm)];
  expect(lines).toHaveLength(2);
  for (const [, line] of lines) await execa("sh", ["-c", line], { env, extendEnv: false, cwd: project.home });

  const { text, blocks } = JSON.parse(slack.bodies[0]);
  expect(text).toBe("Drover · E1 · T1 · questions");
  expect(blocks[1].text.text).toContain("<!channel>");
  expect(blocks[2].text.text).toContain("drover answer E1 T1");
  for (const block of blocks) expect([block.text.type, block.text.text.length <= 3000]).toEqual(["plain_text", true]);
});

test("the Slack example fails when Slack refuses, and keeps its URL to itself", async () => {
  const slack = await recorder(() => [404, "no_service"]);
  for (const url of [`${slack.url}/hidden`, "hidden"]) {
    const options = { input: '{"kind":"test"}', env: { DROVER_SLACK_SECRET: url }, reject: false };
    const ended = await execa("node", [SLACK], options);
    expect(ended).toMatchObject({ exitCode: 1, stderr: expect.not.stringContaining("hidden") });
  }
});
