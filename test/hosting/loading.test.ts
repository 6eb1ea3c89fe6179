import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { SERVICE_SECRETS, SERVICES } from "../../src/hosting/services.js";
import { inheritedBy } from "../../src/workers/environment.js";
import { Scrubber } from "../../src/workers/scrubber.js";
import { checkoutWith } from "../support/hosting/team.js";
import { git, scratch } from "../support/repository.js";

/** The adapters' folders and libraries that `drover status` loads. The bundle names the source of each of its parts. */
async function loadedBy(settings: object) {
  const [remote, coverage] = [scratch(), scratch()];
  git(remote, "init", "--bare");
  // It has no key, so it sends no request.
  await checkoutWith(remote, {}, settings).start(["status", "1"], { NODE_V8_COVERAGE: coverage });
  const scripts = readdirSync(coverage).flatMap(
    (file) => JSON.parse(readFileSync(join(coverage, file), "utf8")).result,
  );
  const paths = scripts.flatMap(({ url }) => (url.startsWith("file:") ? fileURLToPath(url) : []));
  const sources = paths.flatMap((path) => [path, ...(readFileSync(path, "utf8").match(/^\/\/ \S+$/gm) ?? [])]);
  const adapter =
    /(?<=(?:src|dist)\/)(?:forges|trackers|agents)\/(?!hosted)\w+(?=\/)|@octokit|@agentclientprotocol|(?<=node_modules\/)undici/;
  return [...new Set(sources.flatMap((source) => adapter.exec(source) ?? []))].sort();
}

const GITEA = { kind: "gitea", url: "http://127.0.0.1:1", repo: "a/b" };

test.each([
  [{}, []],
  [{ tracker: GITEA, forge: GITEA }, ["forges/gitea", "trackers/gitea"]],
  [
    { tracker: { kind: "linear", team: "ENG", url: GITEA.url }, forge: { ...GITEA, kind: "github" } },
    ["@octokit", "forges/github", "trackers/linear"],
  ],
])("a command loads only the adapters that it uses: %j", async (settings, adapters) => {
  expect(await loadedBy(settings)).toEqual(adapters);
});

test("every service's secrets are kept from workers, and masked in what they print", () => {
  const environment = Object.fromEntries(SERVICE_SECRETS.map((name) => [name, `of-${name}`]));
  expect(Object.values(SERVICES).filter(({ secrets }) => secrets.length === 0)).toEqual([]);
  expect(inheritedBy({ ...environment, PATH: "/bin" }, false)).toEqual({ PATH: "/bin" });
  expect(new Scrubber(environment).scrub(Object.values(environment).join())).not.toContain("of-");
});
