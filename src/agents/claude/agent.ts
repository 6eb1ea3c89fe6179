import { join } from "node:path";
import type { Environment } from "../../workers/environment.js";
import { Scrubber } from "../../workers/scrubber.js";
import type { Agent } from "../contract.js";
import { answerJsonSchema } from "../result-schema.js";
import { editsOf, type Role } from "../roles.js";
import { type VendorSettings, vendorAgent } from "../vendor-cli.js";
import { guidanceFor } from "./guidance.js";
import { claudeEvent, claudeTranscript } from "./transcript.js";

/** What Claude Code bills in preference to its login. A provider outranks a token, and a token a key. */
const METERED: Record<string, string> = {
  CLAUDE_CODE_USE_BEDROCK: "the AWS account that CLAUDE_CODE_USE_BEDROCK selects",
  CLAUDE_CODE_USE_VERTEX: "the Google Cloud account that CLAUDE_CODE_USE_VERTEX selects",
  CLAUDE_CODE_USE_FOUNDRY: "the Azure account that CLAUDE_CODE_USE_FOUNDRY selects",
  CLAUDE_CODE_USE_ANTHROPIC_AWS: "the AWS account that CLAUDE_CODE_USE_ANTHROPIC_AWS selects",
  CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD:
    "the Google Cloud account that CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD selects",
  CLAUDE_CODE_USE_MANTLE: "the AWS account that CLAUDE_CODE_USE_MANTLE selects",
  CLAUDE_CODE_USE_GATEWAY: "the account behind the gateway that CLAUDE_CODE_USE_GATEWAY selects",
  ANTHROPIC_AUTH_TOKEN: "the token in ANTHROPIC_AUTH_TOKEN",
  ANTHROPIC_API_KEY: "the API key in ANTHROPIC_API_KEY",
};

const CAP = "--max-budget-usd";

const ALWAYS: Environment = {
  // Otherwise it answers some errors by switching to another model, and the tier is no longer pinned.
  CLAUDE_CODE_NO_MODEL_FALLBACK: "1",
  // Otherwise an author's notes reach its reviewer.
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
  // Otherwise "@path" in a ticket pastes that file into the prompt.
  CLAUDE_CODE_DISABLE_FILE_MENTIONS: "1",
  // Set when Drover itself is run from Claude Code. A worker is a session of its own.
  CLAUDECODE: undefined,
};

export function claudeAgent({ auth, run = ["claude"] }: VendorSettings, own: Environment): Agent {
  const metered = Object.entries(METERED).find(([name]) => own[name] && !/^(0|false)$/i.test(own[name]))?.[1];
  const withheld = auth === "subscription" ? Object.keys(METERED) : [];
  // The user's settings file can hold a key too, and these settings outrank it.
  const noKeys = { apiKeyHelper: "", env: Object.fromEntries(withheld.map((name) => [name, ""])) };
  const login = own.CLAUDE_CODE_OAUTH_TOKEN
    ? "the Claude subscription in CLAUDE_CODE_OAUTH_TOKEN"
    : "the account that Claude Code is logged in to";
  const keyless = auth === "api-key" && !metered;
  return vendorAgent({
    kind: "claude",
    payer: keyless ? "nobody, as ANTHROPIC_API_KEY is not set" : (auth !== "subscription" && metered) || login,
    refusal: keyless ? "agent.auth is api-key, but ANTHROPIC_API_KEY is not set. Set it, or change auth." : undefined,
    events: claudeEvent,
    async spec(assignment, exchange, { folder, secrets }) {
      const { role, model, usdLeft } = assignment;
      const guidance = await guidanceFor(assignment, folder);
      const guidancePath = join(exchange, "guidance.md");
      const hasOwnCap = run.some((word) => word.startsWith(CAP));
      return {
        command: [
          ...run,
          ...["--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"],
          ...[`--model=${model}`, "--json-schema", JSON.stringify(answerJsonSchema(role))],
          // Hooks and MCP servers in the worktree are the ticket's to edit, so they are not loaded.
          ...["--setting-sources", "user", "--strict-mcp-config"],
          ...["--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--tools", toolsOf(role).join(",")],
          ...(auth === "subscription" ? ["--settings", JSON.stringify(noKeys)] : []),
          ...(guidance ? ["--append-system-prompt-file", guidancePath] : []),
          ...(usdLeft && !hasOwnCap ? [`${CAP}=${usdLeft}`] : []),
        ],
        files: guidance ? { [guidancePath]: new Scrubber(own, secrets).scrub(guidance) } : {},
        variables: { ...ALWAYS, ...Object.fromEntries(withheld.map((name) => [name, undefined])) },
      };
    },
    transcript: claudeTranscript,
  });
}

/** No role gets sub-agents, which choose their own models. */
function toolsOf(role: Role): string[] {
  if (role === "probe") return [];
  return ["Bash", "Read", "Grep", "Glob", ...(editsOf(role) === "nothing" ? [] : ["Edit", "Write"])];
}
