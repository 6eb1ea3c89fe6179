import type { GitHubClient } from "../../hosting/github-client.js";
import { drain } from "../../hosting/graphql.js";
import type { Feedback, PullRequest } from "../contract.js";
import {
  moreReviews,
  moreThreadComments,
  moreThreads,
  pullRequests,
  type Remark,
  type Reviewed,
} from "./operations.js";

const STATES = { OPEN: "open", CLOSED: "closed", MERGED: "merged" } as const;

const PER_REQUEST = 100;

export async function readPullRequest(client: GitHubClient, number: number): Promise<PullRequest> {
  const [found] = await readPullRequests(client, [number]);
  if (!found) throw new Error(`GitHub's answer lacks the pull request ${number}.`);
  return found;
}

/** Pull requests, with what their reviewers now say of them. */
export async function readPullRequests(client: GitHubClient, numbers: number[]): Promise<PullRequest[]> {
  const read: PullRequest[] = [];
  for (let start = 0; start < numbers.length; start += PER_REQUEST) {
    const batch = pullRequests(numbers.slice(start, start + PER_REQUEST));
    for (const found of await client.ask(batch)) read.push(await withReviews(client, found));
  }
  return read;
}

async function withReviews(client: GitHubClient, found: Reviewed): Promise<PullRequest> {
  const { number } = found;
  const reviews = await drain((after) => client.ask(moreReviews, { number, after }), found.latestOpinionatedReviews);
  const threads = await drain((after) => client.ask(moreThreads, { number, after }), found.reviewThreads);

  const feedback: Feedback[] = [];
  const approvals: PullRequest["approvals"] = [];
  for (const review of reviews) {
    const said = await feedbackOf(client, review, review.body || "Changes were requested.");
    if (review.state === "CHANGES_REQUESTED") feedback.push(said);
    if (review.state === "APPROVED" && review.commit) {
      approvals.push({ author: said.author, trusted: said.trusted, sha: review.commit.oid });
    }
  }
  for (const { id, path, line, comments } of threads.filter((thread) => !thread.isResolved)) {
    const place = line === null ? path : `${path}:${line}`;
    for (const comment of await drain((after) => client.ask(moreThreadComments, { id, after }), comments)) {
      // The token's owner can see the drafts of their own review.
      if (comment.state !== "PENDING") feedback.push(await feedbackOf(client, comment, `${place}: ${comment.body}`));
    }
  }
  return { number, url: found.url, state: STATES[found.state], headSha: found.headRefOid, feedback, approvals };
}

async function feedbackOf(client: GitHubClient, { id, lastEditedAt, author }: Remark, text: string): Promise<Feedback> {
  return {
    id: lastEditedAt ? `${id} ${lastEditedAt}` : id,
    author: author?.login ?? "ghost",
    trusted: await client.canWrite(author),
    text,
  };
}
