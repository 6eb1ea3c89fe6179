import { z } from "zod";
import { ACTOR, actor } from "../../hosting/github-client.js";
import { type Operation, operation, PAGE_INFO, pageOf } from "../../hosting/graphql.js";

const node = z.object({ id: z.string() });

const REFERENCE = "id number state repository { id nameWithOwner }";
const reference = node.extend({
  number: z.number(),
  state: z.enum(["OPEN", "CLOSED"]),
  repository: node.extend({ nameWithOwner: z.string() }),
});
export type Reference = z.infer<typeof reference>;

const LABELS = `nodes { id name } ${PAGE_INFO}`;
const labels = pageOf(node.extend({ name: z.string() }));
const BLOCKERS = `nodes { ${REFERENCE} } ${PAGE_INFO}`;

// A page holds as many labels, blockers and sub-issues as an issue can have, so that a look is one request.
const ISSUE = `${REFERENCE} title body url stateReason updatedAt lastEditedAt author ${ACTOR} editor ${ACTOR}
  timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { createdAt actor ${ACTOR} } } }
  labels(first: 100) { ${LABELS} }
  blockedBy(first: 50) { ${BLOCKERS} }
  comments(last: 1) { totalCount nodes { id updatedAt } }`;
const issue = reference.extend({
  title: z.string(),
  body: z.string(),
  url: z.string(),
  stateReason: z.string().nullable(),
  updatedAt: z.string(),
  author: actor,
  editor: actor,
  lastEditedAt: z.string().nullable(),
  timelineItems: z.object({ nodes: z.array(z.object({ createdAt: z.string(), actor }).nullable()) }),
  labels,
  blockedBy: pageOf(reference),
  comments: z.object({ totalCount: z.number(), nodes: z.array(node.extend({ updatedAt: z.string() }).nullable()) }),
});
export type GitHubIssue = z.infer<typeof issue>;

export const family = operation(
  `query Family($owner: String!, $repo: String!, $number: Int!, $after: String) {
    repository(owner: $owner, name: $repo) {
      issue(number: $number) { ${ISSUE} subIssues(first: 100, after: $after) { nodes { ${ISSUE} } ${PAGE_INFO} } }
    }
  }`,
  z
    .object({ repository: z.object({ issue: issue.extend({ subIssues: pageOf(issue) }) }) })
    .transform((it) => it.repository.issue),
);

function onIssue<T>(name: string, fields: string, shape: z.ZodType<T>): Operation<T> {
  return operation(
    `query ${name}($id: ID!${fields.includes("$after") ? ", $after: String" : ""}) { node(id: $id) { ... on Issue { ${fields} } } }`,
    z.object({ node: shape }).transform((it) => it.node),
  );
}

export const moreLabels = onIssue(
  "MoreLabels",
  `labels(first: 100, after: $after) { ${LABELS} }`,
  z.object({ labels }).transform((it) => it.labels),
);

export const labellings = onIssue(
  "Labellings",
  `timelineItems(first: 100, after: $after, itemTypes: [LABELED_EVENT]) {
    nodes { ... on LabeledEvent { label { name } actor ${ACTOR} } } ${PAGE_INFO}
  }`,
  z
    .object({ timelineItems: pageOf(z.object({ label: z.object({ name: z.string() }), actor })) })
    .transform((it) => it.timelineItems),
);

export const blockers = onIssue(
  "Blockers",
  `blockedBy(first: 50, after: $after) { ${BLOCKERS} }`,
  z.object({ blockedBy: pageOf(reference) }).transform((it) => it.blockedBy),
);

export const childBodies = onIssue(
  "ChildBodies",
  `subIssues(first: 100, after: $after) { nodes { body } ${PAGE_INFO} }`,
  z.object({ subIssues: pageOf(z.object({ body: z.string() })) }).transform((it) => it.subIssues),
);

export const description = onIssue(
  "Description",
  "body",
  z.object({ body: z.string() }).transform((it) => it.body),
);

const COMMENTS = `nodes { id body createdAt updatedAt viewerDidAuthor author ${ACTOR} } ${PAGE_INFO}`;
const comment = node.extend({
  body: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  viewerDidAuthor: z.boolean(),
  author: actor,
});
export type GitHubComment = z.infer<typeof comment>;

export const comments = onIssue(
  "Comments",
  `comments(first: 100, after: $after) { ${COMMENTS} }`,
  z.object({ comments: pageOf(comment) }).transform((it) => it.comments),
);

export const commentsOfMany = operation(
  `query CommentsOfMany($ids: [ID!]!) { nodes(ids: $ids) { ... on Issue { id comments(first: 50) { ${COMMENTS} } } } }`,
  z.object({ nodes: z.array(node.extend({ comments: pageOf(comment) })) }).transform((it) => it.nodes),
);

export const epics = operation(
  `query Epics($owner: String!, $repo: String!, $labels: [String!], $after: String) {
    repository(owner: $owner, name: $repo) {
      issues(states: [OPEN], labels: $labels, first: 100, after: $after) {
        nodes { number subIssuesSummary { total } } ${PAGE_INFO}
      }
    }
  }`,
  z
    .object({
      repository: z.object({
        issues: pageOf(z.object({ number: z.number(), subIssuesSummary: z.object({ total: z.number() }) })),
      }),
    })
    .transform((it) => it.repository.issues),
);

export const labelNamed = operation(
  "query LabelNamed($id: ID!, $name: String!) { node(id: $id) { ... on Repository { label(name: $name) { id } } } }",
  z.object({ node: z.object({ label: node.nullable() }) }).transform((it) => it.node.label?.id),
);

export const createLabel = operation(
  `mutation CreateLabel($id: ID!, $name: String!) {
    createLabel(input: { repositoryId: $id, name: $name, color: "ededed" }) { label { id } }
  }`,
  z.object({ createLabel: z.object({ label: node }) }).transform((it) => it.createLabel.label.id),
);

function mutation(name: string, variables: string, call: string): Operation<unknown> {
  return operation(`mutation ${name}(${variables}) { ${call} { clientMutationId } }`, z.unknown());
}

export const addLabels = mutation(
  "AddLabels",
  "$id: ID!, $labels: [ID!]",
  "addLabelsToLabelable(input: { labelableId: $id, labelIds: $labels })",
);

export const removeLabels = mutation(
  "RemoveLabels",
  "$id: ID!, $labels: [ID!]!",
  "removeLabelsFromLabelable(input: { labelableId: $id, labelIds: $labels })",
);

export const close = mutation(
  "Close",
  "$id: ID!, $reason: IssueClosedStateReason!",
  "closeIssue(input: { issueId: $id, stateReason: $reason })",
);

export const reopen = mutation("Reopen", "$id: ID!", "reopenIssue(input: { issueId: $id })");

export const describe = mutation(
  "Describe",
  "$id: ID!, $body: String!",
  "updateIssue(input: { id: $id, body: $body })",
);

export const addComment = mutation(
  "AddComment",
  "$id: ID!, $body: String!",
  "addComment(input: { subjectId: $id, body: $body })",
);

export const editComment = mutation(
  "EditComment",
  "$id: ID!, $body: String!",
  "updateIssueComment(input: { id: $id, body: $body })",
);

export const addChild = mutation(
  "AddChild",
  "$repository: ID!, $parent: ID!, $title: String!, $body: String!",
  "createIssue(input: { repositoryId: $repository, parentIssueId: $parent, title: $title, body: $body })",
);

export const block = mutation(
  "Block",
  "$id: ID!, $blocker: ID!",
  "addBlockedBy(input: { issueId: $id, blockingIssueId: $blocker })",
);
