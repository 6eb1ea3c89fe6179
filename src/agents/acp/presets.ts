import type { Environment } from "../../workers/environment.js";
import { jsonIn } from "../json.js";
import { OWN_CHOICE } from "../kinds.js";

/** How to start one agent that speaks the Agent Client Protocol. */
export interface Preset {
  /** The argument that has it speak the protocol. */
  protocol?: string;
  /** `exchange` is the folder of the result, which is outside the worktree. */
  args?(exchange: string): string[];
  /** For one that is given its model as an argument, and not through the protocol. */
  modelFlag?: string;
  variables?(own: Environment): Environment;
  /** For one that waits out a limit in silence: the line of its standard error that holds the provider's words. */
  retryNotice?: RegExp;
  /** It sends the client a copy of each file that it has written, and prints a stack trace if that is turned down. */
  echoesEdits?: boolean;
  /** How to log it in. */
  login: string;
}

export const PRESETS = {
  gemini: {
    protocol: "--acp",
    args: (exchange) => ["--approval-mode=default", `--include-directories=${exchange}`],
    modelFlag: "--model",
    // Hooks and MCP servers in the worktree are the ticket's to edit, so they are not loaded.
    variables: () => ({ GEMINI_CLI_TRUST_WORKSPACE: "false" }),
    login: "Run `gemini` and sign in, or set a valid GEMINI_API_KEY.",
  },
  qwen: {
    protocol: "--acp",
    // Safe mode loads no hooks or MCP servers, and no memory of an earlier step.
    args: (exchange) => [
      ...["--approval-mode=default", "--safe-mode", `--include-directories=${exchange}`],
      "--exclude-tools=agent,ask_user_question,enter_plan_mode",
    ],
    modelFlag: "--model",
    login: "Run `qwen` and sign in, or set a valid OPENAI_API_KEY, with OPENAI_BASE_URL and OPENAI_MODEL.",
  },
  opencode: {
    protocol: "acp",
    args: () => ["--print-logs", "--log-level=ERROR"],
    retryNotice: /^timestamp=\S+ level=ERROR .*\bmessage="stream error" .*\berror\.error="(.*)"/,
    echoesEdits: true,
    variables: (own) => ({
      // Otherwise it edits without asking. Sub-agents choose their own models.
      OPENCODE_PERMISSION: JSON.stringify({
        ...Object(jsonIn(own.OPENCODE_PERMISSION ?? "{}")),
        edit: "ask",
        task: "deny",
      }),
      // Settings and plugins in the worktree are the ticket's to edit.
      OPENCODE_DISABLE_PROJECT_CONFIG: "1",
    }),
    login: "Run `opencode auth login`, or set a valid key for its provider.",
  },
  acp: { login: "Log in with the agent's own command, or set its key." },
} satisfies Record<string, Preset>;

/** `run` may already have the argument for the protocol. */
export function commandOf(preset: Preset, run: readonly string[], model: string, exchange: string): string[] {
  const { protocol, args, modelFlag } = preset;
  return [
    ...run,
    ...(protocol && !run.includes(protocol) ? [protocol] : []),
    ...(args?.(exchange) ?? []),
    ...(modelFlag && model !== OWN_CHOICE ? [`${modelFlag}=${model}`] : []),
  ];
}
