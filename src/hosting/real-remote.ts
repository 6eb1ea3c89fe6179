import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { GitSettings } from "../git/settings.js";
import { isGitHubHost } from "./github-address.js";
import { partsOfRemote } from "./remote-parts.js";

/** The address that a remote's stands for, if it is written with `insteadOf` or an ssh alias. It asks no server. */
export async function realRemote(url: string, settings: GitSettings, sshCommand?: string): Promise<string> {
  // Where such an address is rewritten, it is to a mirror or another transport.
  if (isPlain(url)) return url;
  const [rule] = settings
    .filter(([key, prefix]) => /^url\..+\.insteadof$/s.test(key) && url.startsWith(prefix))
    .sort(([, a], [, b]) => b.length - a.length);
  const real = rule ? rule[0].slice("url.".length, -".insteadof".length) + url.slice(rule[1].length) : url;
  const parts = partsOfRemote(real);
  if (!parts || isPlain(real) || parts.host.startsWith("-")) return real;
  const ssh = sshCommand || settings.findLast(([key]) => key === "core.sshcommand")?.[1] || "ssh";
  const host = await hostBehind(ssh, parts.host);
  return host && host !== parts.host ? `ssh://${host}/${parts.path}` : real;
}

function isPlain(url: string): boolean {
  const parts = partsOfRemote(url);
  return parts !== undefined && (parts.origin !== undefined || isGitHubHost(parts.host));
}

/** With `-G`, ssh prints its settings for a host and does not connect. Git runs the command through a shell too. */
async function hostBehind(ssh: string, alias: string): Promise<string | undefined> {
  const limits = { timeout: 10_000, killSignal: "SIGKILL" } as const;
  return promisify(execFile)("sh", ["-c", `${ssh} -G "$1"`, "ssh", alias], limits).then(
    ({ stdout }) => /^hostname ([\w.-]+)$/m.exec(stdout)?.[1],
    () => undefined,
  );
}
