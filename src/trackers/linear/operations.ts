import { z } from "zod";
import { operation, PAGE_INFO, pageOf } from "../../hosting/graphql.js";

// Linear refuses a query above 10,000 points, and multiplies nested page sizes to count them. So nested pages are small.

const node = z.object({ id: z.string() });
const done = z.object({ success: z.literal(true) });
const written = z.record(z.string(), done);

const STATE = "state { name type }";
const state = z.object({ name: z.string(), type: z.string() });
export type State = z.infer<typeof state>;

const LABELS = `nodes { id name } ${PAGE_INFO}`;
const labels = pageOf(node.extend({ name: z.string() }));

const RELATIONS = `nodes { type issue { id identifier trashed ${STATE} } } ${PAGE_INFO}`;
const relation = z.object({
  type: z.string(),
  issue: node.extend({ identifier: z.string(), trashed: z.boolean().nullable(), state }),
});
export type Relation = z.infer<typeof relation>;

const issuesBy = (size: number): string => `issues(first: ${size}, after: $after, includeArchived: true, filter: {
  updatedAt: { gt: $since }, or: [{ id: { in: $known } }, { parent: { id: { eq: $epic } } }]
}) {
  nodes {
    id identifier number title description priority url trashed ${STATE} parent { id } team { id } project { id }
    labels(first: 10) { ${LABELS} }
    inverseRelations(first: 10) { ${RELATIONS} }
  }
  ${PAGE_INFO}
}`;
const issue = node.extend({
  identifier: z.string(),
  number: z.number(),
  title: z.string(),
  description: z.string().nullable(),
  priority: z.number(),
  url: z.string(),
  trashed: z.boolean().nullable(),
  state,
  parent: node.nullable(),
  team: node,
  project: node.nullable(),
  labels,
  inverseRelations: pageOf(relation),
});
export type LinearIssue = z.infer<typeof issue>;

const commentsBy = (size: number): string => `comments(first: ${size}, after: $after, includeArchived: true, filter: {
  updatedAt: { gt: $since }, issue: { or: [{ id: { eq: $epic } }, { parent: { id: { eq: $epic } } }] }
}) { nodes { id body createdAt updatedAt issue { id } user { displayName isMe app } } ${PAGE_INFO} }`;
const comment = node.extend({
  body: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  issue: node.nullable(),
  user: z.object({ displayName: z.string(), isMe: z.boolean(), app: z.boolean() }).nullable(),
});
export type LinearComment = z.infer<typeof comment>;

const SCAN = "$epic: ID!, $since: DateTimeOrDuration!, $after: String";

/** Asked at every re-scan, and charged by its page sizes however little it finds. */
export const changes = operation(
  `query Changes(${SCAN}, $known: [ID!]!) { ${issuesBy(10)} ${commentsBy(25)} }`,
  z.object({ issues: pageOf(issue), comments: pageOf(comment) }),
);

export const moreIssues = operation(
  `query MoreIssues(${SCAN}, $known: [ID!]!) { ${issuesBy(50)} }`,
  z.object({ issues: pageOf(issue) }).transform((it) => it.issues),
);

export const moreComments = operation(
  `query MoreComments(${SCAN}) { ${commentsBy(100)} }`,
  z.object({ comments: pageOf(comment) }).transform((it) => it.comments),
);

export const moreLabels = operation(
  `query MoreLabels($id: String!, $after: String) { issue(id: $id) { labels(first: 250, after: $after) { ${LABELS} } } }`,
  z.object({ issue: z.object({ labels }) }).transform((it) => it.issue.labels),
);

export const moreRelations = operation(
  `query MoreRelations($id: String!, $after: String) {
    issue(id: $id) { inverseRelations(first: 250, after: $after) { ${RELATIONS} } }
  }`,
  z.object({ issue: z.object({ inverseRelations: pageOf(relation) }) }).transform((it) => it.issue.inverseRelations),
);

const PLACE = "id identifier team { key name } project { id name slugId }";
const place = node.extend({
  identifier: z.string(),
  team: z.object({ key: z.string(), name: z.string() }),
  project: node.extend({ name: z.string(), slugId: z.string() }).nullable(),
});
export type Place = z.infer<typeof place>;

export const locate = operation(
  `query Locate($id: String!) { issue(id: $id) { ${PLACE} } }`,
  z.object({ issue: place }).transform((it) => it.issue),
);

const OPEN_IN_TEAM = `state: { type: { nin: ["completed", "canceled", "duplicate"] } },
  team: { or: [{ key: { eqIgnoreCase: $team } }, { name: { eqIgnoreCase: $team } }] }, children: { length: { gt: 0 } }`;
const places = z.object({ issues: pageOf(place) }).transform((it) => it.issues);

export const epics = operation(
  `query Epics($team: String!, $after: String) {
    issues(first: 250, after: $after, filter: { ${OPEN_IN_TEAM} }) { nodes { ${PLACE} } ${PAGE_INFO} }
  }`,
  places,
);

export const labelledEpics = operation(
  `query LabelledEpics($team: String!, $label: String!, $after: String) {
    issues(first: 250, after: $after, filter: { ${OPEN_IN_TEAM}, labels: { some: { name: { eqIgnoreCase: $label } } } }) {
      nodes { ${PLACE} } ${PAGE_INFO}
    }
  }`,
  places,
);

export const workflow = operation(
  `query Workflow($team: ID!, $after: String) {
    workflowStates(first: 250, after: $after, filter: { team: { id: { eq: $team } } }) {
      nodes { id name type position } ${PAGE_INFO}
    }
  }`,
  z
    .object({ workflowStates: pageOf(state.extend({ id: z.string(), position: z.number() })) })
    .transform((it) => it.workflowStates),
);

export const labelsNamed = operation(
  `query LabelsNamed($name: String!, $after: String) {
    issueLabels(first: 250, after: $after, filter: { name: { eqIgnoreCase: $name } }) {
      nodes { id team { id } } ${PAGE_INFO}
    }
  }`,
  z.object({ issueLabels: pageOf(node.extend({ team: node.nullable() })) }).transform((it) => it.issueLabels),
);

export const person = operation(
  `query Person($name: String!) {
    users(first: 1, filter: { or: [{ displayName: { eqIgnoreCase: $name } }, { email: { eqIgnoreCase: $name } }] }) {
      nodes { url }
    }
  }`,
  z.object({ users: z.object({ nodes: z.array(z.object({ url: z.string() })) }) }).transform((it) => it.users.nodes[0]),
);

export const description = operation(
  "query Description($id: String!) { issue(id: $id) { description } }",
  z.object({ issue: z.object({ description: z.string().nullable() }) }).transform((it) => it.issue.description ?? ""),
);

export const describe = operation(
  `mutation Describe($id: String!, $description: String!) {
    issueUpdate(id: $id, input: { description: $description }) { success }
  }`,
  written,
);

export const relabel = operation(
  `mutation Relabel($id: String!, $add: [String!]!, $remove: [String!]!) {
    issueUpdate(id: $id, input: { addedLabelIds: $add, removedLabelIds: $remove }) { success }
  }`,
  written,
);

export const move = operation(
  "mutation Move($id: String!, $state: String!) { issueUpdate(id: $id, input: { stateId: $state }) { success } }",
  written,
);

export const createLabel = operation(
  `mutation CreateLabel($id: String!, $name: String!, $team: String!) {
    issueLabelCreate(input: { id: $id, name: $name, teamId: $team }) { success }
  }`,
  written,
);

export const addComment = operation(
  `mutation AddComment($id: String!, $issue: String!, $body: String!) {
    commentCreate(input: { id: $id, issueId: $issue, body: $body, doNotSubscribeToIssue: true }) { success }
  }`,
  written,
);

export const editComment = operation(
  "mutation EditComment($id: String!, $body: String!) { commentUpdate(id: $id, input: { body: $body }) { success } }",
  written,
);

export const addChild = operation(
  `mutation AddChild($id: String!, $team: String!, $parent: String!, $project: String, $title: String!, $body: String!) {
    issueCreate(input: {
      id: $id, teamId: $team, parentId: $parent, projectId: $project, title: $title, description: $body
    }) { success }
  }`,
  written,
);

export const block = operation(
  `mutation Block($id: String!, $blocker: String!, $ticket: String!) {
    issueRelationCreate(input: { id: $id, issueId: $blocker, relatedIssueId: $ticket, type: blocks }) { success }
  }`,
  written,
);
