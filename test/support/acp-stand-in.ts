import { fileURLToPath } from "node:url";
import type { Move } from "./models/script.js";

/** What only an ACP agent can do, beside a model's moves. */
export type AcpMove =
  | Move
  /** Asks for permission, and says which option it got. "$DROVER_…" in any move is that variable. */
  | { ask: object; options?: string[] }
  | { update: object }
  | { request: string; params: object }
  | { print: string }
  | { stop: string }
  | { error: object }
  | { exit: number };

export interface AcpScript {
  moves?: AcpMove[];
  /** In place of its usual replies, by method: `{ result }` or `{ error }`. */
  replies?: Record<string, object>;
  /** Its exit code at the end of its input. */
  exitCode?: number;
}

/** The command of a stand-in for an ACP agent. It has no model, and does not use the SDK that it tests. */
export const acpStandIn = (script: AcpScript) => [
  process.execPath,
  fileURLToPath(new URL("acp-stand-in.mjs", import.meta.url)),
  JSON.stringify(script),
];
