import { execFile } from "node:child_process";
import type { Environment } from "./environment.js";

const TIMEOUT_MS = 60_000;

export interface Place {
  cwd: string;
  env: Environment;
}

/** Runs one of Drover's own short checks. Resolves with why it failed, or with nothing if it passed. */
export function tryCommand([program = "", ...args]: readonly string[], place: Place): Promise<string | undefined> {
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { ...place, timeout: TIMEOUT_MS, killSignal: "SIGKILL" },
      (error, _, stderr) => {
        if (!error) resolve(undefined);
        else if (error.code === "ENOENT") resolve(`"${program}" is not installed`);
        else resolve(stderr.trim().slice(-1000) || `"${program}" ended with ${error.code ?? error.signal}`);
      },
    );
    child.stdin?.end();
  });
}
