import { fileChanges } from "../../adapters/clone/file-changes.js";
import { epicBranch, ticketBranch } from "../../epic/model/names.js";
import type { Epic, Ticket } from "../../epic/model/state.js";
import type { Context } from "../context.js";
import type { FileChange, Work } from "./contract.js";

const REMEMBERED = 200;
const MAX_DOCUMENT_BYTES = 300_000;

/** Reads diffs, specs and plans from Drover's clone. They are named by commits, so each is read once. */
export class Evidence {
  private readonly changes = new Map<string, FileChange[]>();
  private readonly texts = new Map<string, string>();

  constructor(private readonly context: Context) {}

  /** `branch` has the commit `to`. */
  diff(branch: string, from: string, to: string): Promise<FileChange[]> {
    return this.read(this.changes, from + to, branch, to, () => fileChanges(this.context.clone.git, from, to));
  }

  async workOf(epic: Epic, ticket: Ticket): Promise<Work> {
    const { id, base, head } = ticket;
    const latest = new Map(epic.artifacts.filter((each) => each.ticket === id).map(({ path, sha }) => [path, sha]));
    const documents = [];
    for (const [path, sha] of latest) {
      const text = await this.read(this.texts, sha + path, epicBranch(epic), sha, () =>
        this.context.clone.git.run(["cat-file", "blob", `${sha}:${path}`], { maxBytes: MAX_DOCUMENT_BYTES }),
      );
      documents.push({ title: /plan\.md$/.test(path) ? "The plan" : "The spec", text });
    }
    const merge = ticket.mergeSha ?? ticket.reverted?.merge;
    if (merge) return { documents, files: await this.diff(epicBranch(epic), `${merge}^`, merge) };
    // The branch of a finished ticket may be gone.
    const isThere = base && head && (!ticket.end || (await this.context.ports.history.has(head)));
    return { documents, files: isThere ? await this.diff(ticketBranch(epic, id), base, head) : null };
  }

  private async read<T>(
    cache: Map<string, T>,
    key: string,
    branch: string,
    sha: string,
    read: () => Promise<T>,
  ): Promise<T> {
    const { history, remote } = this.context.ports;
    const cached = cache.get(key);
    if (cached !== undefined) return cached;
    if (!(await history.has(sha))) await remote.fetch([branch]);
    const value = await read();
    for (const old of [...cache.keys()].slice(0, -REMEMBERED)) cache.delete(old);
    cache.set(key, value);
    return value;
  }
}
