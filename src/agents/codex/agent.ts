import { join } from "node:path";
import type { Environment } from "../../workers/environment.js";
import type { Agent } from "../contract.js";
import { strictAnswerJsonSchema } from "../result-schema.js";
import { editsOf } from "../roles.js";
import { type VendorSettings, vendorAgent } from "../vendor-cli.js";
import { codexEvent, codexTranscript } from "./transcript.js";

export function codexAgent(
  { auth, network, run = ["codex"] }: VendorSettings & { network?: boolean | undefined },
  own: Environment,
): Agent {
  // Codex reads only CODEX_API_KEY, so the better-known name is handed to it only when a key is asked for.
  const candidates = { subscription: [], "api-key": ["CODEX_API_KEY", "OPENAI_API_KEY"], any: ["CODEX_API_KEY"] };
  const keyName = candidates[auth ?? "any"].find((name) => own[name]);
  const keyless = auth === "api-key" && !keyName;
  const login = keyless ? "nobody, as CODEX_API_KEY is not set" : "the account that Codex is logged in to";
  return vendorAgent({
    kind: "codex",
    payer: keyName ? `the API key in ${keyName}` : login,
    refusal: keyless
      ? "agent.auth is api-key, but neither CODEX_API_KEY nor OPENAI_API_KEY is set. Set one, or change auth."
      : undefined,
    events: codexEvent,
    spec({ role, model }, exchange) {
      const schemaPath = join(exchange, "schema.json");
      return {
        command: [
          ...run,
          // Before `exec`, so that they add to any settings in `run`.
          ...["--config", 'approval_policy="never"', "--config", "features.unbounded_connection_retries=false"],
          ...(network === undefined ? [] : ["--config", `sandbox_workspace_write.network_access=${network}`]),
          ...["exec", "--json", "--ephemeral", "--skip-git-repo-check", `--model=${model}`],
          ...["--sandbox", editsOf(role) === "nothing" ? "read-only" : "workspace-write"],
          ...["--output-schema", schemaPath, "-"],
        ],
        files: { [schemaPath]: JSON.stringify(strictAnswerJsonSchema(role)) },
        variables: {
          CODEX_API_KEY: keyName && own[keyName],
          ...(auth === "subscription" ? { OPENAI_API_KEY: undefined } : {}),
        },
      };
    },
    transcript: codexTranscript,
  });
}
