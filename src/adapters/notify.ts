import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Config } from "../config/config.js";
import type { Escalation } from "../driver/ports.js";
import { messageOf } from "../errors.js";
import { fetchByProxy } from "../hosting/http.js";

const TIMEOUT_MS = 30_000;
const GRACE_MS = 5000;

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
  const child = spawn(program, args, { cwd, stdio: ["pipe", "ignore", "pipe"] });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-500);
  });
  // A command may end without reading its input.
  child.stdin.on("error", () => undefined).end(`${json}\n`);

  const ask = (): boolean => child.kill();
  const insist = (): void => {
    child.kill("SIGKILL");
    // Something that the command started may still hold the pipe open.
    child.stderr.destroy();
  };
  const timers = [setTimeout(ask, TIMEOUT_MS), setTimeout(insist, TIMEOUT_MS + GRACE_MS)];
  process.once("exit", ask);
  const ending = await once(child, "close").then(
    () => child.exitCode ?? "time limit",
    (error: NodeJS.ErrnoException) => error.code,
  );
  process.off("exit", ask);
  for (const timer of timers) clearTimeout(timer);
  if (ending !== 0) throw new Error(`notify.command failed (${ending}). ${stderr.trimEnd()}`);
}

/** No error names the webhook: it is a secret. */
async function post(webhook: string, body: string): Promise<void> {
  const headers = { "content-type": "application/json" };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetchByProxy(webhook, { method: "POST", headers, body, signal }).catch(() => undefined);
  await reply?.body?.cancel();
  if (!reply?.ok) throw new Error(`notify.webhook ${reply ? `answered ${reply.status}` : "could not be reached"}.`);
}
