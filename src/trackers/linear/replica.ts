import { DroverError } from "../../errors.js";
import { drain } from "../../hosting/graphql.js";
import type { Comment, Family, Issue, Stage } from "../hosted/contract.js";
import type { LinearClient } from "./client.js";
import type { LinearComment, LinearIssue } from "./operations.js";
import * as operations from "./operations.js";
import { stageOf, type Workflows } from "./workflows.js";

/** A write can become visible a little after the time that it bears. */
const OVERLAP_MS = 10_000;
/** Not every change is known to move `updatedAt` (a relation, a deleted comment), so a busy epic is read whole this often. */
const WHOLE_EVERY_MS = 600_000;

/** One epic's issues and comments, kept current by asking only for what was updated since the last look. */
export class Replica {
  readonly issues = new Map<string, LinearIssue>();
  private readonly comments = new Map<string, LinearComment>();
  private since = 0;
  private wholeAt = 0;

  constructor(
    private readonly client: LinearClient,
    private readonly workflows: Workflows,
    private readonly epic: string,
  ) {}

  async look(): Promise<Family> {
    const changed = await this.fetch(this.since);
    if (changed && this.client.clock.now() - this.wholeAt > WHOLE_EVERY_MS) await this.fetch(0);
    return this.family();
  }

  private async fetch(since: number): Promise<boolean> {
    const { client } = this;
    const outside = [...this.issues.values()].flatMap((issue) => blockersOf(issue).map((blocker) => blocker.id));
    const known = [...new Set([this.epic, ...this.issues.keys(), ...outside])];
    const scope = { epic: this.epic, since: new Date(since).toISOString() };
    const askedAt = client.clock.now();
    const first = await client.ask(operations.changes, { ...scope, known });
    const next = client.answeredAt - (client.clock.now() - askedAt) - OVERLAP_MS;
    const issues = await drain((after) => client.ask(operations.moreIssues, { ...scope, known, after }), first.issues);
    const comments = await drain((after) => client.ask(operations.moreComments, { ...scope, after }), first.comments);
    for (const { id, labels, inverseRelations } of issues) {
      labels.nodes = await drain((after) => client.ask(operations.moreLabels, { id, after }), labels);
      inverseRelations.nodes = await drain(
        (after) => client.ask(operations.moreRelations, { id, after }),
        inverseRelations,
      );
    }

    if (since === 0) {
      this.issues.clear();
      this.comments.clear();
      this.wholeAt = client.clock.now();
    }
    for (const issue of issues) this.issues.set(issue.id, issue);
    for (const comment of comments) this.comments.set(comment.id, comment);
    this.since = next || 0;
    return issues.length + comments.length > 0;
  }

  private async family(): Promise<Family> {
    const epic = this.issues.get(this.epic);
    if (!epic || epic.trashed) throw new DroverError("usage", "The epic was deleted in Linear.", "Restore it there.");
    const children = [...this.issues.values()].filter((issue) => issue.parent?.id === this.epic && !issue.trashed);
    const inside = new Set(children.map((child) => child.id));
    const comments = new Map([epic, ...children].map((issue) => [issue.id, [] as Comment[]]));
    for (const comment of [...this.comments.values()].sort((a, b) => a.createdAt.localeCompare(b.createdAt))) {
      comments.get(comment.issue?.id ?? "")?.push(commentOf(comment));
    }
    const stages = new Map<string, Stage[]>();
    for (const team of new Set([epic, ...children].map((issue) => issue.team.id))) {
      stages.set(team, [...new Set((await this.workflows.of(team)).map(stageOf))]);
    }
    const issueOf = (issue: LinearIssue): Issue => ({
      id: issue.identifier,
      node: issue.id,
      home: issue.team.id,
      title: issue.title,
      description: issue.description ?? "",
      blockedBy: blockersOf(issue)
        .map((blocker) => this.issues.get(blocker.id) ?? blocker)
        .filter(
          ({ id, trashed, state }) => inside.has(id) || !(trashed || ["done", "cancelled"].includes(stageOf(state))),
        )
        .map((blocker) => blocker.identifier),
      priority: issue.priority || null,
      labels: issue.labels.nodes.map((label) => label.name.toLowerCase()),
      stage: stageOf(issue.state),
      stages: stages.get(issue.team.id) ?? [],
      source: issue.url,
      trusted: true,
      comments: comments.get(issue.id) ?? [],
    });
    children.sort((a, b) => a.number - b.number || a.identifier.localeCompare(b.identifier));
    return { epic: issueOf(epic), children: children.map(issueOf), closesTogether: true };
  }
}

function blockersOf(issue: LinearIssue): operations.Relation["issue"][] {
  return issue.inverseRelations.nodes.filter(({ type }) => type === "blocks").map((relation) => relation.issue);
}

/** A comment with no user came through an integration, such as e-mail or Slack, from someone outside the workspace. */
function commentOf({ id, body, createdAt, updatedAt, user }: LinearComment): Comment {
  const trusted = user !== null && (user.isMe || !user.app);
  return {
    id,
    body,
    createdAt,
    updatedAt,
    author: user?.displayName ?? "someone",
    trusted,
    editable: user?.isMe ?? false,
  };
}
