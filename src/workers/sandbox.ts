import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bubblewrap } from "./bubblewrap.js";
import type { Supervision } from "./contract.js";
import { inheritedBy } from "./environment.js";
import { type Place, tryCommand } from "./trial.js";

type SandboxCheck = { ok: true } | { ok: false; reason: string };

/** What goes before a worker's command. */
export function sandboxPrefix(
  { sandbox, untrusted, worktree, folder }: Pick<Supervision, "sandbox" | "untrusted" | "worktree" | "folder">,
  { command, exchange }: { command: readonly string[]; exchange?: string },
): readonly string[] {
  if (sandbox === "bubblewrap")
    return bubblewrap({ worktree, folder, command, exchange, network: untrusted?.network ?? true });
  if (untrusted && !sandbox?.length) {
    throw new Error('code from a fork runs only under a sandbox. Set "sandbox: bubblewrap" in drover.yaml.');
  }
  return sandbox ?? [];
}

/** Whether a sandbox can start on this machine, in its strictest form, and why not. */
export async function checkSandbox(sandbox: NonNullable<Supervision["sandbox"]>): Promise<SandboxCheck> {
  if (sandbox.length === 0) return { ok: false, reason: 'The "sandbox" in drover.yaml names no command.' };
  const worktree = await mkdtemp(join(tmpdir(), "drover-sandbox-"));
  try {
    const prefix = sandboxPrefix({ sandbox, worktree, untrusted: { network: false } }, { command: [] });
    const reason = await trySandbox(prefix, { cwd: worktree, env: inheritedBy(process.env, true) });
    return reason ? { ok: false, reason } : { ok: true };
  } finally {
    await rm(worktree, { recursive: true, force: true });
  }
}

export async function trySandbox(prefix: readonly string[], place: Place): Promise<string | undefined> {
  const failure = await tryCommand([...prefix, "/bin/sh", "-c", ":"], place);
  const remedy =
    prefix[0] === "bwrap"
      ? "It needs Linux, the bubblewrap package, and the right to create user namespaces."
      : 'Check "sandbox" in drover.yaml.';
  return failure && `The sandbox cannot start: ${failure.replace(/\.$/, "")}. ${remedy}`;
}
