import type { Tier } from "./roles.js";

/** What the rest of Drover knows of a kind of agent, without loading its adapter. */
interface AgentKind {
  /** For a person. */
  name: string;
  models: Record<Tier, string>;
  /** `maybe`: only a run can tell. */
  reportsCost: "always" | "maybe" | "never";
  /** The variables that hold its keys. The `secrets` guard looks for their values. */
  secrets?: RegExp;
  /** The variables that hold its own settings and keys. */
  variables?: RegExp;
}

/** In place of a model's name, this leaves the choice to an ACP agent's own settings. */
export const OWN_CHOICE = "default";

const OWN_CHOICES = { frontier: OWN_CHOICE, capable: OWN_CHOICE, standard: OWN_CHOICE, fast: OWN_CHOICE };
const CLAUDE_MODELS = { frontier: "fable", capable: "opus", standard: "sonnet", fast: "haiku" };

const KINDS = {
  claude: {
    name: "Claude Code",
    models: CLAUDE_MODELS,
    reportsCost: "always",
    secrets: /^(ANTHROPIC|CLAUDE_CODE)_\w*(KEY|TOKEN)$/,
    variables: /^(ANTHROPIC_|CLAUDE_|DISABLE_)/,
  },
  codex: {
    name: "Codex",
    models: { frontier: "gpt-5.5", capable: "gpt-5.4", standard: "gpt-5.4", fast: "gpt-5.4-mini" },
    reportsCost: "never",
    secrets: /^(OPENAI|CODEX)_\w*(KEY|TOKEN)$/,
    variables: /^(CODEX_|OPENAI_BASE_URL$)/,
  },
  gemini: {
    name: "Gemini CLI",
    models: { frontier: "pro", capable: "pro", standard: "flash", fast: "flash-lite" },
    reportsCost: "never",
    secrets: /^(GEMINI|GOOGLE)_\w*(KEY|TOKEN)$/,
    variables: /^(GEMINI_|GOOGLE_(API_KEY$|GENAI_|GEMINI_|VERTEX_|CLOUD_(PROJECT|LOCATION)$))/,
  },
  qwen: {
    name: "Qwen Code",
    models: OWN_CHOICES,
    reportsCost: "never",
    secrets: /^(QWEN|DASHSCOPE|BAILIAN|OPENAI)_\w*(KEY|TOKEN)$/,
    variables: /^(QWEN_|DASHSCOPE_|BAILIAN_|OPENAI_(API_KEY|BASE_URL|MODEL)$)/,
  },
  opencode: {
    name: "OpenCode",
    models: OWN_CHOICES,
    reportsCost: "maybe",
    secrets: /^(OPENCODE|OPENROUTER)_\w*(KEY|TOKEN)$/,
    variables: /^OPENCODE_/,
  },
  acp: { name: "The ACP agent", models: OWN_CHOICES, reportsCost: "maybe" },
  command: { name: "The command agent", models: CLAUDE_MODELS, reportsCost: "maybe" },
} satisfies Record<string, AgentKind>;

export type Kind = keyof typeof KINDS;

export const AGENT_KINDS: Record<Kind, AgentKind> = KINDS;

/** The kinds that are named after their programs, in the order in which `init` looks for them. */
export const NAMED_KINDS = (Object.keys(KINDS) as Kind[]).filter((kind) => kind !== "acp" && kind !== "command");

/** What lets a CLI reach its provider at all. */
const NETWORK_VARIABLES = /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** Whether an agent keeps a variable even when it works on a fork's code. */
export function needsVariable(kind: Kind, name: string): boolean {
  return NETWORK_VARIABLES.test(name) || AGENT_KINDS[kind].variables?.test(name) === true;
}
