import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { anthropic } from "./models/anthropic.js";
import { chat } from "./models/chat.js";
import { gemini } from "./models/gemini.js";
import { openai } from "./models/openai.js";
import { type Script, serveModel } from "./models/serve.js";
import { needs } from "./needs.js";
import { scratch, writeFiles } from "./repository.js";

export type CliKind = keyof typeof CLIS;

export const DUMMY_KEY = "dummy-key-for-a-scripted-model";

const CLIS = {
  claude: { path: "agents/node_modules/.bin/claude", dialect: anthropic, variables: claudeVariables },
  codex: { path: "agents/node_modules/.bin/codex", dialect: openai, variables: () => ({ CODEX_API_KEY: DUMMY_KEY }) },
  gemini: { path: "acp/node_modules/.bin/gemini", dialect: gemini, variables: geminiVariables },
  qwen: { path: "acp/node_modules/.bin/qwen", dialect: chat, variables: qwenVariables },
  opencode: { path: "acp/node_modules/opencode/bin/opencode", dialect: chat, variables: openCodeVariables },
};

const QUIET = {
  general: { enableAutoUpdate: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

/** The user's settings: no telemetry, updates, downloads or retries. */
const HOME_FILES = {
  ".gemini/settings.json": JSON.stringify({
    ...QUIET,
    general: { ...QUIET.general, enableAutoUpdateNotification: false, maxAttempts: 1 },
    tools: { useRipgrep: false },
    security: { auth: { selectedType: "gemini-api-key" } },
  }),
  ".qwen/settings.json": JSON.stringify({ ...QUIET, model: { generationConfig: { maxRetries: 0 } } }),
};

const programOf = (kind: CliKind) => fileURLToPath(new URL(`../../.ci/tools/${CLIS[kind].path}`, import.meta.url));

/** For `describe.runIf`. A copy on the PATH never counts: it may be logged in to a real account. */
export function hasCli(kind: CliKind) {
  const installer = CLIS[kind].path.startsWith("acp/") ? "acp-agents" : "agent-clis";
  return needs(`the ${kind} CLI`, existsSync(programOf(kind)), `Run: bash .ci/install/${installer}.sh`);
}

/**
 * The real CLI in front of a scripted stand-in for its model, until the test ends.
 * Give `agent` to `openAgent` or to drover.yaml, and run Drover with `env` as its whole environment.
 */
export async function scriptedCli(kind: CliKind, script: Script) {
  const { url, ...model } = await serveModel(CLIS[kind].dialect, script);
  onTestFinished(model.close);
  const root = scratch();
  const home = join(root, "home");
  // Codex wants its home outside the temporary folder, so the two are siblings.
  for (const folder of ["home/.codex", "tmp"]) mkdirSync(join(root, folder), { recursive: true });
  writeFiles(home, HOME_FILES);

  const env: Record<string, string> = {
    HOME: home,
    TMPDIR: join(root, "tmp"),
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
    ...CLIS[kind].variables(url),
  };
  return {
    agent: { kind, run: [programOf(kind), ...(kind === "codex" ? codexSettings(url) : [])] },
    env,
    home,
    ...model,
  };
}

function claudeVariables(url: string) {
  return {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    CLAUDE_CODE_MAX_RETRIES: "0",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_AUTOUPDATER: "1",
  };
}

function geminiVariables(url: string) {
  return { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: DUMMY_KEY, GEMINI_CLI_NO_RELAUNCH: "1" };
}

function qwenVariables(url: string) {
  return { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: DUMMY_KEY, OPENAI_MODEL: "own" };
}

function openCodeVariables(url: string) {
  const model = { limit: { context: 200_000, output: 8000 }, cost: { input: 3, output: 15 } };
  const options = { baseURL: `${url}/v1`, apiKey: DUMMY_KEY };
  const turnedOff = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
  return {
    ...Object.fromEntries(turnedOff.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
    // It would install its plugin kit in the background.
    npm_config_offline: "true",
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      share: "disabled",
      snapshot: false,
      enabled_providers: ["scripted"],
      model: "scripted/own",
      agent: { title: { disable: true } },
      provider: { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { own: model, pinned: model } } },
    }),
  };
}

/** As arguments, which reach it in a sandbox that hides its home too. */
function codexSettings(url: string) {
  const provider = `name="A scripted stand-in",base_url="${url}/v1",wire_api="responses",requires_openai_auth=true`;
  return [
    'model_provider="scripted"',
    `model_providers.scripted={${provider},request_max_retries=0,stream_max_retries=0}`,
    "analytics.enabled=false",
    "features.plugins=false",
  ].map((setting) => `--config=${setting}`);
}
