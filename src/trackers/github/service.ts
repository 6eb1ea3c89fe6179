import type { Clock } from "../../clock.js";
import { gitHubAddress } from "../../hosting/github-address.js";
import { GitHubClient } from "../../hosting/github-client.js";
import { drain, type Operation, type Variables } from "../../hosting/graphql.js";
import type { Comment, Family, Issue, IssueService, NewTicket, Stage } from "../hosted/contract.js";
import { hasCopy, keyOf } from "../hosted/stamp.js";
import * as operations from "./operations.js";
import { GitHubReader } from "./reader.js";

export class GitHubService implements IssueService {
  private readonly client: GitHubClient;
  private readonly reader: GitHubReader;

  constructor(config: { repo?: string; url?: string }, remoteUrl: string, clock: Clock) {
    this.client = new GitHubClient(gitHubAddress(config, remoteUrl), clock);
    this.reader = new GitHubReader(this.client);
  }

  async epics(label?: string): Promise<string[]> {
    const open = await drain((after) => this.client.ask(operations.epics, { labels: label && [label], after }));
    return open.filter((issue) => issue.subIssuesSummary.total > 0).map((issue) => String(issue.number));
  }

  look(epic: string): Promise<Family> {
    return this.reader.look(epic);
  }

  async label(issue: Issue, { add, remove }: { add: string[]; remove: string[] }): Promise<void> {
    const added = [];
    for (const name of add) added.push(await this.labelId(issue.home, name));
    if (added.length > 0) await this.client.ask(operations.addLabels, { id: issue.node, labels: added });
    const removed = remove.flatMap((name) => this.reader.labelId(issue, name) ?? []);
    if (removed.length > 0) await this.client.ask(operations.removeLabels, { id: issue.node, labels: removed });
  }

  /** The triage role may set labels too. */
  async isLabelTrusted({ node: id }: Issue, label: string): Promise<boolean> {
    const events = await drain((after) => this.client.ask(operations.labellings, { id, after }));
    return this.client.canWrite(events.findLast((event) => event.label.name.toLowerCase() === label)?.actor ?? null);
  }

  async move({ node: id }: Issue, stage: Stage): Promise<void> {
    if (stage === "waiting") await this.client.ask(operations.reopen, { id });
    else await this.client.ask(operations.close, { id, reason: stage === "done" ? "COMPLETED" : "NOT_PLANNED" });
  }

  block({ node: id }: Issue, blocker: Issue): Promise<void> {
    return this.ensure(operations.block, { id, blocker: blocker.node }, async () => {
      const blockers = await drain((after) => this.client.ask(operations.blockers, { id, after }));
      return blockers.find((each) => each.id === blocker.node);
    });
  }

  addComment({ node: id }: Issue, _key: string, body: string): Promise<void> {
    const find = async (): Promise<true | undefined> => hasCopy(await this.reader.comments(id), body) || undefined;
    return this.ensure(operations.addComment, { id, body }, find);
  }

  async editComment(issue: Issue, { id }: Comment, body: string): Promise<void> {
    this.reader.forgetComments(issue);
    await this.client.ask(operations.editComment, { id, body });
  }

  /** The issue and its place under the epic are one request, so a repeat finds it among the sub-issues. */
  addChild({ node: id, home }: Issue, { key, title, description: body }: NewTicket): Promise<void> {
    return this.ensure(operations.addChild, { repository: home, parent: id, title, body }, async () => {
      const children = await drain((after) => this.client.ask(operations.childBodies, { id, after }));
      return children.find((child) => keyOf({ description: child.body }) === key);
    });
  }

  async editDescription({ node: id }: Issue, edit: (description: string) => string): Promise<void> {
    await this.client.retry(async () => {
      const body = edit(await this.client.once(operations.description, { id }));
      await this.client.once(operations.describe, { id, body });
    });
  }

  async mention(person: string): Promise<string> {
    return person.includes("@") ? person : `@${person}`;
  }

  /** Looks first as well: another process, or one that was killed, may have made it since the last look. */
  private async ensure(create: Operation<unknown>, variables: Variables, find: () => Promise<unknown>): Promise<void> {
    if (!(await find())) await this.client.create(create, variables, find);
  }

  private async labelId(id: string, name: string): Promise<string> {
    const find = () => this.client.ask(operations.labelNamed, { id, name });
    return (await find()) ?? this.client.create(operations.createLabel, { id, name }, find);
  }
}
