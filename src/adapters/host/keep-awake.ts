import { spawn } from "node:child_process";

/** The prefix that keeps this kind of machine awake for as long as a command runs. Empty if it has none. */
export function inhibitorOf(platform: string, hasSystemd: boolean): string[] {
  if (platform === "darwin") return ["caffeinate", "-i"];
  return hasSystemd ? ["systemd-inhibit", "--what=idle:sleep", "--who=Drover", "--why=Driving an epic"] : [];
}

/** The inhibitor runs `cat` on a pipe from this process. However this process ends, the pipe closes and both exit. */
export function keepAwake([program, ...args]: string[]): () => void {
  if (!program) return () => undefined;
  // In a session of its own, it outlasts the Ctrl-C after which the driver still saves its workers' work.
  const child = spawn(program, [...args, "cat"], { stdio: ["pipe", "ignore", "ignore"], detached: true });
  // Without the tool, or the right to use it, the machine may sleep; a driver goes on when it wakes.
  child.on("error", () => undefined).unref();
  return () => void child.stdin?.destroy();
}
