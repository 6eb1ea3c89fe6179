import { expect, test } from "vitest";
import { credentialsFor, whyKeyless } from "../../src/agents/credentials.js";
import { lineupOf } from "../../src/agents/lineup.js";
import { loadConfig } from "../../src/config/load.js";
import { scratch, writeFiles } from "../support/repository.js";

function load(yaml: string, folder?: string) {
  const root = scratch();
  writeFiles(root, { [`${folder ?? "."}/drover.yaml`]: `verify: make\n${yaml}` });
  return loadConfig(root, folder);
}

test.each([
  ["checks: [{ name: a }]", '"checks.0" must have either "run" or "prompt"'],
  ["checks: [{ name: a, run: b, prompt: c }]", '"checks.0" must have either'],
  ["checks: [{ run: b }]", '"checks.0.name" is required'],
  ["checks: [{ name: a, run: b, tier: fast }]", '"checks.0.tier" goes only with "prompt"'],
  ["checks: [{ name: a, run: b, when: [] }]", '"checks.0.when" must name a path'],
  ["checks: [{ name: a, run: b }, { name: A, run: c }]", '"checks.1.name" is that of another check'],
  ['checks: [{ name: "a\\nb", run: b }]', '"checks.0.name" must be at most 60 letters'],
  ["checks: [{ name: a, run: b, wen: c }]", 'Did you mean "when"?'],
  ["fallback: [codx]", '"fallback.0.kind" must be one of'],
  ["fallback: [codex]\nbudget: { usd: 5 }", '"fallback" lists Codex, which reports no cost'],
  ["fallback: [{ credentials: { ANTHROPIC_API_KEY: sk-ant-1 } }]", "must be the name of a variable, not its value"],
  ["fallback: [{ credentials: { DROVER_ROLE: A_KEY } }]", "none that starts with DROVER_"],
])("%s is refused", async (yaml, why) => {
  await expect(load(yaml)).rejects.toThrow(why);
});

test("a check's paths count from the project's folder, and exceptions alone leave all the rest", async () => {
  const { checks } = await load(
    'checks: [{ Name: a, run: b, when: "src, lib/**" }, { name: c, run: d, when: "!docs" }]',
    "app",
  );
  expect(checks?.map(({ when }) => when)).toEqual([
    ["app/src", "app/lib/**"],
    ["app/**", "!app/docs"],
  ]);
});

test("a fallback takes the main agent's models and never its account, and a mere copy of it is passed over", async () => {
  const main = "agent: { auth: subscription }\nmodels: { fast: mine }\n";
  const config = await load(`${main}fallback: [{ auth: subscription }, claude, { models: { fast: less } }, codex]`);
  const lineup = lineupOf(config, "docs");
  expect(lineup.map(({ name, agent }) => `${name} ${agent.models.fast} ${"auth" in agent}`)).toEqual([
    "claude mine true",
    "claude (fallback 2) mine false",
    "claude (fallback 3) less false",
    "codex (fallback 4) gpt-5.4-mini false",
  ]);
  expect(new Set(lineup.map(({ id }) => id)).size).toBe(4);
});

test("with fallbacks each agent has only its own keys, and without them nothing changes", async () => {
  const own = {
    ANTHROPIC_API_KEY: "key",
    CLAUDE_CODE_OAUTH_TOKEN: "login",
    CODEX_API_KEY: "codex",
    SPARE_TOKEN: "spare",
  };
  const spare = "{ kind: claude, credentials: { CLAUDE_CODE_OAUTH_TOKEN: SPARE_TOKEN } }";
  const config = await load(`fallback: [{ auth: api-key }, ${spare}, codex, { run: [mine] }]`);
  const keysIn = (laid: object) => Object.values({ ...own, ...laid }).filter(Boolean);

  expect(lineupOf(config, "fix").map(({ agent }) => keysIn(credentialsFor(config, own, agent)))).toEqual([
    ["key", "login"],
    ["key"],
    ["spare"],
    ["codex"],
    [],
  ]);
  expect(keysIn(credentialsFor(config, own))).toEqual(["key", "login", "codex"]);
  const plain = await load("roles: { review: { agent: codex } }");
  expect(credentialsFor(plain, own, plain.roles.fix.agent)).toEqual({});
});

test("a spare key is withheld from the main agent even if it is named like the usual one, which is shared", async () => {
  const own = { ANTHROPIC_API_KEY: "key", ANTHROPIC_SPARE_KEY: "spare" };
  const spare = "{ credentials: { ANTHROPIC_API_KEY: ANTHROPIC_SPARE_KEY } }";
  const config = await load(`fallback: [${spare}, { run: [mine], credentials: { MY_KEY: ANTHROPIC_API_KEY } }]`);

  expect({ ...own, ...credentialsFor(config, own, config.roles.fix.agent) }).toEqual({ ANTHROPIC_API_KEY: "key" });
});

test.each(["UNSET_TOKEN", "GITHUB_TOKEN"])("an agent whose credential is %s does not start", async (source) => {
  const config = await load(`agent: { credentials: { ANTHROPIC_API_KEY: ${source} } }`);
  const { agent } = config.roles.fix;
  expect(whyKeyless(agent, credentialsFor(config, { GITHUB_TOKEN: "ours" }, agent))).toContain(source);
});
