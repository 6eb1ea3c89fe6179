import { z } from "zod";
import type { Clock } from "../../clock.js";
import { CredentialsError } from "../../errors.js";
import { authored, GiteaClient, type GiteaConfig, PAGE } from "../../hosting/gitea-client.js";
import { onStatus, path, type RestRequest } from "../../hosting/rest-client.js";
import type { Comment, Family, Issue, IssueService, NewTicket, Stage } from "../hosted/contract.js";
import { commentFor, keyOf, stampOf } from "../hosted/stamp.js";
import { CANCELLED, EPIC, GiteaReader, hasLabel, idOf, label } from "./reader.js";

/** The body of a `label` event is "1" if the label was put on. */
const event = authored.extend({ type: z.string(), body: z.string(), label: label.nullable() });

export class GiteaService implements IssueService {
  private readonly client: GiteaClient;
  private readonly reader: GiteaReader;

  constructor(config: GiteaConfig, remoteUrl: string, clock: Clock) {
    this.client = new GiteaClient(config, remoteUrl, clock);
    this.reader = new GiteaReader(this.client);
  }

  async epics(name = EPIC): Promise<string[]> {
    const open = await this.reader.issues({ state: "open", labels: EPIC });
    return open
      .filter((each) => each.milestone && hasLabel(each, EPIC) && hasLabel(each, name) && !hasLabel(each, CANCELLED))
      .map(({ number }) => `${number}`)
      .reverse();
  }

  look(epic: string): Promise<Family> {
    return this.reader.look(epic);
  }

  async label({ id }: Issue, { add, remove }: { add: string[]; remove: string[] }): Promise<void> {
    const labels = [];
    for (const name of add) labels.push(await this.labelId(name));
    if (labels.length > 0) await this.write("POST", `${id}/labels`, { labels });
    if (remove.length === 0) return;
    for (const present of (await this.reader.issue(id)).labels)
      if (remove.includes(present.name)) await this.write("DELETE", `${id}/labels/${present.id}`);
  }

  /** An issue's template can put a label on for an author who has no rights. */
  async isLabelTrusted({ id }: Issue, name: string): Promise<boolean> {
    // Gitea takes hidden events out of a page after cutting it, so only the whole list can be trusted.
    const events = await this.client.list(`${this.client.repo}/issues/${id}/timeline`, event);
    const added = events.findLast((each) => each.type === "label" && each.body === "1" && each.label?.name === name);
    return added !== undefined && this.client.canWrite(added);
  }

  /** A cancelled issue whose blocker is open stays open, with its label. */
  async move(issue: Issue, stage: Stage): Promise<void> {
    const isCancelled = stage === "cancelled";
    await this.label(issue, isCancelled ? { add: [CANCELLED], remove: [] } : { add: [], remove: [CANCELLED] });
    const state = stage === "waiting" ? "open" : "closed";
    await this.write("PATCH", issue.id, { state }).catch(onStatus(isCancelled ? [412] : [], undefined));
  }

  async block({ id }: Issue, blocker: Issue): Promise<void> {
    const { owner, name: repo } = this.client;
    const ticket = await this.reader.issue(id);
    await this.ensure(`/${id}/dependencies`, { owner, repo, index: Number(blocker.id) }, async () =>
      (await this.reader.blockers(id)).find((each) => idOf(each, ticket) === blocker.id),
    );
  }

  addComment({ id }: Issue, key: string, body: string): Promise<void> {
    const digest = stampOf({ body, trusted: true })?.digest;
    return this.ensure(`/${id}/comments`, { body }, async () => {
      const found = commentFor({ comments: await this.reader.comments(id) }, key);
      return found && stampOf(found)?.digest === digest ? found : undefined;
    });
  }

  editComment(issue: Issue, { id }: Comment, body: string): Promise<void> {
    this.reader.forget(issue);
    return this.write("PATCH", `comments/${id}`, { body });
  }

  /** The issue and its milestone are one request, so a repeat finds it among the tickets. */
  async addChild({ id }: Issue, { key, title, description: body }: NewTicket): Promise<void> {
    const epic = await this.reader.issue(id);
    await this.ensure("", { title, body, milestone: epic.milestone?.id }, async () =>
      (await this.reader.tickets(epic)).find((each) => keyOf({ description: each.body }) === key),
    );
  }

  async editDescription({ id }: Issue, edit: (description: string) => string): Promise<void> {
    const route = `${this.client.repo}/issues/${id}`;
    await this.client.retry(async () => {
      const { body } = await this.client.once({ method: "GET", path: route }, z.object({ body: z.string() }));
      await this.client.once({ method: "PATCH", path: route, body: { body: edit(body) } }, z.unknown());
    });
  }

  async mention(person: string): Promise<string> {
    return person.includes("@") ? person : `@${person}`;
  }

  private async write(method: RestRequest["method"], place: string, body?: object): Promise<void> {
    await this.client.send({ method, path: `${this.client.repo}/issues/${place}`, body }, z.unknown());
  }

  private async ensure(place: string, body: object, find: () => Promise<unknown>): Promise<void> {
    await this.client.ensure({ method: "POST", path: `${this.client.repo}/issues${place}`, body }, z.unknown(), find);
  }

  /** The repository's label, else its organisation's, else a new one. Gitea would make a second of the same name. */
  private async labelId(name: string): Promise<number> {
    const own = `${this.client.repo}/labels`;
    const among = async (route: string): Promise<z.infer<typeof label> | undefined> =>
      (await this.client.list(route, label, PAGE)).find((each) => each.name === name);
    const shared = (): ReturnType<typeof among> =>
      among(path`/orgs/${this.client.owner}/labels`).catch((error: unknown) =>
        // A token need not have the scope for organisations, and the owner may be a person.
        error instanceof CredentialsError ? undefined : onStatus([404], undefined)(error),
      );
    const request = { method: "POST", path: own, body: { name, color: "#ededed" } } as const;
    return (await this.client.ensure(request, label, async () => (await among(own)) ?? shared())).id;
  }
}
