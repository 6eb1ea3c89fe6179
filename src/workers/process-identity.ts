import type { ProcessIdentity } from "./contract.js";
import { linuxProcesses } from "./linux-processes.js";
import { macosProcesses } from "./macos-processes.js";
import type { ProcessTable } from "./process-table.js";

export const processes: ProcessTable = process.platform === "darwin" ? macosProcesses : linuxProcesses;

let bootId: string | undefined;

export function thisBoot(): string {
  bootId ??= processes.bootId();
  return bootId;
}

/** Undefined if no such process is running. */
export function identify(pid: number): ProcessIdentity | undefined {
  const found = processes.find(pid);
  return found && { pid, startTime: String(found.started), bootId: thisBoot() };
}

/** False once the process has exited, even if another now has its id. A suspended process is alive. */
export function isAlive(identity: ProcessIdentity): boolean {
  return identity.bootId === thisBoot() && identify(identity.pid)?.startTime === identity.startTime;
}
