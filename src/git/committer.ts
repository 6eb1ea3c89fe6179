import type { CommitRules, CommitStyle } from "../commit-message.js";
import type { Git } from "./git.js";
import { type GitSettings, identitySettings } from "./settings.js";

/** Whose commits Drover's are, and the team's rules for them. */
export interface Committer extends CommitRules {
  name: string;
  email: string;
  /** The person signs their commits, so Drover does too. */
  signs: boolean;
  /** What git needs in order to commit and sign as the person. */
  settings: GitSettings;
}

/** A key that asks for its passphrase must not hold up a lease's renewal for long. */
const SIGNING_MS = 15_000;

/** `personal` is the person's git settings, and `commit` is that key of drover.yaml. */
export function committerOf(personal: GitSettings, commit?: { style: CommitStyle; signoff: boolean }): Committer {
  const settings = identitySettings(personal);
  const last = (key: string): string | undefined => settings.findLast(([name]) => name === key)?.[1];
  const [name = "", email = ""] = ["name", "email"].map((part) =>
    (process.env[`GIT_AUTHOR_${part.toUpperCase()}`] || last(`author.${part}`) || last(`user.${part}`) || "")
      .replace(/[<>\n\0]/g, "")
      .trim(),
  );
  return {
    name,
    email,
    settings,
    signs: /^(true|yes|on|1)$/i.test(last("commit.gpgsign") ?? ""),
    style: commit?.style ?? "plain",
    signedOffBy: commit?.signoff ? `${name} <${email}>` : undefined,
  };
}

/**
 * A signed commit of Drover's own records. There is none if the person does not sign, or if the key does not answer:
 * Drover must then still be able to record that, and to give its leases back.
 */
export async function signedRecord(
  git: Git,
  { signs }: Committer,
  commit: { tree: string; parent?: string | null; message: string; env?: Record<string, string> },
): Promise<string | undefined> {
  if (!signs) return undefined;
  const { tree, parent, message, env } = commit;
  const args = ["commit-tree", "-S", ...(parent ? ["-p", parent] : []), tree];
  const { exitCode, stdout } = await git.attempt(args, { input: message, env, timeoutMs: SIGNING_MS });
  return exitCode === 0 ? stdout.toString().trim() : undefined;
}
