import type { Config } from "../config/config.js";
import type { Escalation } from "./ports.js";

const TIMEOUT_MS = 30_000;

/** Gives the escalation, as JSON, to the operator's command and webhook. No error names the webhook: it is a secret. */
export async function notify({ notify: channels }: Config, root: string, escalation: Escalation): Promise<void> {
  const json = JSON.stringify({ type: "escalation", ...escalation });
  const [program, ...args] = channels?.command ?? [];
  if (program) {
    const { execa } = await import("execa");
    const options = { cwd: root, input: `${json}\n`, stdout: "ignore", timeout: TIMEOUT_MS, reject: false } as const;
    const { failed, exitCode, code, stderr } = await execa(program, args, options);
    if (failed && exitCode !== 0)
      throw new Error(`notify.command failed (${exitCode ?? code ?? "time limit"}). ${stderr.slice(-500)}`);
  }
  if (!channels?.webhook) return;
  const headers = { "content-type": "application/json" };
  const reply = await fetch(channels.webhook, {
    method: "POST",
    headers,
    body: json,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  await reply?.body?.cancel();
  if (!reply?.ok) throw new Error(`notify.webhook ${reply ? `answered ${reply.status}` : "could not be reached"}.`);
}
