import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { anthropic } from "./models/anthropic.js";
import { openai } from "./models/openai.js";
import { type Script, serveModel } from "./models/serve.js";
import { needs } from "./needs.js";
import { scratch } from "./repository.js";

export type CliKind = "claude" | "codex";

export const DUMMY_KEY = "dummy-key-for-a-scripted-model";

const programOf = (kind: CliKind) =>
  fileURLToPath(new URL(`../../.ci/tools/agents/node_modules/.bin/${kind}`, import.meta.url));

/** For `describe.runIf`. A copy on the PATH never counts: it may be logged in to a real account. */
export function hasCli(kind: CliKind) {
  return needs(`the ${kind} CLI`, existsSync(programOf(kind)), "Run: bash .ci/install/agent-clis.sh");
}

/**
 * The real CLI in front of a scripted stand-in for its model, until the test ends.
 * Give `agent` to `openAgent` or to drover.yaml, and run Drover with `env` as its whole environment.
 */
export async function scriptedCli(kind: CliKind, script: Script) {
  const { url, conversations, close } = await serveModel(kind === "claude" ? anthropic : openai, script);
  onTestFinished(close);
  const root = scratch();
  const home = join(root, "home");
  // Codex wants its home outside the temporary folder, so the two are siblings.
  for (const folder of ["home/.codex", "tmp"]) mkdirSync(join(root, folder), { recursive: true });

  const env: Record<string, string> = {
    HOME: home,
    TMPDIR: join(root, "tmp"),
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1",
    ...(kind === "codex" ? { CODEX_API_KEY: DUMMY_KEY } : claudeVariables(url)),
  };
  return {
    agent: { kind, run: [programOf(kind), ...(kind === "codex" ? codexSettings(url) : [])] },
    env,
    home,
    conversations,
    close,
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
