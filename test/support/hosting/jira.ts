import type { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { checkDocument, type Node, nodesIn, shownOf, typedIn } from "./jira-documents.js";
import { type Given, Refusal, RestStandIn, type Routes } from "./rest-stand-in.js";
import { DROVER, MEMBER, STRANGER, type StoredComment, type StoredIssue } from "./stand-in.js";

const [EMAIL, TOKEN] = ["drover@example.com", "jira-stand-in-token"];
const CATEGORIES = {
  Todo: "new",
  Blocked: "indeterminate",
  "In Progress": "indeterminate",
  "In Review": "indeterminate",
  Done: "done",
  Canceled: "done",
};
const PRIORITIES = ["Highest", "High", "Medium", "Low", "Lowest"];
const TYPES = [
  { id: "1", name: "Epic", subtask: false },
  { id: "2", name: "Bug", subtask: false },
  { id: "3", name: "Task", subtask: false },
  { id: "4", name: "Subtask", subtask: true },
];
const RESOLUTIONS = [
  { id: "1", name: "Won't Do" },
  { id: "2", name: "Done" },
];
const BLOCKS = { id: "10000", name: "Blocks", inward: "is blocked by" };
const VALUE = String.raw`"((?:[^"\\]|\\.)*)"`;
const QUERY = new RegExp(
  `^(project|parent) = ${VALUE}( AND statusCategory != Done)?(?: AND labels = ${VALUE})? ORDER BY key (ASC|DESC)$`,
);

const refused = (status: number, message: string, headers?: Record<string, string>) =>
  new Refusal(status, { errorMessages: [message], errors: {} }, headers);
const timeOf = (ms: number) => new Date(ms).toISOString().replace("Z", "+0000");

/**
 * A stand-in for Jira Cloud. It is not the real service. Its search never sees an issue that Drover made until
 * `reindex`, and sees no change at all after `freezeSearch`.
 */
export class JiraStandIn extends RestStandIn {
  readonly env = { JIRA_EMAIL: EMAIL, JIRA_API_TOKEN: TOKEN };
  /** Who can be given the project's issues. */
  readonly members = [DROVER, MEMBER];
  /** The accounts that are not people's: `app` or `customer`. */
  readonly accountTypes: Record<string, string> = {};
  /** The statuses that each leads to. Without it, any leads to any. */
  workflow: Record<string, string[]> | undefined;
  asksResolution = false;
  readonly resolutions = new Map<string, string>();
  /** Issues of the level of a story, whose children are subtasks. */
  readonly stories = new Set<string>();
  /** Issues that a read of many gives an error for, once each. */
  readonly unreadable = new Set<string>();
  private readonly documents = new Map<object, { text: string; blocks: Node[] }>();
  private readonly history: {
    id: string;
    issue: string;
    by: string;
    fieldId: string;
    fromString: string;
    toString: string;
  }[] = [];
  private readonly unindexed = new Set<string>();
  private frozen: StoredIssue[] | undefined;

  constructor() {
    super("jira");
  }

  get tracker() {
    return { kind: "jira", url: this.url, project: "ENG" } as const;
  }

  freezeSearch() {
    this.frozen = structuredClone([...this.issues.values()]);
  }

  reindex() {
    this.frozen = undefined;
    this.unindexed.clear();
  }

  /** An issue's description, or a comment, in Atlassian's document format. */
  blocksOf(holder: StoredIssue | StoredComment) {
    const text = "body" in holder ? holder.body : holder.description;
    const known = this.documents.get(holder);
    return known?.text === text ? known.blocks : typedIn(text);
  }

  describe(id: string, blocks: Node[], editor = MEMBER) {
    const text = shownOf(blocks);
    this.edit(id, { description: text, editor });
    this.documents.set(this.issue(id), { text, blocks });
  }

  override edit(id: string, fields: Partial<StoredIssue>) {
    const { labels, updatedAt } = this.issue(id);
    const record = (fieldId: string, by = MEMBER, from = "", to = "") =>
      this.history.push({ id: `${this.history.length + 1}`, issue: id, by, fieldId, fromString: from, toString: to });
    if (fields.description !== undefined) record("description", fields.editor);
    if (fields.title) record("summary", fields.renamed?.by);
    const added = fields.labels?.find((label) => !labels.includes(label)) ?? "";
    if (fields.labels) record("labels", fields.labellers?.[added], labels.join(" "), fields.labels.join(" "));
    super.edit(id, fields);
    this.issue(id).updatedAt = Math.max(this.now(), updatedAt + 1);
  }

  override comment(issue: string, body: string, author = MEMBER) {
    super.comment(issue, body, author, this.newId("1").replace("_", ""));
    this.edit(issue, {});
  }

  protected identify(number: number, home = "ENG") {
    return { id: `${home}-${number}`, node: `${10_000 + number}`, home };
  }

  protected override nextNumber() {
    return Math.max(0, ...[...this.issues.values()].map(({ number }) => number)) + 1;
  }

  /** With a bad token, Jira answers as it would a visitor. */
  protected admit({ headers }: IncomingMessage, route: string) {
    if (headers.authorization === `Basic ${btoa(`${EMAIL}:${TOKEN}`)}`) return undefined;
    if (route === "POST /search/jql" || route === "POST /issue/bulkfetch") return { issues: [] };
    throw refused(route === "GET /myself" ? 401 : 404, "Not for you.", {
      "x-seraph-loginreason": "AUTHENTICATED_FAILED",
    });
  }

  protected routes(): Routes {
    const of = ({ issueIdOrKey }: Given) => {
      const issue = this.find(issueIdOrKey);
      if (!issue) throw refused(404, "Issue does not exist or you do not have permission to see it.");
      return issue;
    };
    return {
      "GET /myself": () => this.accountView(DROVER),
      "GET /user/search": ({ query }) =>
        [MEMBER, `${MEMBER}-two`, STRANGER]
          .filter((name) => `${name}@example.com`.startsWith(query))
          .map((name) => this.accountView(name)),
      "GET /user/assignable/search": ({ accountId }) =>
        this.members.map((name) => this.accountView(name)).filter((each) => each.accountId === accountId),
      "GET /project/{projectIdOrKey}/statuses": ({ projectIdOrKey }) => {
        if (!["ENG", "OPS"].includes(projectIdOrKey))
          throw refused(404, `No project could be found with key '${projectIdOrKey}'.`);
        return TYPES.map((type) => ({ ...type, statuses: Object.keys(this.workflow ?? CATEGORIES).map(statusView) }));
      },
      "POST /search/jql": (given) => this.search(given),
      "POST /issue/bulkfetch": ({ issueIdsOrKeys, fields }) => {
        if (issueIdsOrKeys.length > 100) throw refused(400, "At most 100 issues can be fetched at once.");
        const found = [...this.issues.values()].filter(
          ({ id, node }) => issueIdsOrKeys.includes(id) || issueIdsOrKeys.includes(node),
        );
        const failed = found.filter(({ id }) => fields.includes("summary") && this.unreadable.delete(id));
        return {
          issues: found.filter((issue) => !failed.includes(issue)).map((issue) => this.issueView(issue, fields)),
          issueErrors: failed.map(({ node }) => ({ id: node, errorMessage: "Try again." })),
        };
      },
      "POST /changelog/bulkfetch": ({ issueIdsOrKeys, fieldIds, nextPageToken }) => {
        const all = this.history.filter(
          ({ issue, fieldId }) => issueIdsOrKeys.includes(this.issues.get(issue)?.node) && fieldIds.includes(fieldId),
        );
        const { items, ...next } = this.slice(all, nextPageToken, 1000);
        const issueChangeLogs = items.map(({ id, issue, by, ...item }) => ({
          issueId: this.issue(issue).node,
          changeHistories: [{ id, author: this.accountView(by), items: [item] }],
        }));
        return { issueChangeLogs, ...next };
      },
      "POST /issue": ({ fields }) => this.create(fields),
      "GET /issue/{issueIdOrKey}": (given) => this.issueView(of(given), given.fields.split(",")),
      "PUT /issue/{issueIdOrKey}": (given) => {
        const issue = of(given);
        if (given.fields) this.describe(issue.id, this.accept(given.fields.description, this.blocksOf(issue)), DROVER);
        for (const { add, remove } of given.update?.labels ?? []) {
          if (/\s/.test(add ?? "")) throw refused(400, "A label cannot contain spaces.");
          if (add) this.addLabel(issue.id, add, DROVER);
          else this.removeLabel(issue.id, remove);
        }
      },
      "GET /issue/{issueIdOrKey}/comment": (given) =>
        this.threadView(of(given), given.startAt, Math.min(given.maxResults, 100)),
      "POST /issue/{issueIdOrKey}/comment": (given) => {
        const [issue, blocks] = [of(given), this.accept(given.body)];
        this.comment(issue.id, "", DROVER);
        return this.rewrite(issue, issue.comments.at(-1) as StoredComment, blocks);
      },
      "PUT /issue/{issueIdOrKey}/comment/{id}": (given) => {
        const comment = of(given).comments.find(({ id }) => id === given.id);
        if (comment?.author !== DROVER) throw refused(400, "You do not have the permission to edit this comment.");
        return this.rewrite(of(given), comment, this.accept(given.body, this.blocksOf(comment)));
      },
      "GET /issue/{issueIdOrKey}/transitions": (given) => ({
        transitions: this.waysFrom(of(given)).map((name) => ({
          id: name,
          to: statusView(name),
          fields: this.asks(name) ? { resolution: { allowedValues: RESOLUTIONS } } : {},
        })),
      }),
      "POST /issue/{issueIdOrKey}/transitions": (given) => {
        const [issue, { transition, fields }] = [of(given), given];
        if (!this.waysFrom(issue).includes(transition.id))
          throw refused(400, "The transition is not valid for this issue.");
        if (this.asks(transition.id) !== Boolean(fields))
          throw refused(400, "The resolution is required, or not on the screen.");
        if (fields) this.resolutions.set(issue.id, RESOLUTIONS[fields.resolution.id - 1].name);
        this.edit(issue.id, { state: transition.id });
      },
      "GET /issueLinkType": () => ({
        issueLinkTypes: [{ id: "10001", name: "Cloners", inward: "is cloned by" }, BLOCKS],
      }),
      "POST /issueLink": ({ type, inwardIssue, outwardIssue }) => {
        const [blocker, ticket] = [inwardIssue, outwardIssue].map(({ id }) => of({ issueIdOrKey: id }));
        if (type.id === BLOCKS.id) this.edit(ticket.id, { blockedBy: [...new Set([...ticket.blockedBy, blocker.id])] });
      },
    };
  }

  private find(idOrKey: string) {
    return [...this.issues.values()].find(({ id, node }) => id === idOrKey || node === idOrKey);
  }

  /** It knows only the forms of query that Drover means to send. */
  private search({ jql, maxResults, nextPageToken }: Given) {
    const [, field, value, isOpenOnly, label, order] = QUERY.exec(jql) ?? [];
    if (!field) throw new Error(`The stand-in cannot read the query ${jql}`);
    const [scope, wanted] = [value, label].map((text) => text?.replace(/\\(.)/g, "$1").toLowerCase());
    const found = (this.frozen ?? [...this.issues.values()])
      .filter(
        ({ id, home, parent }) =>
          !this.unindexed.has(id) && (field === "project" ? home : parent)?.toLowerCase() === scope,
      )
      .filter(({ state }) => !isOpenOnly || CATEGORIES[state] !== "done")
      .filter(({ labels }) => !wanted || labels.some((each) => each.toLowerCase() === wanted));
    const { items, ...next } = this.slice(
      order === "ASC" ? found : found.toReversed(),
      nextPageToken,
      Math.min(maxResults, 5000),
    );
    return { issues: items.map(({ id, node }) => ({ id: node, key: id })), ...next };
  }

  private slice<T>(all: T[], token: string | undefined, most: number) {
    const start = Number(atob(token ?? ""));
    const end = start + Math.min(most, this.pageSize);
    return { items: all.slice(start, end), ...(end < all.length && { nextPageToken: btoa(`${end}`) }) };
  }

  private create({ project, parent, issuetype, summary, description }: Given) {
    const epic = this.find(parent.id) as StoredIssue;
    if (issuetype.id !== (this.stories.has(epic.id) ? "4" : "3"))
      throw refused(400, "The parent is not of the right level.");
    if (summary.length > 255 || summary.includes("\n"))
      throw refused(400, "The summary must be one line of less than 255 characters.");
    const blocks = this.accept(description);
    const key = this.addIssue({
      home: project.key,
      parent: epic.id,
      title: summary,
      author: DROVER,
      description: shownOf(blocks),
    });
    this.documents.set(this.issue(key), { text: shownOf(blocks), blocks });
    this.unindexed.add(key);
    return { id: this.issue(key).node, key };
  }

  /** Blocks that were there before are people's, and are not checked again. */
  private accept(document: { content: Node[] }, before: Node[] = []) {
    if (JSON.stringify(document).length > 32_767) throw refused(400, "CONTENT_LIMIT_EXCEEDED");
    const added = document.content.filter((block) => !before.some((old) => isDeepStrictEqual(old, block)));
    checkDocument({ ...document, content: added });
    for (const { type, attrs } of nodesIn(added))
      if (type === "mention") this.pings.push(`${attrs?.id}`.replace("712020:", ""));
    return document.content;
  }

  private rewrite(issue: StoredIssue, comment: StoredComment, blocks: Node[]) {
    Object.assign(comment, { body: shownOf(blocks), updatedAt: this.now() });
    this.documents.set(comment, { text: comment.body, blocks });
    this.edit(issue.id, {});
    return this.commentView(comment);
  }

  private waysFrom({ state }: StoredIssue) {
    return this.workflow?.[state] ?? Object.keys(CATEGORIES);
  }

  private asks(status: string) {
    return this.asksResolution && CATEGORIES[status] === "done";
  }

  private accountView(name: string) {
    return { accountId: `712020:${name}`, accountType: this.accountTypes[name] ?? "atlassian", displayName: name };
  }

  private commentView(comment: StoredComment) {
    const author = this.accountView(comment.author);
    const body = { type: "doc", version: 1, content: this.blocksOf(comment) };
    return {
      id: comment.id,
      author,
      updateAuthor: author,
      body,
      created: timeOf(comment.createdAt),
      updated: timeOf(comment.updatedAt),
    };
  }

  private threadView({ comments }: StoredIssue, start: number, most: number) {
    const page = comments.slice(start, start + Math.min(most, this.pageSize));
    return { comments: page.map((comment) => this.commentView(comment)), total: comments.length };
  }

  private issueView(issue: StoredIssue, wanted: string[]) {
    const brief = ({ id, node, state }: StoredIssue) => ({ id: node, key: id, fields: { status: statusView(state) } });
    const isStory = this.stories.has(issue.id);
    const fields = {
      summary: () => issue.title,
      description: () => (issue.description ? { type: "doc", version: 1, content: this.blocksOf(issue) } : null),
      labels: () => issue.labels,
      status: () => statusView(issue.state),
      resolution: () => RESOLUTIONS.find(({ name }) => name === this.resolutions.get(issue.id)) ?? null,
      priority: () => (issue.priority ? { name: PRIORITIES[issue.priority - 1] } : null),
      issuetype: () => (!isStory && !issue.parent ? { id: "1", hierarchyLevel: 1 } : { id: "3", hierarchyLevel: 0 }),
      project: () => ({ key: issue.home }),
      parent: () => issue.parent && { id: this.issue(issue.parent).node },
      subtasks: () => (isStory ? this.children(issue.id).map(brief) : []),
      issuelinks: () => [
        ...issue.blockedBy.map((id) => ({ type: BLOCKS, inwardIssue: brief(this.issue(id)) })),
        ...[...this.issues.values()]
          .filter(({ blockedBy }) => blockedBy.includes(issue.id))
          .map((other) => ({ type: BLOCKS, outwardIssue: brief(other) })),
      ],
      creator: () => this.accountView(issue.author),
      updated: () => timeOf(issue.updatedAt),
      comment: () => this.threadView(issue, 0, 20),
    };
    const given = wanted.filter((name) => name !== "key").map((name) => [name, fields[name]()]);
    return { id: issue.node, key: issue.id, fields: Object.fromEntries(given) };
  }
}

function statusView(name: string) {
  return { id: name, name, statusCategory: { key: CATEGORIES[name] } };
}
