import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Kind, parse, type SelectionSetNode } from "graphql";
import {
  DROVER,
  MEMBER,
  type Reply,
  refusal,
  STRANGER,
  StandIn,
  type StoredComment,
  type StoredIssue,
} from "./stand-in.js";

const KEY = "lin_api_stand_in";
const UUID_V4 = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
const PAGE = 250;
const OK = { success: true };

/** Out of order on purpose: Linear sorts by `position` within a type. */
const STATES = [
  ["Duplicate", "duplicate", 0],
  ["Backlog", "backlog", 0],
  ["QA", "started", 9],
  ["Todo", "unstarted", 1],
  ["In Review", "started", 3],
  ["In Progress", "started", 2],
  ["Done", "completed", 4],
  ["Canceled", "canceled", 5],
] as const;

const iso = (ms: number) => new Date(ms).toISOString();

/** A stand-in for Linear's GraphQL API, with the teams ENG and OPS. It is not the real service. */
export class LinearStandIn extends StandIn {
  readonly env = { LINEAR_API_KEY: KEY };
  /** A null team is the workspace. */
  readonly labels: { id: string; name: string; team: string | null }[] = [];
  readonly trashed = new Set<string>();
  readonly projects = new Map<string, string>();
  /** The complexity of all queries so far, by Linear's formula. */
  points = 0;
  private readonly taken = new Set<string>();

  constructor() {
    super("linear.graphql");
  }

  get tracker() {
    return { kind: "linear", team: "ENG", url: `${this.url}/graphql` } as const;
  }

  protected identify(number: number, home = "ENG") {
    return { id: `${home}-${number}`, node: randomUUID(), home };
  }

  protected rateLimited(seconds: number): Reply {
    const headers = {
      "x-ratelimit-requests-remaining": "0",
      "x-ratelimit-requests-reset": String(Date.now() + seconds * 1000),
    };
    return {
      status: 400,
      headers,
      body: { errors: [{ message: "Rate limit exceeded", extensions: { code: "RATELIMITED" } }] },
    };
  }

  protected async serve(request: IncomingMessage, body: string): Promise<Reply> {
    if (request.headers.authorization !== KEY) {
      const errors = [
        { message: "Authentication required, not authenticated", extensions: { code: "AUTHENTICATION_ERROR" } },
      ];
      return { status: 401, body: { errors } };
    }
    const [definition] = parse(JSON.parse(body).query).definitions;
    const points = definition.kind === Kind.OPERATION_DEFINITION ? complexity(definition.selectionSet) : 0;
    if (points > 10_000) throw new Error(`A query of ${points} points is too complex`);
    this.points += Math.ceil(points);
    return { status: 200, body: await this.graphql(body, { ...this.queries(), ...this.mutations() }) };
  }

  private queries() {
    const filtered = (items: () => object[]) => (args) =>
      this.pages(PAGE, () =>
        items().filter((item) => matches(item, args.filter) && (args.includeArchived || !item.trashed)),
      )(args);
    const all = () => [...this.issues.values()].reverse();
    return {
      issue: ({ id }) => this.view(this.find(id)),
      issues: filtered(() => all().map((issue) => this.view(issue))),
      comments: filtered(() =>
        all().flatMap((issue) => issue.comments.map((it) => this.commentView(issue, it)).reverse()),
      ),
      workflowStates: filtered(() => ["ENG", "OPS"].flatMap((team) => STATES.map(([name]) => stateView(team, name)))),
      issueLabels: filtered(() => this.labels.map((label) => ({ ...label, team: label.team && teamView(label.team) }))),
      users: filtered(() => [MEMBER, DROVER].map(userView)),
    };
  }

  private mutations() {
    return {
      issueUpdate: ({ id, input }) => {
        const issue = this.find(id);
        const named = (labelId: string) => {
          const label = this.labels.find((each) => each.id === labelId && (each.team ?? issue.home) === issue.home);
          if (!label) throw new Error(`${labelId} is not a label of the issue's team`);
          return label.name;
        };
        if (input.removedLabelIds?.some((label) => !issue.labels.includes(named(label))))
          throw refusal("Label not on issue", { code: "INPUT_ERROR" });
        for (const label of input.addedLabelIds ?? []) this.addLabel(issue.id, named(label));
        for (const label of input.removedLabelIds ?? []) this.removeLabel(issue.id, named(label));
        if (input.description !== undefined) this.edit(issue.id, { description: this.store(input.description) });
        if (input.stateId) {
          const [team, state] = input.stateId.split("/");
          if (team !== issue.home) throw new Error(`${input.stateId} is not a state of the issue's team`);
          this.edit(issue.id, { state });
        }
        return OK;
      },
      issueCreate: ({ input }) => {
        const node = this.claim("Issue", input.id);
        const { title, teamId: home } = input;
        const parent = this.find(input.parentId).id;
        const id = this.addIssue({
          node,
          home,
          title,
          parent,
          description: this.store(input.description),
          state: "Backlog",
          author: DROVER,
        });
        if (input.projectId) this.projects.set(id, input.projectId);
        return OK;
      },
      issueRelationCreate: ({ input }) => {
        this.claim("IssueRelation", input.id);
        const blocked = this.find(input.relatedIssueId);
        this.edit(blocked.id, { blockedBy: [...blocked.blockedBy, this.find(input.issueId).id] });
        return OK;
      },
      issueLabelCreate: ({ input: { id, name, teamId } }) => {
        this.claim("IssueLabel", id);
        if (this.label(teamId, name)) throw refusal("duplicate label name", { code: "INPUT_ERROR" });
        this.labels.push({ id, name, team: teamId });
        return OK;
      },
      commentCreate: ({ input }) => {
        const id = this.claim("Comment", input.id);
        this.comment(this.find(input.issueId).id, this.store(input.body), DROVER, id);
        return OK;
      },
      commentUpdate: ({ id, input }) => {
        const comment = [...this.issues.values()].flatMap((issue) => issue.comments).find((each) => each.id === id);
        if (comment?.author !== DROVER) throw refusal("Only the author can edit a comment", { code: "FORBIDDEN" });
        Object.assign(comment, { body: this.store(input.body), updatedAt: this.now() });
        return OK;
      },
    };
  }

  private claim(entity: string, id: string) {
    if (!UUID_V4.test(id)) throw new Error(`${id} is not a version 4 UUID`);
    if (this.taken.has(id)) throw refusal(`conflict on insert of ${entity}`, { code: "INPUT_ERROR" });
    this.taken.add(id);
    return id;
  }

  /** Linear does not give back the Markdown that it was sent. */
  private store(markdown: string) {
    for (const [, byUrl, byName] of markdown.matchAll(/linear\.app\/\w+\/profiles\/([\w-]+)|(?<!\w)@([\w-]+)/g)) {
      this.pings.push(byUrl ?? byName);
    }
    return markdown.replace(/^- /gm, "* ").trim();
  }

  private find(id: string) {
    const issue = this.issues.get(id.toUpperCase()) ?? [...this.issues.values()].find(({ node }) => node === id);
    if (!issue) throw refusal("Entity not found: Issue", { code: "INPUT_ERROR" });
    return issue;
  }

  private label(team: string, name: string) {
    return this.labels.find((each) => each.name.toLowerCase() === name.toLowerCase() && (each.team ?? team) === team);
  }

  /** A label that a person typed exists from then on. */
  private labelOn(issue: StoredIssue, name: string) {
    if (!this.label(issue.home, name)) this.labels.push({ id: randomUUID(), name, team: issue.home });
    return this.label(issue.home, name);
  }

  private view(issue: StoredIssue) {
    const project = this.projects.get(issue.id);
    const relations = () => [
      ...issue.blockedBy.map((blocker) => ({ type: "blocks", issue: this.view(this.issue(blocker)) })),
      ...(issue.parent ? [{ type: "related", issue: this.view(this.issue(issue.parent)) }] : []),
    ];
    return {
      ...issue,
      id: issue.node,
      identifier: issue.id,
      description: issue.description || null,
      updatedAt: iso(issue.updatedAt),
      url: `${this.url}/issue/${issue.id}`,
      trashed: this.trashed.has(issue.id) || null,
      state: stateView(issue.home, issue.state),
      team: teamView(issue.home),
      project: project ? { id: project, name: project, slugId: project } : null,
      parent: issue.parent ? { id: this.issue(issue.parent).node } : null,
      children: this.pages(PAGE, () => this.children(issue.id)),
      labels: this.pages(PAGE, () => issue.labels.map((name) => this.labelOn(issue, name))),
      inverseRelations: this.pages(PAGE, relations),
    };
  }

  /** Someone outside the workspace comments through an integration, and has no user. */
  private commentView(issue: StoredIssue, { id, body, author, createdAt, updatedAt }: StoredComment) {
    const user = author === STRANGER ? null : userView(author);
    return { id, body, user, createdAt: iso(createdAt), updatedAt: iso(updatedAt), issue: this.view(issue) };
  }
}

function teamView(key: string) {
  return { id: key, key, name: `Team ${key}` };
}

function userView(name: string) {
  const url = `https://linear.app/example/profiles/${name}`;
  return { displayName: name, email: `${name}@example.com`, isMe: name === DROVER, app: false, url };
}

function stateView(team: string, wanted: string) {
  const [name, type, position] = STATES.find(([name]) => name === wanted) ?? [];
  return { id: `${team}/${name}`, name, type, position, team: teamView(team) };
}

function matches(value, filter = {}): boolean {
  return Object.entries<never>(filter).every(([key, wanted]) => {
    const collection = () => value({ first: PAGE });
    const comparators = {
      or: () => wanted.some((each) => matches(value, each)),
      eq: () => value === wanted,
      eqIgnoreCase: () => value.toLowerCase() === wanted.toLowerCase(),
      in: () => wanted.includes(value),
      nin: () => !wanted.includes(value),
      gt: () => value > wanted,
      length: () => matches(collection().totalCount, wanted),
      some: () => collection().nodes.some((node) => matches(node, wanted)),
    };
    return value != null && (comparators[key]?.() ?? matches(value[key], wanted));
  });
}

/** A property is 0.1 and an object 1, and a connection multiplies its nodes by its page size. */
function complexity(selections: SelectionSetNode, pageSize = 50): number {
  let points = 0;
  for (const field of selections.selections) {
    if (field.kind !== Kind.FIELD) continue;
    const first = field.arguments?.find((argument) => argument.name.value === "first")?.value;
    const inner = field.selectionSet
      ? 1 + complexity(field.selectionSet, first && "value" in first ? Number(first.value) : 50)
      : 0.1;
    points += field.name.value === "nodes" ? pageSize * inner : inner;
  }
  return points;
}
