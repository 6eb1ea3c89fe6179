import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { GitLabClient } from "../../hosting/gitlab-client.js";
import { path } from "../../hosting/rest-client.js";
import { unlessOutage } from "../../hosting/retry.js";
import type { Check } from "../contract.js";
import { mergeRequest, type Pipeline, pipeline, readMergeRequest } from "./merge-request.js";

const OUTPUT_CHARS = 16_000;

/** A job, or the status that another service reported. */
const job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean(),
  description: z.string().nullish(),
  target_url: z.string().nullish(),
});
type Job = z.infer<typeof job>;

export async function readChecks(client: GitLabClient, sha: string): Promise<Check[]> {
  const checks: Check[] = [];
  for (const each of await pipelinesOf(client, sha)) {
    const jobs = await jobsOf(client, each);
    for (const one of jobs) {
      const state = stateOfJob(one);
      checks.push({ name: one.name, state, output: state === "failed" ? await outputOf(client, one) : "" });
    }
    // A pipeline can also fail or wait for what is no job: a fault in its file, another pipeline, or a person.
    const state = stateOf(each.status);
    if (state !== "passed" && jobs.every((one) => stateOfJob(one) === "passed")) {
      const output = state === "failed" ? `It ended as ${each.status}, though no job did: ${each.web_url}` : "";
      checks.push({ name: `pipeline ${each.id}`, state, output });
    }
  }
  return checks;
}

/** GitLab puts a new job in place of each failed one at once. Another service's status cannot be run again. */
export async function retryPipelines(client: GitLabClient, sha: string): Promise<boolean> {
  let isRetried = false;
  for (const each of await pipelinesOf(client, sha)) {
    const failed = (await jobsOf(client, each)).filter((one) => stateOfJob(one) === "failed");
    if (failed.length === 0) continue;
    const isDone = async (): Promise<true | undefined> => {
      const now = await jobsOf(client, each);
      return failed.some(({ id }) => !now.some((one) => one.id === id)) || undefined;
    };
    const retry = client.write("POST", path`/pipelines/${each.id}/retry`);
    await client.rest.create(retry, z.unknown(), isDone).catch(unlessOutage(undefined));
    if (await isDone()) isRetried = true;
  }
  return isRetried;
}

/** The latest of each ref and cause. One in a fork runs on what the fork's owner likes, and is not among them. */
async function pipelinesOf(client: GitLabClient, sha: string): Promise<Pipeline[]> {
  const all = [...(await client.list("/pipelines", pipeline, { sha })), ...(await ofMergedResults(client, sha))];
  return [...new Map(all.sort((a, b) => a.id - b.id).map((each) => [`${each.ref} ${each.source}`, each])).values()];
}

/** A project may test a trial merge in place of the commit. Just after a push, the latest is still the last head's. */
async function ofMergedResults(client: GitLabClient, sha: string): Promise<Pipeline[]> {
  const found: Pipeline[] = [];
  const holding = await client.list(path`/repository/commits/${sha}/merge_requests`, mergeRequest);
  for (const { iid } of holding.filter((each) => each.state === "opened" && each.sha === sha)) {
    const { head_pipeline: latest, target_project_id } = await readMergeRequest(client, iid);
    if (!latest || latest.sha === sha || latest.project_id !== target_project_id) continue;
    const merge = await client.get(
      path`/repository/commits/${latest.sha}`,
      z.object({ parent_ids: z.array(z.string()) }),
    );
    if (merge.parent_ids.includes(sha)) found.push(latest);
  }
  return found;
}

/** The latest of each name. */
async function jobsOf(client: GitLabClient, { id, sha, ref }: Pipeline): Promise<Job[]> {
  const jobs = await client.list(path`/repository/commits/${sha}/statuses`, job, { pipeline_id: id, ref });
  return [...new Map(jobs.sort((a, b) => a.id - b.id).map((each) => [each.name, each])).values()];
}

function stateOf(status: string): Check["state"] {
  if (status === "success" || status === "skipped") return "passed";
  return status === "failed" || status === "canceled" ? "failed" : "pending";
}

/** A job that may fail holds nothing back by failing, nor by waiting for a person to start it. */
function stateOfJob({ status, allow_failure }: Job): Check["state"] {
  const state = stateOf(status);
  return allow_failure && (state === "failed" || status === "manual") ? "passed" : state;
}

/** Another service's status has no log, and a log can expire. */
async function outputOf(client: GitLabClient, { id, status, description, target_url }: Job): Promise<string> {
  const log = await client.get(path`/jobs/${id}/trace`, z.string()).catch(unlessOutage(""));
  const plain = stripVTControlCharacters(log.slice(-4 * OUTPUT_CHARS))
    .replace(/section_(?:start|end):\d+:\S+\r/g, "")
    .replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z \w{3}[ +]/gm, "");
  return (
    [description, target_url, plain.trim()].filter(Boolean).join("\n").slice(-OUTPUT_CHARS) || `It ended as ${status}.`
  );
}
