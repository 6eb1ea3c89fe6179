import { DroverError } from "../../errors.js";
import type { GitHubClient } from "../../hosting/github-client.js";
import { drain, type Page } from "../../hosting/graphql.js";
import type { Comment, Family, Issue, Stage } from "../hosted/contract.js";
import { stampOf } from "../hosted/stamp.js";
import type { GitHubComment, GitHubIssue, Reference } from "./operations.js";
import * as operations from "./operations.js";

const ISSUES_PER_REQUEST = 25;

/** Reads an epic in one request, and an issue's comments again only when the issue has changed. */
export class GitHubReader {
  private readonly threads = new Map<string, { version: string; comments: Comment[] }>();
  private readonly labelIds = new Map<string, Map<string, string>>();

  constructor(private readonly client: GitHubClient) {}

  async look(id: string): Promise<Family> {
    if (!/^[1-9]\d{0,8}$/.test(id)) {
      throw new DroverError(
        "usage",
        `"${id}" is not the number of a GitHub issue.`,
        "Name an epic by its number alone, such as 12.",
      );
    }
    const read = (after: string | null) => this.client.ask(operations.family, { number: Number(id), after });
    const epic = await read(null);
    const children = await drain(async (after) => (await read(after)).subIssues, epic.subIssues);
    await this.refreshComments([epic, ...children]);

    const inside = new Set(children.map((child) => child.id));
    const family: Family = { epic: await this.issueOf(epic, epic, inside), children: [] };
    for (const child of children) family.children.push(await this.issueOf(child, epic, inside));
    return family;
  }

  /** The id of a label that the issue had at the last look. */
  labelId(issue: Issue, name: string): string | undefined {
    return this.labelIds.get(issue.node)?.get(name);
  }

  /** Times are in whole seconds, so an edit need not show in the issue's version. */
  forgetComments(issue: Issue): void {
    this.threads.delete(issue.node);
  }

  async comments(id: string, first?: Page<GitHubComment>): Promise<Comment[]> {
    const comments: Comment[] = [];
    for (const found of await drain((after) => this.client.ask(operations.comments, { id, after }), first)) {
      const { body, createdAt, updatedAt, author, viewerDidAuthor: editable } = found;
      // A stamp from an app is Drover's under another token. No stamped comment is given to an agent.
      const stamped = author?.__typename === "Bot" && stampOf({ body, trusted: true }) !== undefined;
      const trusted = stamped || (editable && author?.__typename === "User") || (await this.client.canWrite(author));
      comments.push({ id: found.id, body, createdAt, updatedAt, author: author?.login ?? "ghost", trusted, editable });
    }
    return comments;
  }

  private async refreshComments(issues: GitHubIssue[]): Promise<void> {
    const versions = new Map(issues.map((issue) => [issue.id, JSON.stringify([issue.updatedAt, issue.comments])]));
    for (const issue of issues) if (issue.comments.totalCount === 0) this.threads.delete(issue.id);
    const stale = issues
      .filter(({ id, comments }) => comments.totalCount > 0 && this.threads.get(id)?.version !== versions.get(id))
      .map((issue) => issue.id);
    while (stale.length > 0) {
      const ids = stale.splice(0, ISSUES_PER_REQUEST);
      for (const { id, comments } of await this.client.ask(operations.commentsOfMany, { ids })) {
        this.threads.set(id, { version: versions.get(id) ?? "", comments: await this.comments(id, comments) });
      }
    }
  }

  private async issueOf(issue: GitHubIssue, epic: Reference, inside: Set<string>): Promise<Issue> {
    const { id } = issue;
    const labels = await drain((after) => this.client.ask(operations.moreLabels, { id, after }), issue.labels);
    const blockers = await drain((after) => this.client.ask(operations.blockers, { id, after }), issue.blockedBy);
    const labelIds = new Map(labels.map((label) => [label.name.toLowerCase(), label.id]));
    this.labelIds.set(id, labelIds);
    return {
      id: idOf(issue, epic),
      node: id,
      home: issue.repository.id,
      title: issue.title,
      description: issue.body,
      blockedBy: blockers.filter((it) => inside.has(it.id) || it.state === "OPEN").map((it) => idOf(it, epic)),
      priority: null,
      labels: [...labelIds.keys()],
      stage: stageOf(issue),
      stages: ["waiting", "done", "cancelled"],
      source: issue.url,
      trusted: await this.isVouchedFor(issue),
      comments: this.threads.get(id)?.comments ?? [],
    };
  }

  /** `editor` tells of the body alone. An issue's author may also change its title, with no access at all. */
  private async isVouchedFor({ author, editor, lastEditedAt, timelineItems }: GitHubIssue): Promise<boolean> {
    const [rename] = timelineItems.nodes;
    const isRenamedSince = rename && rename.createdAt >= (lastEditedAt ?? "");
    if (isRenamedSince && !(await this.client.canWrite(rename.actor))) return false;
    return this.client.canWrite(lastEditedAt ? editor : author);
  }
}

/** Its number, after its repository's name if that is not the epic's. */
function idOf({ number, repository }: Reference, epic: Reference): string {
  return repository.id === epic.repository.id
    ? `${number}`
    : `${repository.nameWithOwner.replace(/\W+/g, "-")}-${number}`;
}

function stageOf({ state, stateReason }: GitHubIssue): Stage {
  if (state === "OPEN") return "waiting";
  return stateReason === "NOT_PLANNED" || stateReason === "DUPLICATE" ? "cancelled" : "done";
}
