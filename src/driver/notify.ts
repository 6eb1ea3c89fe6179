import type { Config } from "../config/config.js";
import { messageOf } from "../errors.js";
import type { Escalation } from "./ports.js";

const TIMEOUT_MS = 30_000;

/** Gives the escalation, as JSON, to the operator's command and webhook. One that fails does not silence the other. */
export async function notify({ notify: channels }: Config, root: string, escalation: Escalation): Promise<void> {
  const json = JSON.stringify({ type: "escalation", ...escalation });
  const sent = await Promise.allSettled([
    channels?.command && run(channels.command, root, json),
    channels?.webhook && post(channels.webhook, json),
  ]);
  const failures = sent.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : []));
  if (failures.length > 0) throw new Error(failures.join(" "));
}

async function run([program = "", ...args]: string[], cwd: string, json: string): Promise<void> {
  const { execa } = await import("execa");
  const options = { cwd, input: `${json}\n`, stdout: "ignore", timeout: TIMEOUT_MS, reject: false } as const;
  const { failed, exitCode, code, stderr } = await execa(program, args, options);
  if (failed && exitCode !== 0)
    throw new Error(`notify.command failed (${exitCode ?? code ?? "time limit"}). ${stderr.slice(-500)}`);
}

/** No error names the webhook: it is a secret. */
async function post(webhook: string, body: string): Promise<void> {
  const headers = { "content-type": "application/json" };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetch(webhook, { method: "POST", headers, body, signal }).catch(() => undefined);
  await reply?.body?.cancel();
  if (!reply?.ok) throw new Error(`notify.webhook ${reply ? `answered ${reply.status}` : "could not be reached"}.`);
}
