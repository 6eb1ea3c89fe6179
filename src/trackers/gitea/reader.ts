import { z } from "zod";
import { DroverError } from "../../errors.js";
import { authored, type GiteaClient, PAGE } from "../../hosting/gitea-client.js";
import type { Comment, Family, Issue } from "../hosted/contract.js";

// Gitea has no sub-issues. An epic is an issue with the label `epic`, and its tickets are the other issues of its milestone.

export const EPIC = "epic";
/** Gitea does not record why an issue was closed, and lets nobody close one whose blocker is open. */
export const CANCELLED = "cancelled";

export const label = z.object({ id: z.number(), name: z.string().transform((name) => name.toLowerCase()) });

const reference = z.object({
  number: z.number(),
  state: z.string(),
  repository: z.object({ id: z.number(), full_name: z.string() }).nullable(),
});
const issue = reference.extend({
  ...authored.shape,
  title: z.string(),
  body: z.string(),
  html_url: z.string(),
  labels: z.array(label),
  milestone: z.object({ id: z.number(), title: z.string() }).nullable(),
  pull_request: z.unknown().optional(),
  comments: z.number(),
  updated_at: z.string(),
});
type Reference = z.infer<typeof reference>;
type GiteaIssue = z.infer<typeof issue>;

interface Details {
  version: string;
  comments: Comment[];
  blockers: Reference[];
}

/** Times are in whole seconds, so a change in the second of the last one does not show. */
const SETTLED_MS = 2000;

export const hasLabel = ({ labels }: GiteaIssue, name: string): boolean => labels.some((it) => it.name === name);

/** Reads an issue's comments and blockers again only when the issue has changed. */
export class GiteaReader {
  private readonly details = new Map<string, Details>();

  constructor(private readonly client: GiteaClient) {}

  async look(id: string): Promise<Family> {
    if (!/^[1-9]\d{0,8}$/.test(id)) {
      const hint = "Name an epic by its number alone, such as 12.";
      throw new DroverError("usage", `"${id}" is not the number of a Gitea issue.`, hint);
    }
    const epic = await this.issue(id);
    const isSettledBefore = this.client.answeredAt - SETTLED_MS;
    const children = await this.tickets(epic);
    const inside = new Set(children.map(({ number }) => `${number}`));
    const read = (each: GiteaIssue): Promise<Issue> => this.issueOf(each, inside, isSettledBefore);
    const family: Family = { epic: await read(epic), children: [] };
    for (const child of children) family.children.push(await read(child));
    return family;
  }

  issue(id: string): Promise<GiteaIssue> {
    return this.client.get(`${this.client.repo}/issues/${id}`, issue);
  }

  /** Gitea drops a filter that names nothing, so a caller checks what comes back. */
  issues(query: { state: string; labels?: string; milestones?: number }): Promise<GiteaIssue[]> {
    return this.client.list(`${this.client.repo}/issues`, issue, { ...PAGE, type: "issues", ...query });
  }

  /** Oldest first. */
  async tickets(epic: GiteaIssue): Promise<GiteaIssue[]> {
    const { number, milestone } = epic;
    if (!milestone || !hasLabel(epic, EPIC) || epic.pull_request) {
      const hint = `Give the issue the label ${EPIC}, and put it in one milestone with its tickets.`;
      throw new DroverError("usage", `Gitea's #${number} is not an epic.`, hint);
    }
    const inMilestone = async (milestones?: number): Promise<GiteaIssue[]> =>
      (await this.issues({ state: "all", milestones })).filter((each) => each.milestone?.id === milestone.id);
    // The filter tries the number as a milestone's name first.
    const found = await inMilestone(milestone.id);
    const others = (found.length > 0 ? found : await inMilestone()).filter((each) => each.number !== number);
    const rival = others.find((each) => hasLabel(each, EPIC));
    if (!rival) return others.sort((a, b) => a.number - b.number);
    const message = `The milestone "${milestone.title}" has two epics, #${number} and #${rival.number}.`;
    throw new DroverError("usage", message, "Give each epic a milestone of its own.");
  }

  async comments(id: string): Promise<Comment[]> {
    const comments: Comment[] = [];
    for (const found of await this.client.comments(id)) {
      const editable = await this.client.isOwn(found);
      comments.push({
        id: `${found.id}`,
        author: found.user?.login ?? "ghost",
        trusted: editable || (await this.client.canWrite(found)),
        editable,
        body: found.body,
        createdAt: new Date(found.created_at).toISOString(),
        updatedAt: new Date(found.updated_at).toISOString(),
      });
    }
    return comments;
  }

  /** This list has no links to further pages, so it is read until one is empty. */
  blockers(id: string): Promise<Reference[]> {
    const route = `${this.client.repo}/issues/${id}/dependencies`;
    return this.client.pages<Reference, number>(async (page = 1) => {
      const items = (await this.client.get(route, z.array(reference).nullable(), { ...PAGE, page })) ?? [];
      return { items, next: items.length > 0 ? page + 1 : undefined };
    });
  }

  forget({ id }: Issue): void {
    this.details.delete(id);
  }

  private async issueOf(found: GiteaIssue, inside: Set<string>, isSettledBefore: number): Promise<Issue> {
    const id = `${found.number}`;
    const version = `${found.updated_at} ${found.comments}`;
    const known = this.details.get(id)?.version === version ? this.details.get(id) : undefined;
    const comments = known?.comments ?? (found.comments > 0 ? await this.comments(id) : []);
    // Nothing in the epic changes when a blocker outside it is closed.
    const isCurrent = known?.blockers.every((each) => inside.has(idOf(each, found)));
    const blockers = known && isCurrent ? known.blockers : await this.blockers(id);
    if (Date.parse(found.updated_at) <= isSettledBefore) this.details.set(id, { version, comments, blockers });
    return {
      id,
      node: id,
      home: this.client.repo,
      title: found.title,
      description: found.body,
      blockedBy: blockers
        .filter((each) => each.state !== "closed" || inside.has(idOf(each, found)))
        .map((each) => idOf(each, found)),
      priority: null,
      labels: [...new Set(found.labels.map(({ name }) => name))].filter((name) => name !== CANCELLED),
      stage: hasLabel(found, CANCELLED) ? "cancelled" : found.state === "closed" ? "done" : "waiting",
      stages: ["waiting", "done", "cancelled"],
      source: found.html_url,
      // Gitea does not say who edited an issue, and its author always may.
      trusted: await this.client.canWrite(found),
      comments,
    };
  }
}

/** Its number, after its repository's name if that is another. */
export function idOf({ number, repository }: Reference, beside: Pick<Reference, "repository">): string {
  if (repository?.id === beside.repository?.id) return `${number}`;
  return `${repository?.full_name.replace(/\W+/g, "-") ?? "hidden"}-${number}`;
}
