import type { Inspector } from "../../driver/ports.js";
import { GitError } from "../../git/errors.js";
import type { CodeChange, Edit } from "../../guards/change.js";
import type { Finding } from "../../guards/finding.js";
import type { Inspection } from "../../guards/inspect.js";
import type { Secret } from "../../guards/secret-values.js";
import type { GuardSettings } from "../../guards/settings.js";
import type { Clone } from "./clone.js";
import { suggestsDamage } from "./clone-git.js";
import { commitTree } from "./history.js";

/** More than the lanes of one machine. */
const REMEMBERED = 64;

/** Runs the guards on commits in Drover's clone. Their modules are loaded at the first use, which most commands never make. */
export class GitInspector implements Inspector {
  /** Work is inspected before its push, and the verify step then asks about the same commits. */
  private readonly recent = new Map<string, Inspection>();

  /** `copy` names the files of the person's checkout at `root` whose secrets agents can read. */
  constructor(
    private readonly clone: Clone,
    private readonly root: string,
    private readonly copy: readonly string[],
    private readonly secretVariables: readonly string[] = [],
  ) {}

  async inspect(base: string, head: string, settings: GuardSettings): Promise<Inspection> {
    const key = JSON.stringify([base, head, settings]);
    const remembered = this.recent.get(key);
    if (remembered) return remembered;
    const { inspect } = await import("../../guards/inspect.js");
    const known = await this.known();
    const inspection = await this.read(base, head, (change) => inspect(change, settings, known));
    for (const old of [...this.recent.keys()].slice(0, -REMEMBERED)) this.recent.delete(old);
    this.recent.set(key, inspection);
    return inspection;
  }

  async inspectText(base: string, path: string, text: string): Promise<{ findings: Finding[]; masked: string }> {
    const [{ valuesIn }, { maskFor, secretsInText }] = await Promise.all([
      import("../../git/change.js"),
      import("../../guards/secrets.js"),
    ]);
    const known = await this.known();
    const inBase = { baseHas: (values: readonly string[]) => valuesIn(this.clone.git, [base], values) };
    const findings = await secretsInText({ path, text }, known, inBase);
    return { findings, masked: findings.length > 0 ? (await maskFor(path, text, known, inBase))(text) : text };
  }

  async editsWithout(base: string, head: string, findings: Finding[]): Promise<Edit[]> {
    const { editsWithout } = await import("../../guards/withhold.js");
    const known = await this.known();
    return this.read(base, head, (change) => editsWithout(change, findings, known));
  }

  async commitEdits(sha: string, edits: Edit[], parent: string, message: string): Promise<string> {
    const { treeWith } = await import("../../git/change.js");
    return commitTree(this.clone, await treeWith(this.clone.git, sha, edits), [parent], message);
  }

  /** One long-lived git reads a change's files, and the clone cannot rerun that by itself when it meets damage. */
  private async read<T>(
    base: string,
    head: string,
    use: (change: CodeChange & { fork: string }) => Promise<T>,
  ): Promise<T> {
    const { withChange } = await import("../../git/change.js");
    const attempt = (): Promise<T> => withChange(this.clone.git, { base, head }, use);
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof GitError && suggestsDamage(error.result.stderr))) throw error;
      await this.clone.mend();
      return attempt();
    }
  }

  private async known(): Promise<Secret[]> {
    return (await import("../../workers/known-secrets.js")).knownSecrets(
      process.env,
      this.root,
      this.copy,
      this.secretVariables,
    );
  }
}
