import { z } from "zod";
import type { Clock } from "../../clock.js";
import { DroverError } from "../../errors.js";
import { path } from "../../hosting/rest-client.js";
import type { Comment, Family, Issue, IssueService, NewTicket, Stage } from "../hosted/contract.js";
import { hasCopy, keyOf } from "../hosted/stamp.js";
import { Children } from "./children.js";
import { account, JiraClient, quoted } from "./client.js";
import { document } from "./read-document.js";
import { isBlocking, JiraReader } from "./reader.js";
import { status, Workflows } from "./workflows.js";
import { documentOf, edited, mentionOf } from "./write-document.js";

const outline = z.object({
  status,
  labels: z.array(z.string()).default([]),
  /** An epic's level is 1, a story's 0 and a subtask's -1. */
  issuetype: z.object({ id: z.string(), hierarchyLevel: z.number().default(0) }),
  subtasks: z.array(z.unknown()).default([]),
});
const outlined = z.object({ key: z.string(), fields: outline });
const OUTLINE = Object.keys(outline.shape);

export class JiraService implements IssueService {
  private readonly project: string;
  private readonly client: JiraClient;
  private readonly children: Children;
  private readonly workflows: Workflows;
  private readonly reader: JiraReader;

  constructor(config: { url: string; project: string }, clock: Clock) {
    this.project = config.project.toUpperCase();
    this.client = new JiraClient(config.url, this.project, clock);
    this.children = new Children(this.client, this.project);
    this.workflows = new Workflows(this.client);
    this.reader = new JiraReader(this.client, this.children, this.workflows, this.project);
  }

  /** An issue of the epics' level, or one with subtasks. What the search finds is checked against the issues. */
  async epics(label?: string): Promise<string[]> {
    // A search finds nothing, and says nothing, for a bad token or a project that is not there.
    await this.client.checkSignedIn();
    await this.workflows.typesOf(this.project);
    const labelled = label ? ` AND labels = ${quoted(label)}` : "";
    const found = await this.client.search(
      `project = ${quoted(this.project)} AND statusCategory != Done${labelled} ORDER BY key ASC`,
    );
    const ids = found.map(({ id }) => id);
    return (await this.client.issues(ids, OUTLINE, outlined))
      .filter(({ fields }) => fields.status.statusCategory.key !== "done")
      .filter(({ fields }) => fields.issuetype.hierarchyLevel === 1 || fields.subtasks.length > 0)
      .filter(({ fields }) => !label || fields.labels.some((each) => each.toLowerCase() === label))
      .map(({ key }) => key);
  }

  look(epic: string): Promise<Family> {
    return this.reader.look(epic);
  }

  async label(issue: Issue, { add, remove }: { add: string[]; remove: string[] }): Promise<void> {
    const present = remove.length > 0 ? (await this.outlineOf(issue)).labels : [];
    const labels = [
      ...add.map((name) => ({ add: name })),
      ...present.filter((name) => remove.includes(name.toLowerCase())).map((name) => ({ remove: name })),
    ];
    if (labels.length === 0) return;
    await this.client.rest.send(
      { method: "PUT", path: path`/issue/${issue.node}`, body: { update: { labels } } },
      z.unknown(),
    );
  }

  isLabelTrusted({ node }: Issue, label: string): Promise<boolean> {
    return this.reader.isLabelTrusted(node, label);
  }

  move({ id }: Issue, stage: Stage): Promise<void> {
    return this.workflows.move(id, stage);
  }

  /** Jira takes a repeated link for the first. In a request, the inward issue is the one that blocks. */
  async block(ticket: Issue, blocker: Issue): Promise<void> {
    const types = z.object({
      issueLinkTypes: z.array(z.object({ id: z.string(), name: z.string(), inward: z.string() })),
    });
    const type = (await this.client.rest.get("/issueLinkType", types)).issueLinkTypes.find(isBlocking);
    if (!type)
      throw new DroverError("failure", 'Jira has no type of link that reads "is blocked by".', "Add one there.");
    const body = { type: { id: type.id }, inwardIssue: { id: blocker.node }, outwardIssue: { id: ticket.node } };
    await this.client.rest.send({ method: "POST", path: "/issueLink", body }, z.unknown());
  }

  async addComment({ node }: Issue, _key: string, text: string): Promise<void> {
    const request = { method: "POST", path: path`/issue/${node}/comment`, body: { body: documentOf(text) } } as const;
    const find = async (): Promise<true | undefined> => hasCopy(await this.reader.comments(node), text) || undefined;
    await this.client.rest.ensure(request, z.unknown(), find);
  }

  async editComment({ node }: Issue, { id }: Comment, text: string): Promise<void> {
    const body = { body: documentOf(text) };
    await this.client.rest.send({ method: "PUT", path: path`/issue/${node}/comment/${id}`, body }, z.unknown());
  }

  async addChild(epic: Issue, { key, title, description }: NewTicket): Promise<void> {
    const fields = {
      project: { key: epic.home },
      parent: { id: epic.node },
      issuetype: { id: await this.typeUnder(epic) },
      summary: title,
      description: documentOf(description),
    };
    const find = async (): Promise<{ id: string } | undefined> => {
      const made = (await this.look(epic.id)).children.find((child) => keyOf(child) === key);
      return made && { id: made.node };
    };
    const request = { method: "POST", path: "/issue", body: { fields } } as const;
    this.children.add(epic.node, (await this.client.rest.ensure(request, z.object({ id: z.string() }), find)).id);
  }

  async editDescription({ node }: Issue, edit: (description: string) => string): Promise<void> {
    const { rest } = this.client;
    const issue = path`/issue/${node}`;
    await rest.retry(async () => {
      const described = z.object({ fields: z.object({ description: document }) });
      const { fields } = await rest.once({ method: "GET", path: issue, query: { fields: "description" } }, described);
      await rest.once(
        { method: "PUT", path: issue, body: { fields: { description: edited(fields.description, edit) } } },
        z.unknown(),
      );
    });
  }

  /** Jira's search matches the start of a name, and may hide addresses. What names no one person is left as it was typed. */
  async mention(person: string): Promise<string> {
    const query = person.replace(/^@/, "");
    const found = await this.client.rest.get("/user/search", account.array(), { query });
    const isAddress = query.includes("@");
    const [one, another] = found.filter(({ displayName, emailAddress }) =>
      isAddress
        ? (emailAddress || query).toLowerCase() === query.toLowerCase()
        : displayName?.toLowerCase() === query.toLowerCase(),
    );
    return one && !another ? mentionOf(one.accountId) : person;
  }

  private async outlineOf({ node }: Issue): Promise<z.infer<typeof outline>> {
    return (await this.client.rest.get(path`/issue/${node}`, outlined, { fields: OUTLINE.join() })).fields;
  }

  /** Under an epic a task, or else a story or any such type. Under anything else, a subtask. */
  private async typeUnder(epic: Issue): Promise<string> {
    const { issuetype: own } = await this.outlineOf(epic);
    const types = (await this.workflows.typesOf(epic.home)).filter(
      ({ id, subtask }) => id !== own.id && subtask === own.hierarchyLevel < 1,
    );
    const type = types.find(({ name }) => name === "Task") ?? types.find(({ name }) => name === "Story") ?? types[0];
    if (type) return type.id;
    throw new DroverError(
      "failure",
      `${epic.home} has no type of issue that can go under ${epic.id}.`,
      "Add one in Jira.",
    );
  }
}
