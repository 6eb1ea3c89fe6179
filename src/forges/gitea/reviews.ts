import { z } from "zod";
import { shortDigest } from "../../digest.js";
import { type Authored, authored, comment, type GiteaClient, PAGE } from "../../hosting/gitea-client.js";
import type { Feedback, PullRequest } from "../contract.js";

const review = authored.extend({
  id: z.number(),
  state: z.string(),
  body: z.string(),
  commit_id: z.string(),
  dismissed: z.boolean(),
  comments_count: z.number(),
  submitted_at: z.string(),
});
type Review = z.infer<typeof review>;

const remark = comment.extend({
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  resolver: z.object({}).nullable(),
});

/** What the reviewers of a pull request now say of it. */
export async function readReviews(
  client: GiteaClient,
  number: number,
): Promise<Pick<PullRequest, "feedback" | "approvals">> {
  const route = `${client.repo}/pulls/${number}/reviews`;
  // The token's owner, and an administrator, can see drafts.
  const reviews = (await client.list(route, review, PAGE)).filter(({ state }) => state !== "PENDING");
  const feedback: Feedback[] = [];
  const approvals: PullRequest["approvals"] = [];
  for (const each of latestOpinions(reviews)) {
    const said = await feedbackOf(client, `review ${each.id}`, each, each.body || "Changes were requested.");
    if (each.state === "REQUEST_CHANGES") feedback.push(said);
    else if (each.commit_id) approvals.push({ author: said.author, trusted: said.trusted, sha: each.commit_id });
  }
  for (const { id } of reviews.filter((each) => each.comments_count > 0)) {
    const remarks = (await client.list(`${route}/${id}/comments`, remark)).sort((a, b) => a.id - b.id);
    // A thread is a review's comments on one line. Only one of them is marked when it is resolved.
    const threadOf = (it: z.infer<typeof remark>): string => `${it.position} ${it.original_position} ${it.path}`;
    const resolved = new Set(remarks.filter(({ resolver }) => resolver).map(threadOf));
    for (const each of remarks.filter((it) => !resolved.has(threadOf(it)))) {
      const place = each.position > 0 ? `${each.path}:${each.position}` : each.path;
      feedback.push(await feedbackOf(client, `comment ${each.id}`, each, place, each.body));
    }
  }
  return { feedback, approvals };
}

/** A draft has its id from when it was begun, so the order is that of submission. */
function latestOpinions(reviews: Review[]): Review[] {
  const opinions = reviews
    .filter(({ state }) => state === "APPROVED" || state === "REQUEST_CHANGES")
    .sort((a, b) => Date.parse(a.submitted_at) - Date.parse(b.submitted_at) || a.id - b.id);
  return [...new Map(opinions.map((each) => [each.user?.id, each])).values()].filter(({ dismissed }) => !dismissed);
}

/** The id follows the words. A comment's time of update also moves when a push outdates it. */
async function feedbackOf(
  client: GiteaClient,
  name: string,
  said: Authored & { body: string },
  ...text: string[]
): Promise<Feedback> {
  return {
    id: `${name} ${shortDigest(said.body, 8)}`,
    author: said.user?.login ?? "ghost",
    trusted: await client.canWrite(said),
    text: text.join(": "),
  };
}
