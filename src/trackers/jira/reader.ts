import { z } from "zod";
import { DroverError } from "../../errors.js";
import { path } from "../../hosting/rest-client.js";
import type { Comment, Family, Issue } from "../hosted/contract.js";
import type { Children } from "./children.js";
import { type Account, account, type JiraClient } from "./client.js";
import { document, markdownOf } from "./read-document.js";
import { stageOf, standing, status, type Workflows } from "./workflows.js";

/** Jira's two sets of names, from the most urgent. */
const PRIORITIES = [
  /^(highest|blocker)$/i,
  /^(high|critical)$/i,
  /^(medium|major)$/i,
  /^(low|minor)$/i,
  /^(lowest|trivial)$/i,
];

const link = z.object({
  type: z.object({ name: z.string(), inward: z.string() }),
  inwardIssue: z.object({ id: z.string(), key: z.string(), fields: z.object({ status }) }).optional(),
});
const fields = standing.extend({
  summary: z.string(),
  description: document,
  labels: z.array(z.string()).optional(),
  priority: z.object({ name: z.string() }).nullish(),
  issuetype: z.object({ id: z.string() }),
  project: z.object({ key: z.string() }),
  parent: z.object({ id: z.string() }).nullish(),
  issuelinks: z.array(link).optional(),
  creator: account.nullish(),
  updated: z.string(),
});
const issue = z.object({ id: z.string(), key: z.string(), fields });
type JiraIssue = z.infer<typeof issue>;

const comment = z.object({
  id: z.string(),
  author: account.optional(),
  updateAuthor: account.optional(),
  body: document,
  created: z.string(),
  updated: z.string(),
});
type JiraComment = z.infer<typeof comment>;
const thread = z.object({ comments: z.array(comment), total: z.number() });

const change = z.object({
  id: z.string(),
  author: account.optional(),
  items: z.array(z.object({ fieldId: z.string().optional(), fromString: z.string().nullish(), toString: z.unknown() })),
});
type Change = z.infer<typeof change>;
const changelogs = z.object({
  issueChangeLogs: z.array(z.object({ issueId: z.string(), changeHistories: z.array(change) })).default([]),
  nextPageToken: z.string().nullish(),
});

interface Activity {
  updated: string;
  comments: JiraComment[];
  /** Of the title, the description and the labels, oldest first. */
  changes: Change[];
}

/** Reads an epic and its tickets, and an issue's comments and history again only when the issue has changed. */
export class JiraReader {
  private readonly ids = new Map<string, string>();
  private readonly activity = new Map<string, Activity>();

  constructor(
    private readonly client: JiraClient,
    private readonly children: Children,
    private readonly workflows: Workflows,
    private readonly project: string,
  ) {}

  async look(key: string): Promise<Family> {
    const id = this.ids.get(key) ?? (await this.locate(key));
    const all = await this.read([id, ...(await this.children.of({ id, key }))]);
    const epic = all.find((each) => each.id === id);
    if (epic?.key !== key) throw await this.missing(key, epic);
    const tickets = all.filter((each) => each.fields.parent?.id === id).sort((a, b) => Number(a.id) - Number(b.id));
    await this.refresh([epic, ...tickets]);

    const inside = new Set(tickets.map((ticket) => ticket.id));
    // A rule of Jira's automation can close every child with its epic.
    const family: Family = { epic: await this.issueOf(epic, inside), children: [], closesTogether: true };
    for (const ticket of tickets) {
      const child = await this.issueOf(ticket, inside);
      // Whoever may make an issue may give it a parent, and no record says who did.
      family.children.push(child.trusted ? child : { ...child, isUninvited: true });
    }
    return family;
  }

  async comments(id: string): Promise<Comment[]> {
    return this.commentsOf(await this.thread(id));
  }

  /** A label that no change put on was there from the start. */
  async isLabelTrusted(id: string, label: string): Promise<boolean> {
    const [found] = await this.read([id]);
    const has = (labels: unknown): boolean =>
      typeof labels === "string" && labels.toLowerCase().split(" ").includes(label);
    if (!found || !has(found.fields.labels?.join(" "))) return false;
    const changes = (await this.changes([id])).get(id) ?? [];
    const touched = changes.flatMap(({ author, items }) =>
      items
        .filter((item) => item.fieldId === "labels" && has(item.toString) !== has(item.fromString))
        .map((item) => ({ author, isAdded: has(item.toString) })),
    );
    const { author, isAdded } = touched.at(-1) ?? { author: found.fields.creator, isAdded: true };
    return isAdded && this.client.maySteer(author);
  }

  private read(ids: string[]): Promise<JiraIssue[]> {
    return this.client.issues([...new Set(ids)], Object.keys(fields.shape), issue);
  }

  private async locate(key: string): Promise<string> {
    if (!key.startsWith(`${this.project}-`) || !/^\w+-[1-9]\d*$/.test(key)) {
      const hint = `Name an epic by its key, such as ${this.project}-12, or change \`tracker\` in drover.yaml.`;
      throw new DroverError("usage", `"${key}" is not the key of an issue in the Jira project ${this.project}.`, hint);
    }
    await this.client.me();
    const [found] = await this.client.issues([key], ["key"], issue.omit({ fields: true }));
    if (found?.key !== key) throw await this.missing(key, found);
    this.ids.set(key, found.id);
    return found.id;
  }

  private async missing(key: string, moved: { key: string } | undefined): Promise<DroverError> {
    if (moved)
      return new DroverError(
        "usage",
        `${key} has moved, and is now ${moved.key}.`,
        "Use that key, with its project in drover.yaml.",
      );
    await this.client.checkSignedIn();
    return new DroverError(
      "usage",
      `Jira has no issue ${key}.`,
      "Check that it exists, and that JIRA_EMAIL's account can see it.",
    );
  }

  private async refresh(issues: JiraIssue[]): Promise<void> {
    const stale = issues.filter(({ id, fields }) => this.activity.get(id)?.updated !== fields.updated);
    if (stale.length === 0) return;
    const ids = stale.map(({ id }) => id);
    const changes = await this.changes(ids);
    const commented = z.object({ id: z.string(), fields: z.object({ comment: thread }) });
    const threads = new Map(
      (await this.client.issues(ids, ["comment"], commented)).map((it) => [it.id, it.fields.comment]),
    );
    for (const { id, fields } of stale) {
      const first = threads.get(id);
      const comments = first && first.comments.length >= first.total ? first.comments : await this.thread(id);
      this.activity.set(id, { updated: fields.updated, comments, changes: changes.get(id) ?? [] });
    }
  }

  private thread(id: string): Promise<JiraComment[]> {
    return this.client.rest.pages(async (startAt: number = 0) => {
      const query = { startAt, maxResults: 100, orderBy: "created" };
      const { comments, total } = await this.client.rest.get(path`/issue/${id}/comment`, thread, query);
      const next = startAt + comments.length;
      return { items: comments, next: comments.length > 0 && next < total ? next : undefined };
    });
  }

  private async changes(ids: string[]): Promise<Map<string, Change[]>> {
    const byIssue = new Map<string, Change[]>();
    for (let start = 0; start < ids.length; start += 1000) {
      const asked = { issueIdsOrKeys: ids.slice(start, start + 1000), fieldIds: ["summary", "description", "labels"] };
      const logs = await this.client.rest.pages(async (nextPageToken?: string) => {
        const body = { ...asked, nextPageToken };
        const page = await this.client.rest.send({ method: "POST", path: "/changelog/bulkfetch", body }, changelogs);
        return { items: page.issueChangeLogs, next: page.nextPageToken ?? undefined };
      });
      for (const { issueId, changeHistories } of logs)
        byIssue.set(issueId, [...(byIssue.get(issueId) ?? []), ...changeHistories]);
    }
    for (const changes of byIssue.values()) changes.sort((a, b) => Number(a.id) - Number(b.id));
    return byIssue;
  }

  private async commentsOf(found: JiraComment[]): Promise<Comment[]> {
    const { accountId: me } = await this.client.me();
    const comments: Comment[] = [];
    for (const { id, author, updateAuthor = author, body, created, updated } of found) {
      comments.push({
        id,
        author: author?.displayName ?? "someone",
        trusted: (await this.client.maySteer(author)) && (await this.client.maySteer(updateAuthor)),
        editable: author?.accountId === me,
        body: markdownOf(body),
        createdAt: created,
        updatedAt: updated,
      });
    }
    return comments;
  }

  private async issueOf({ id, key, fields }: JiraIssue, inside: Set<string>): Promise<Issue> {
    const { comments = [], changes = [] } = this.activity.get(id) ?? {};
    const blockers = (fields.issuelinks ?? []).flatMap(({ type, inwardIssue }) =>
      inwardIssue && isBlocking(type) ? inwardIssue : [],
    );
    return {
      id: key,
      node: id,
      home: fields.project.key,
      title: fields.summary,
      description: markdownOf(fields.description),
      blockedBy: blockers
        .filter((it) => inside.has(it.id) || it.fields.status.statusCategory.key !== "done")
        .map((it) => it.key),
      priority: PRIORITIES.findIndex((names) => names.test(fields.priority?.name ?? "")) + 1 || null,
      labels: (fields.labels ?? []).map((label) => label.toLowerCase()),
      stage: stageOf(fields),
      stages: await this.workflows.stagesOf(fields.project.key, fields.issuetype.id),
      source: `${this.client.site}/browse/${key}`,
      trusted: await this.isVouchedFor(fields.creator, changes),
      comments: await this.commentsOf(comments),
    };
  }

  private async isVouchedFor(creator: Account | null | undefined, changes: Change[]): Promise<boolean> {
    const last = (field: string): number =>
      changes.findLastIndex(({ items }) => items.some(({ fieldId }) => fieldId === field));
    const [described, renamed] = [last("description"), last("summary")];
    if (renamed > described && !(await this.client.maySteer(changes[renamed]?.author))) return false;
    return this.client.maySteer(described < 0 ? creator : changes[described]?.author);
  }
}

/** An administrator can rename a type of link, or its wording. */
export function isBlocking({ name, inward }: { name: string; inward: string }): boolean {
  return name === "Blocks" || /blocked by/i.test(inward);
}
