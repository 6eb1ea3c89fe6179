import { z } from "zod";
import { ACTOR, actor } from "../../hosting/github-client.js";
import { type Operation, operation, PAGE_INFO, pageOf } from "../../hosting/graphql.js";

const link = z.object({ id: z.string(), number: z.number(), url: z.string() });
const state = z.enum(["OPEN", "CLOSED", "MERGED"]);
const owner = z.object({ login: z.string() }).nullable();

function inRepository<T>(shape: z.ZodType<T>): z.ZodType<T> {
  return z.object({ repository: shape }).transform(({ repository }) => repository);
}

function inPullRequest<T>(shape: z.ZodType<T>): z.ZodType<T> {
  return inRepository(z.object({ pullRequest: shape })).transform(({ pullRequest }) => pullRequest);
}

function pullRequestQuery(name: string, fields: string): string {
  return `query ${name}($owner: String!, $repo: String!, $number: Int!${fields.includes("$after") ? ", $after: String" : ""}) {
    repository(owner: $owner, name: $repo) { pullRequest(number: $number) { ${fields} } }
  }`;
}

export const findPullRequests = operation(
  `query FindPullRequests($owner: String!, $repo: String!, $branch: String!, $base: String!, $after: String) {
    repository(owner: $owner, name: $repo) {
      id
      pullRequests(headRefName: $branch, baseRefName: $base, states: [OPEN], first: 100, after: $after) {
        nodes { id number url body isCrossRepository headRepositoryOwner { login } } ${PAGE_INFO}
      }
    }
  }`,
  inRepository(
    z.object({
      id: z.string(),
      pullRequests: pageOf(
        link.extend({
          body: z.string(),
          isCrossRepository: z.boolean(),
          headRepositoryOwner: owner,
        }),
      ),
    }),
  ),
);

export const createPullRequest = operation(
  `mutation CreatePullRequest($repository: ID!, $head: String!, $base: String!, $title: String!, $body: String!) {
    createPullRequest(input: {
      repositoryId: $repository, headRefName: $head, baseRefName: $base, title: $title, body: $body
    }) { pullRequest { id number url } }
  }`,
  z.object({ createPullRequest: z.object({ pullRequest: link }) }).transform((it) => it.createPullRequest.pullRequest),
);

export const updatePullRequest = operation(
  `mutation UpdatePullRequest($id: ID!, $body: String!) {
    updatePullRequest(input: { pullRequestId: $id, body: $body }) { clientMutationId }
  }`,
  z.unknown(),
);

export const closePullRequest = operation(
  `mutation ClosePullRequest($id: ID!) { closePullRequest(input: { pullRequestId: $id }) { clientMutationId } }`,
  z.unknown(),
);

export const commentOnPullRequest = operation(
  `mutation CommentOnPullRequest($id: ID!, $body: String!) {
    addComment(input: { subjectId: $id, body: $body }) { clientMutationId }
  }`,
  z.unknown(),
);

export const conversation = operation(
  pullRequestQuery(
    "Conversation",
    `id state comments(first: 100, after: $after) { nodes { body viewerDidAuthor } ${PAGE_INFO} }`,
  ),
  inPullRequest(
    z.object({ id: z.string(), state, comments: pageOf(z.object({ body: z.string(), viewerDidAuthor: z.boolean() })) }),
  ),
);

const REVIEWS = `nodes { id state body lastEditedAt author ${ACTOR} commit { oid } } ${PAGE_INFO}`;
const remark = z.object({
  id: z.string(),
  state: z.string(),
  body: z.string(),
  lastEditedAt: z.string().nullable(),
  author: actor,
});
export type Remark = z.infer<typeof remark>;
const reviews = pageOf(remark.extend({ commit: z.object({ oid: z.string() }).nullable() }));

const THREAD_COMMENTS = `nodes { id state body lastEditedAt author ${ACTOR} } ${PAGE_INFO}`;
const THREADS = `nodes { id isResolved path line comments(first: 20) { ${THREAD_COMMENTS} } } ${PAGE_INFO}`;
const threads = pageOf(
  z.object({
    id: z.string(),
    isResolved: z.boolean(),
    path: z.string(),
    line: z.number().nullable(),
    comments: pageOf(remark),
  }),
);

const reviewed = link.extend({
  state,
  headRefOid: z.string(),
  latestOpinionatedReviews: reviews,
  reviewThreads: threads,
});
export type Reviewed = z.infer<typeof reviewed>;

/** Each by an alias of its own: GitHub charges a list for its page size, however few it holds. */
export function pullRequests(numbers: number[]): Operation<Reviewed[]> {
  const aliases = numbers.map((number, index) => `at${index}: pullRequest(number: ${number}) { ...Reviewed }`);
  return operation(
    `query PullRequests($owner: String!, $repo: String!) { repository(owner: $owner, name: $repo) { ${aliases.join(" ")} } }
    fragment Reviewed on PullRequest {
      id number url state headRefOid
      latestOpinionatedReviews(first: 50) { ${REVIEWS} } reviewThreads(first: 50) { ${THREADS} }
    }`,
    inRepository(z.record(z.string(), reviewed)).transform((found) => Object.values(found)),
  );
}

export const moreReviews = operation(
  pullRequestQuery("MoreReviews", `latestOpinionatedReviews(first: 100, after: $after) { ${REVIEWS} }`),
  inPullRequest(z.object({ latestOpinionatedReviews: reviews })).transform((it) => it.latestOpinionatedReviews),
);

export const moreThreads = operation(
  pullRequestQuery("MoreThreads", `reviewThreads(first: 100, after: $after) { ${THREADS} }`),
  inPullRequest(z.object({ reviewThreads: threads })).transform((it) => it.reviewThreads),
);

export const moreThreadComments = operation(
  `query MoreThreadComments($id: ID!, $after: String) {
    node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ${THREAD_COMMENTS} } } }
  }`,
  z.object({ node: z.object({ comments: pageOf(remark) }) }).transform(({ node }) => node.comments),
);

export const diffSize = operation(
  pullRequestQuery("DiffSize", "changedFiles headRefOid"),
  inPullRequest(z.object({ changedFiles: z.number(), headRefOid: z.string() })),
);

export const openPullRequests = operation(
  `query OpenPullRequests($owner: String!, $repo: String!, $base: String!, $after: String) {
    repository(owner: $owner, name: $repo) {
      pullRequests(baseRefName: $base, states: [OPEN], first: 100, after: $after) {
        nodes { id number url title isCrossRepository headRefName headRefOid headRepositoryOwner { login } } ${PAGE_INFO}
      }
    }
  }`,
  inRepository(
    z.object({
      pullRequests: pageOf(
        link.extend({
          title: z.string(),
          isCrossRepository: z.boolean(),
          headRefName: z.string(),
          headRefOid: z.string(),
          headRepositoryOwner: owner,
        }),
      ),
    }),
  ).transform((it) => it.pullRequests),
);

export const allPullRequests = operation(
  `query AllPullRequests($owner: String!, $repo: String!, $after: String) {
    repository(owner: $owner, name: $repo) {
      pullRequests(first: 100, after: $after) { nodes { number title state isCrossRepository mergedAt } ${PAGE_INFO} }
    }
  }`,
  inRepository(
    z.object({
      pullRequests: pageOf(
        z.object({
          number: z.number(),
          title: z.string(),
          state,
          isCrossRepository: z.boolean(),
          mergedAt: z.string().nullable(),
        }),
      ),
    }),
  ).transform((it) => it.pullRequests),
);

const WORKFLOW_RUN = "workflowRun { databaseId event workflow { id name } }";
const workflowRun = z
  .object({ databaseId: z.number(), event: z.string(), workflow: z.object({ id: z.string(), name: z.string() }) })
  .nullable();

const checkRun = z.object({
  __typename: z.literal("CheckRun"),
  databaseId: z.number(),
  name: z.string(),
  conclusion: z.string().nullable(),
  completedAt: z.string().nullable(),
  title: z.string().nullable(),
  summary: z.string().nullable(),
  text: z.string().nullable(),
  checkSuite: z.object({
    status: z.string(),
    app: z.object({ slug: z.string() }).nullable(),
    workflowRun,
  }),
});
export type CheckRun = z.infer<typeof checkRun>;

const commitStatus = z.object({
  __typename: z.literal("StatusContext"),
  context: z.string(),
  state: z.string(),
  description: z.string().nullable(),
  targetUrl: z.string().nullable(),
});
export type CommitStatus = z.infer<typeof commitStatus>;

const checkSuite = z.object({
  conclusion: z.string().nullable(),
  workflowRun,
  checkRuns: z.object({ totalCount: z.number() }).nullable(),
});
export type CheckSuite = z.infer<typeof checkSuite>;

const NO_PAGE = { nodes: [], pageInfo: { hasNextPage: false, endCursor: null } };

export const checks = operation(
  `query Checks($owner: String!, $repo: String!, $sha: GitObjectID!, $after: String) {
    repository(owner: $owner, name: $repo) { object(oid: $sha) { ... on Commit {
      checkSuites(last: 100) { nodes { conclusion ${WORKFLOW_RUN} checkRuns { totalCount } } }
      statusCheckRollup {
      contexts(first: 100, after: $after) {
        nodes {
          __typename
          ... on CheckRun {
            databaseId name conclusion completedAt title summary text
            checkSuite { status app { slug } ${WORKFLOW_RUN} }
          }
          ... on StatusContext { context state description targetUrl }
        }
        ${PAGE_INFO}
      }
    } } } }
  }`,
  inRepository(
    z.object({
      object: z
        .object({
          checkSuites: z.object({ nodes: z.array(checkSuite.nullable()) }).nullable(),
          statusCheckRollup: z.object({ contexts: pageOf(z.union([checkRun, commitStatus])) }).nullable(),
        })
        .nullable(),
    }),
  ).transform(({ object }) => ({
    ...(object?.statusCheckRollup?.contexts ?? NO_PAGE),
    suites: object?.checkSuites?.nodes.filter((suite) => suite !== null) ?? [],
  })),
);

const requirement = z.object({ requiredStatusChecks: z.array(z.object({ context: z.string() })).optional() });

/** Those of classic protection, and those of rulesets. */
export const requiredChecks = operation(
  `query RequiredChecks($owner: String!, $repo: String!, $ref: String!) {
    repository(owner: $owner, name: $repo) { ref(qualifiedName: $ref) {
      refUpdateRule { requiredStatusCheckContexts }
      rules(first: 100) { nodes { parameters { ... on RequiredStatusChecksParameters { requiredStatusChecks { context } } } } }
    } }
  }`,
  inRepository(
    z.object({
      ref: z
        .object({
          refUpdateRule: z
            .object({ requiredStatusCheckContexts: z.array(z.string().nullable()).nullable() })
            .nullable(),
          rules: z.object({ nodes: z.array(z.object({ parameters: requirement.nullable() }).nullable()) }).nullable(),
        })
        .nullable(),
    }),
  ).transform(({ ref }) => [
    ...(ref?.refUpdateRule?.requiredStatusCheckContexts ?? []).filter((name) => name !== null),
    ...(ref?.rules?.nodes ?? [])
      .flatMap((rule) => rule?.parameters?.requiredStatusChecks ?? [])
      .map((it) => it.context),
  ]),
);
