import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { LocalHost } from "../../src/driver/host.js";
import { createProject } from "../support/project.js";
import { scratch, writeFiles } from "../support/repository.js";

const fixture = (name: string) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");

test("a journal of format 1 is read whole, and an entry of a later format is refused", async () => {
  const project = createProject();
  const input = fixture("journal-v1.fast-export");
  execFileSync("git", ["-C", project.remote, "fast-import", "--quiet"], { input });

  const written = [...input.matchAll(/^(\{"type":.*\}),?$/gm)].map(([, json = ""]) => JSON.parse(json));
  expect(new Set(written.map(({ type }) => type)).size).toBe(42);
  expect(await project.events()).toMatchObject(written);
  expect(await project.status()).toMatchObject({
    state: "merged",
    tickets: [
      { id: "T1", title: "Écrire #1 for @ada, see https://example.com", state: "merged" },
      { id: "T2", state: "cancelled", attempts: 1 },
      { id: "T3", state: "cancelled" },
      { id: "drift-5d0239b", corrective: true },
    ],
    register: [
      { ticket: "T1", verdict: "LEGITIMATE_DIVERGENCE", flags: ["GATE1_REFRESH"], ruling: "approve" },
      { ticket: null, verdict: "MATERIAL_DRIFT" },
    ],
    canon: [{ id: "D1", text: "Use green.", baseline: true }],
    usage: { runs: 22, tokens: 120, usd: 0.25 },
  });

  const journal = "refs/heads/drover/journal/E1";
  const later = project.git("commit-tree", `${journal}^{tree}`, "-p", journal, "-m", "later", "-m", '{"version":2}');
  project.git("update-ref", journal, later);
  expect(await project.run("status", "E1")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Upgrade") });
});

test("a manifest of format 1, from before a reboot, is read whole as a dead run's", () => {
  const home = scratch();
  const manifest = fixture("manifest-v1.json");
  writeFiles(home, { "runs/b709e730c7dd/manifest.json": manifest });
  expect(new LocalHost(home).manifests()).toMatchObject([{ ...JSON.parse(manifest), dead: true }]);
});
