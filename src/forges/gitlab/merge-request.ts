import { z } from "zod";
import { type GitLabClient, markdown, user } from "../../hosting/gitlab-client.js";
import { path } from "../../hosting/rest-client.js";

/** `locked` lasts only while GitLab merges it. */
export const STATES = { opened: "open", locked: "open", closed: "closed", merged: "merged" } as const;

export const pipeline = z.object({
  id: z.number(),
  project_id: z.number(),
  sha: z.string(),
  ref: z.string(),
  source: z.string().nullish(),
  status: z.string(),
  web_url: z.string(),
});
export type Pipeline = z.infer<typeof pipeline>;

export const mergeRequest = z.object({
  iid: z.number(),
  web_url: z.string(),
  title: z.string(),
  description: markdown,
  state: z.enum(["opened", "locked", "closed", "merged"]),
  author: user.nullable(),
  sha: z.string().nullable(),
  source_branch: z.string(),
  /** Null once its fork is deleted. */
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  merged_at: z.string().nullable(),
  // A list leaves these two out.
  changes_count: z.string().nullish(),
  head_pipeline: pipeline.nullish(),
});
export type MergeRequest = z.infer<typeof mergeRequest>;

export function readMergeRequest(client: GitLabClient, number: number): Promise<MergeRequest> {
  return client.get(path`/merge_requests/${number}`, mergeRequest);
}

export function isFromFork({ source_project_id, target_project_id }: MergeRequest): boolean {
  return source_project_id !== target_project_id;
}
