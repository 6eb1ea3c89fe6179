import { once } from "node:events";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { BIN } from "./cli.js";

/** `drover serve` as a process of its own, on a free port unless the arguments name one. */
export async function spawnService(args: string[], env: Record<string, string> = {}) {
  const child = execa(process.execPath, [BIN, "serve", "--port", "0", ...args], { reject: false, env });
  const firstLine = once(createInterface(child.stdout), "line").then(([line]) => line as string);
  const url = await Promise.race([firstLine, child.then(() => undefined)]);
  if (!url) throw new Error(`The service did not start: ${(await child).stderr}`);
  return {
    url,
    pid: child.pid as number,
    /** Resolves to how the process ended. */
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return child.then((result) => result);
    },
  };
}
