import { z } from "zod";
import type { Clock } from "../../clock.js";
import { GitLabClient } from "../../hosting/gitlab-client.js";
import { onStatus, path } from "../../hosting/rest-client.js";
import type { Comment, Family, Issue, IssueService, NewTicket, Stage } from "../hosted/contract.js";
import { digestOf, hasCopy, keyOf, stampLine } from "../hosted/stamp.js";
import { CANCELLED_LABELS, EPIC_LABEL, epicLabel, issue, linked } from "./issue.js";
import { EDGE_KEY, GitLabReader } from "./reader.js";

export class GitLabService implements IssueService {
  private readonly client: GitLabClient;
  private readonly reader: GitLabReader;

  constructor(config: { repo?: string; url?: string }, remoteUrl: string, clock: Clock) {
    this.client = new GitLabClient(config, remoteUrl, clock);
    this.reader = new GitLabReader(this.client);
  }

  /** An issue is an epic if a label names it. GitLab's filter by label minds the case, and its search does not. */
  async epics(label?: string): Promise<string[]> {
    const named = new Set((await this.labelsLike("epic::")).map((name) => Number(EPIC_LABEL.exec(name)?.[1])));
    const spellings = label
      ? (await this.labelsLike(label)).filter((name) => name.toLowerCase() === label)
      : [undefined];
    const epics = new Set<string>();
    for (const labels of named.size > 0 ? spellings : []) {
      const open = await this.client.list("/issues", issue, { labels, state: "opened", sort: "asc" });
      for (const { iid } of open) if (named.has(iid)) epics.add(`${iid}`);
    }
    return [...epics];
  }

  look(epic: string): Promise<Family> {
    return this.reader.look(epic);
  }

  /** GitLab makes a label that is missing. */
  async label({ id }: Issue, { add, remove }: { add: string[]; remove: string[] }): Promise<void> {
    await this.update(id, { add_labels: add, remove_labels: await this.spelt(id, remove) });
  }

  isLabelTrusted({ id }: Issue, label: string): Promise<boolean> {
    return this.reader.isLabelTrusted(id, label);
  }

  async move({ id }: Issue, stage: Stage): Promise<void> {
    const labels =
      stage === "cancelled"
        ? { add_labels: CANCELLED_LABELS.slice(0, 1) }
        : { remove_labels: await this.spelt(id, CANCELLED_LABELS) };
    await this.update(id, { state_event: stage === "waiting" ? "reopen" : "close", ...labels });
  }

  /** The free plan has no link that blocks, and two issues can have only one link. Then a comment says it. */
  async block(ticket: Issue, blocker: Issue): Promise<void> {
    const links = path`/issues/${ticket.id}/links`;
    const link = { target_project_id: blocker.home, target_issue_iid: blocker.id, link_type: "is_blocked_by" };
    const find = async (): Promise<unknown> =>
      (await this.client.get(links, linked.extend({ id: z.number() }).array())).find(
        ({ id, link_type }) => `${id}` === blocker.node && link_type === link.link_type,
      );
    const made = await this.client.rest
      .ensure(this.client.write("POST", links, link), z.unknown(), find)
      .catch(onStatus([400, 403, 409], undefined));
    if (made) return;
    const [key, line] = [`${EDGE_KEY}${blocker.id}`, `Blocked by #${blocker.id}`];
    await this.addComment(ticket, key, `${line}\n\n${stampLine({ key, digest: digestOf(line) })}`);
  }

  async addComment({ id }: Issue, _key: string, body: string): Promise<void> {
    const inside = path`/issues/${id}`;
    const find = async (): Promise<true | undefined> =>
      hasCopy(await this.reader.comments(await this.client.notes(inside)), body) || undefined;
    await this.client.rest.ensure(this.client.write("POST", `${inside}/notes`, { body }), z.unknown(), find);
  }

  async editComment({ id }: Issue, comment: Comment, body: string): Promise<void> {
    await this.client.rest.send(
      this.client.write("PUT", path`/issues/${id}/notes/${comment.id}`, { body }),
      z.unknown(),
    );
  }

  /** The issue and its label are one request, so a repeat finds it among the tickets. */
  async addChild({ id }: Issue, { key, title, description }: NewTicket): Promise<void> {
    const create = this.client.write("POST", "/issues", { title, description, labels: [epicLabel(id)] });
    const find = async (): Promise<unknown> =>
      (await this.reader.tickets(Number(id))).find((ticket) => keyOf(ticket) === key);
    await this.client.rest.ensure(create, z.unknown(), find);
  }

  async editDescription({ id }: Issue, edit: (description: string) => string): Promise<void> {
    const { rest, project } = this.client;
    const inside = path`/issues/${id}`;
    await rest.retry(async () => {
      const { description } = await rest.once({ method: "GET", path: project + inside }, issue);
      await rest.once(this.client.write("PUT", inside, { description: edit(description) }), z.unknown());
    });
  }

  async mention(person: string): Promise<string> {
    return person.includes("@") ? person : `@${person}`;
  }

  private async update(id: string, fields: Record<string, unknown>): Promise<void> {
    await this.client.rest.send(this.client.write("PUT", path`/issues/${id}`, fields), z.unknown());
  }

  /** Those of the labels that the issue has, as it spells them. */
  private async spelt(id: string, names: string[]): Promise<string[]> {
    if (names.length === 0) return [];
    const { labels } = await this.client.get(path`/issues/${id}`, issue);
    return labels.filter((label) => names.includes(label.toLowerCase()));
  }

  private async labelsLike(search: string): Promise<string[]> {
    return (await this.client.list("/labels", z.object({ name: z.string() }), { search })).map(({ name }) => name);
  }
}
