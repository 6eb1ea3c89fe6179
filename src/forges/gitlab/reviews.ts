import { z } from "zod";
import { shortDigest } from "../../digest.js";
import { type GitLabClient, type Note, note, type User, user } from "../../hosting/gitlab-client.js";
import { path } from "../../hosting/rest-client.js";
import type { Feedback, PullRequest } from "../contract.js";
import { type MergeRequest, readMergeRequest, STATES } from "./merge-request.js";

const position = z.object({ new_path: z.string().nullish(), new_line: z.number().nullish() });
const remark = note.extend({ resolvable: z.boolean(), resolved: z.boolean().nullish(), position: position.nullish() });
type Remark = z.infer<typeof remark>;

const discussion = z.object({ notes: z.array(remark) });
const reviewer = z.object({ user, state: z.string() });
const approved = z.object({ approved_by: z.array(z.object({ user, approved_at: z.string().nullish() })) });
const version = z.object({ id: z.number(), head_commit_sha: z.string().nullable(), created_at: z.string() });

/** A merge request, with what its reviewers now say of it. */
export async function readReviewed(client: GitLabClient, number: number): Promise<PullRequest> {
  const inside = path`/merge_requests/${number}`;
  const found = await readMergeRequest(client, number);
  const reviewers = await client.list(`${inside}/reviewers`, reviewer);
  const threads = (await client.list(`${inside}/discussions`, discussion)).map(({ notes }) => notes);
  const remarks = threads.flat().sort((a, b) => a.id - b.id);

  const feedback: Feedback[] = [];
  const add = async (author: User, id: string, text: string): Promise<unknown> =>
    feedback.push({ id, author: author.username, trusted: await client.canWrite(author), text });
  const objectors = reviewers.filter(({ state }) => state === "requested_changes").map((each) => each.user);
  for (const objector of objectors) {
    const { id, text } = requestOf(objector, remarks);
    await add(objector, `${objector.id} ${id} ${shortDigest(text, 8)}`, text);
  }
  for (const thread of threads.filter((notes) => notes.some(({ resolvable, resolved }) => resolvable && !resolved))) {
    const place = [thread[0]?.position?.new_path, thread[0]?.position?.new_line].filter(Boolean).join(":");
    // A push moves a comment's time of update, so its text tells whether it is new.
    for (const { id, author, body } of thread.filter(({ system }) => !system))
      await add(author, `${id} ${shortDigest(body, 8)}`, place ? `${place}: ${body}` : body);
  }
  const approvals = await approvalsOf(client, found, remarks);
  return { number, url: found.web_url, state: STATES[found.state], headSha: found.sha ?? "", feedback, approvals };
}

/** A review's summary is a plain comment, which GitLab follows with a line of its own. */
function requestOf(objector: User, remarks: Remark[]): { id: number; text: string } {
  const own = remarks.filter(({ author }) => author.id === objector.id);
  const [request, earlier] = own.filter((each) => each.system && each.body === "requested changes").reverse();
  const summary = own.findLast(
    ({ id, system, resolvable }) => !system && !resolvable && id > (earlier?.id ?? 0) && id < (request?.id ?? Infinity),
  );
  return { id: request?.id ?? 0, text: summary?.body ?? "Changes were requested." };
}

/**
 * GitLab ties an approval to no commit, and by default keeps it through later pushes. So it is taken to be of the head
 * that there was when it was given. GitLab also lets an author approve, which does not count here.
 */
async function approvalsOf(
  client: GitLabClient,
  found: MergeRequest,
  notes: Note[],
): Promise<PullRequest["approvals"]> {
  const inside = path`/merge_requests/${found.iid}`;
  const given = (await client.get(`${inside}/approvals`, approved)).approved_by;
  if (given.length === 0) return [];
  const newestFirst = (await client.list(`${inside}/versions`, version)).sort((a, b) => b.id - a.id);
  const approvals: PullRequest["approvals"] = [];
  for (const { user: approver, approved_at } of given) {
    // Older servers tell the time only in a line of their own.
    const said = notes.findLast(
      ({ system, author, body }) => system && author.id === approver.id && body === "approved this merge request",
    );
    const at = Date.parse(approved_at ?? said?.created_at ?? "");
    const sha = newestFirst.find(({ created_at }) => Date.parse(created_at) < at)?.head_commit_sha;
    const trusted = approver.id !== found.author?.id && (await client.canWrite(approver));
    if (sha) approvals.push({ author: approver.username, trusted, sha });
  }
  return approvals;
}
