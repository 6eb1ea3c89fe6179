import { closeSync, constants, openSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout } from "node:timers/promises";

export type Unlock = () => void;

const LOOK_EVERY_MS = 100;
/** Versions of Node pad a shorter socket name differently, and would then not see each other's locks. */
const SOCKET_NAME_BYTES = 108;
/** macOS's flag that opens a file and locks it in one step. */
const O_EXLOCK = 0x20;

/**
 * Takes a lock that every process on this machine sees, unless one of them has it. The kernel gives it back when its
 * process ends, so a crash leaves nothing to clear away.
 */
export async function tryLock(name: string): Promise<Unlock | undefined> {
  return process.platform === "darwin" ? lockFile(name) : lockSocket(name);
}

/** Waits for any one of the locks. Undefined if the signal aborts first. */
export async function lockOneOf(names: readonly string[], signal?: AbortSignal): Promise<Unlock | undefined> {
  while (!signal?.aborted) {
    for (const name of names) {
      const unlock = await tryLock(name);
      if (unlock) return unlock;
    }
    await setTimeout(LOOK_EVERY_MS);
  }
  return undefined;
}

/** A name that starts with a zero byte is in no folder, and reaches no network. */
function lockSocket(name: string): Promise<Unlock | undefined> {
  return new Promise((resolve, reject) => {
    const server = createServer((visitor) => visitor.destroy()).unref();
    server.on("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    const path = `\0drover-${name}`.padEnd(SOCKET_NAME_BYTES, "\0");
    server.listen({ path, exclusive: true }, () => resolve(() => void server.close()));
  });
}

function lockFile(name: string): Unlock | undefined {
  const { O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  try {
    const file = openSync(`/tmp/drover-${name}.lock`, O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_EXLOCK, 0o644);
    return () => closeSync(file);
  } catch (error) {
    if (["EAGAIN", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
