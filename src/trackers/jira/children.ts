import { z } from "zod";
import { ISSUES_PER_REQUEST, type JiraClient, quoted } from "./client.js";

/** Issues can appear a little out of the order of their keys. */
const OVERLAP = 40;

const placed = z.object({
  id: z.string(),
  key: z.string(),
  fields: z.object({ parent: z.object({ id: z.string() }).nullish() }).optional(),
});

/**
 * Which issues may be under an epic. Only the search can list them, and it may lack a new one for minutes: that would
 * count as cancelled, or be made a second time. But keys are given out in order, and an issue can be read by its key at
 * once. So the keys after the newest that the search knows are read too.
 */
export class Children {
  /** By the parent's id. None is forgotten: whoever reads one sees whether it is still there. */
  private readonly seen = new Map<string, Set<string>>();
  private newest: number | undefined;

  constructor(
    private readonly client: JiraClient,
    private readonly project: string,
  ) {}

  async of(epic: { id: string; key: string }): Promise<string[]> {
    // In this order, an issue that reaches the search in between is in one list or the other.
    await this.readNewest();
    for (const { id } of await this.client.search(`parent = ${quoted(epic.key)} ORDER BY key ASC`))
      this.add(epic.id, id);
    return [...(this.seen.get(epic.id) ?? [])];
  }

  add(parent: string, child: string): void {
    this.seen.set(parent, (this.seen.get(parent) ?? new Set<string>()).add(child));
  }

  private async readNewest(): Promise<void> {
    const jql = `project = ${quoted(this.project)} ORDER BY key DESC`;
    this.newest ??= this.numberOf((await this.client.search(jql, 1))[0]?.key ?? "");
    for (let before = -1; this.newest > before; ) {
      before = this.newest;
      const first = Math.max(1, before - OVERLAP);
      const keys = Array.from({ length: ISSUES_PER_REQUEST }, (_, index) => `${this.project}-${first + index}`);
      for (const { id, key, fields } of await this.client.issues(keys, ["parent"], placed)) {
        if (fields?.parent) this.add(fields.parent.id, id);
        this.newest = Math.max(this.newest, this.numberOf(key));
      }
    }
  }

  /** An issue that has moved to another project answers to its old key, with its new one. */
  private numberOf(key: string): number {
    return key.startsWith(`${this.project}-`) ? Number(key.slice(this.project.length + 1)) : 0;
  }
}
